package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

func overview() *board {
	return newDashboard("Overview", "What is open, how that is changing, and whose it is.", filters()...).
		WithPanel(doubtfulClusters(4)).WithPanel(openBySeverity()).WithPanel(overdue()).
		WithPanel(byCategory()).WithPanel(fixFirst()).WithPanel(openOverTime()).WithPanel(openedAndClosed()).WithPanel(timeToFix()).
		WithPanel(worst("policy", "policies")).WithPanel(worst("namespace", "namespaces")).WithPanel(worst("team", "teams"))
}

// fixFirst groups only the findings that are as urgent as a sample's fifth object, since no other can lead.
func fixFirst() *table.PanelBuilder {
	return panel{
		"Fix first", "Objects with a path to a goal, and then by exposure, what they reach, in how few steps, and their worst finding.", 24, 7, `
		WITH sample AS (
		  SELECT cluster_id, namespace, kind, name, api_group, urgency
		  ` + openFindings() + ` AND NOT excepted ORDER BY urgency DESC LIMIT 2000),
		fifth AS (SELECT max(urgency) FROM sample GROUP BY cluster_id, namespace, kind, name, api_group ORDER BY 1 DESC OFFSET 4 LIMIT 1),
		first AS MATERIALIZED (
		  SELECT cluster_id, namespace, kind, name, api_group, max(urgency) AS urgency
		  ` + openFindings() + ` AND NOT excepted AND urgency >= coalesce((TABLE fifth), 0)
		  GROUP BY 1, 2, 3, 4, 5 ORDER BY 6 DESC, min(cluster) COLLATE "C", 2, 3, 4, 5 LIMIT 5)
		SELECT (assay_v1.severities())[worst] AS severity, cluster, ` + labelled("first.namespace") + ` AS namespace, first.kind || '/' || first.name AS object,
		  exposure, reaches, detail ->> 'steps' AS steps, findings, policy || '/' || rule AS "led by", ` + labelled("team") + ` AS team, fingerprint
		FROM first, LATERAL (
		  SELECT *, min(severity_order) OVER () AS worst, count(*) OVER () AS findings
		  ` + openFindings() + ` AND NOT excepted
		    AND (cluster_id, namespace, kind, name, api_group) = (first.cluster_id, first.namespace, first.kind, first.name, first.api_group)
		  ORDER BY urgency DESC, policy, rule, fingerprint LIMIT 1) lead
		ORDER BY first.urgency DESC, cluster COLLATE "C", first.namespace, first.kind, first.name`,
	}.table().OverrideByName("severity", colouredWords(severityColours())).
		OverrideByName("namespace", properties{drillDown("namespace", "namespace")}).
		OverrideByName("fingerprint", properties{drillDown("fingerprint", "fingerprint")})
}

// countsBySeverity is a column for each of the n worst severities, without excepted findings.
func countsBySeverity(n int) string {
	var columns []string
	for i, severity := range severityColours()[:n] {
		columns = append(columns, fmt.Sprintf("count(*) FILTER (WHERE severity_order = %d AND NOT excepted) AS %s", i+1, severity[0]))
	}
	return strings.Join(columns, ",\n  ")
}

func openBySeverity() *stat.PanelBuilder {
	builder := panel{
		"Open", "At the end of the time range. The severities leave out excepted findings.", 16, 4,
		"SELECT " + countsBySeverity(5) + ",\n  count(*) FILTER (WHERE excepted) AS excepted\n" + openFindings(),
	}.stat().TextMode(common.BigValueTextModeValueAndName)
	for _, severity := range severityColours() {
		builder.OverrideByName(severity[0], fixedColour(severity[1]))
	}
	return builder
}

func byCategory() *table.PanelBuilder {
	return panel{
		"Configuration and vulnerabilities", "Without excepted findings. The filter Category narrows every panel to one of them.", 24, 4,
		"SELECT category,\n  " + countsBySeverity(2) + ",\n  count(*) AS open, count(*) FILTER (WHERE overdue) AS overdue\n" + openFindings() + `
		  AND NOT excepted
		GROUP BY 1 ORDER BY 1`,
	}.table().OverrideByName("category", properties{drillDown("category", "category")})
}

func overdue() *stat.PanelBuilder {
	return panel{
		"Overdue", "Open for longer than their severity's deadline, with no exception. 'assay deadlines' sets the deadlines.", 4, 4,
		"SELECT count(*) AS overdue\n" + openFindings() + "\n  AND overdue",
	}.stat().Thresholds(colours("text", "red"))
}

// trend keeps its points still between refreshes, and draws no zeros before the first scan.
func trend(by, slice string) string {
	return `FROM assay_v1.trend_slice(date_bin('$__interval', $__timeFrom(), timestamptz '2000-01-03Z'), $__timeTo(), '$__interval', "by" => ` + by + `,` + slice + `)
		WHERE time >= (SELECT min(first_scanned_at) FROM assay_v1.clusters WHERE ` + matches("cluster") + `)`
}

// openBySeverityColumns makes a column of each series of a trend by severity.
func openBySeverityColumns() string {
	var columns []string
	for _, severity := range severityColours() {
		columns = append(columns, fmt.Sprintf("coalesce(sum(open - excepted) FILTER (WHERE key = '%s'), 0) AS %[1]s", severity[0]))
	}
	return strings.Join(columns, ",\n  ")
}

func openOverTime() *timeseries.PanelBuilder {
	builder := panel{
		"Open over time", "Without excepted findings. A silent cluster's findings stay as they were, so a flat line can mean no scans.", 14, 9,
		"SELECT time,\n  " + openBySeverityColumns() + "\n" + trend("'severity'", slice()) + "\nGROUP BY time ORDER BY time",
	}.chart(300).Min(0).FillOpacity(35).LineInterpolation(common.LineInterpolationStepAfter).
		Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	for _, severity := range severityColours() {
		builder.OverrideByName(severity[0], fixedColour(severity[1]))
	}
	return builder
}

func openedAndClosed() *timeseries.PanelBuilder {
	return panel{
		"Opened and closed", "In the period before each point. Closed findings, for any reason, are drawn downwards.", 10, 9,
		"SELECT time, opened, closed\n" + trend("NULL", slice()) + "\nORDER BY time",
	}.chart(45).DrawStyle(common.GraphDrawStyleBars).BarAlignment(common.BarAlignmentBefore).FillOpacity(80).
		OverrideByName("opened", fixedColour("orange")).
		OverrideByName("closed", append(fixedColour("green"), dashboard.DynamicConfigValue{Id: "custom.transform", Value: "negative-Y"}))
}

func timeToFix() *table.PanelBuilder {
	return panel{
		"Time to fix", "For findings that closed as fixed in the time range, beside the age of those open at its end.", 24, 8, `
		SELECT key AS severity, fixed, date_part('epoch', median) AS "median time to fix", date_part('epoch', p90) AS "90th percentile time to fix",
		  open, date_part('epoch', open_median) AS "median age", date_part('epoch', open_p90) AS "90th percentile age", overdue
		FROM assay_v1.time_to_fix($__timeFrom(), $__timeTo(), 'severity',` + slice() + `)
		ORDER BY array_position(assay_v1.severities(), key)`,
	}.table().OverrideByRegexp("(median|90th).*", seconds()).
		OverrideByName("severity", append(colouredWords(severityColours()), drillDown("severity", "severity")))
}

func worst(column, plural string) *table.PanelBuilder {
	label, group := labelled(column), "findings_at."+column
	if column == "policy" { // Two kinds of policy can share a name.
		label = "CASE WHEN count(*) OVER (PARTITION BY policy) > 1 THEN policy_kind || '/' ELSE '' END || policy"
		group += ", policy_kind"
	}
	return panel{
		"Worst " + plural, "The ten with the most critical findings, then high, then any. Without excepted findings.", 8, 12,
		"SELECT " + label + " AS " + column + ",\n  " + countsBySeverity(2) + ",\n  count(*) AS open\n" + openFindings() + `
		  AND NOT excepted
		GROUP BY ` + group + ` ORDER BY 2 DESC, 3 DESC, 4 DESC, 1 LIMIT 10`,
	}.table().OverrideByName(column, properties{drillDown(column, column)}).
		OverrideByRegexp("critical|high|open", properties{{Id: "custom.width", Value: 75}})
}
