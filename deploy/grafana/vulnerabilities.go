package main

import "github.com/grafana/grafana-foundation-sdk/go/common"

func vulnerabilities() *board {
	open := panel{
		"Open", "One for each advisory and workload, without excepted ones.", 12, 4, `
		SELECT ` + countsBySeverity(2) + `, count(*) FILTER (WHERE NOT excepted AND ` + hasFix + `) AS "with a fix", count(*) FILTER (WHERE overdue) AS overdue
		` + openVulnerabilities(),
	}.stat().TextMode(common.BigValueTextModeValueAndName)
	overTime := panel{
		"Open over time", "Without excepted findings. A finding stays open while its report is missing.", 24, 8,
		"SELECT time,\n  " + openBySeverityColumns() + "\n" + trend("'severity'", sliceOf("NULL", "'vulnerabilities'")) + "\nGROUP BY time ORDER BY time",
	}.chart(300).Min(0).LineInterpolation(common.LineInterpolationStepAfter)
	for _, severity := range severityColours() {
		open.OverrideByName(severity[0], fixedColour(severity[1]))
		overTime.OverrideByName(severity[0], fixedColour(severity[1]))
	}
	return newDashboard("Vulnerabilities", "What Trivy Operator reported of the images that run.", "cluster", "namespace", "severity", "team").
		WithVariable(textBox("search", "Advisory or package")).
		WithPanel(doubtfulClusters(4)).WithPanel(open).
		WithPanel(panel{"Workloads", "Those whose images all have a current report, and the others, which may have any vulnerability.", 8, 4, `
			SELECT count(*) FILTER (WHERE reported) AS "with a report", count(*) FILTER (WHERE NOT reported) AS without
			FROM (SELECT bool_and(is_current OR injected) AS reported ` + imageReports() + ` GROUP BY cluster_id, kind, namespace, name) workloads`,
		}.stat().TextMode(common.BigValueTextModeValueAndName)).
		WithPanel(overTime).
		WithPanel(panel{"Advisories", "The worst and most widespread 1,000, without excepted findings.", 24, 12, `
			SELECT (assay_v1.severities())[min(severity_order)] AS severity, rule AS advisory, count(*) AS workloads, count(exposure) AS exposed,
			  min(first_opened_at) AS since, min(message) AS example, min(detail #>> '{advisory,fixedVersion}') AS "fixed in"
			` + openVulnerabilities() + ` AND NOT excepted
			  AND strpos(lower(rule || ' ' || message), ` + searchText + `) > 0
			GROUP BY rule ORDER BY min(severity_order), 3 DESC, 2 LIMIT 1000`,
		}.table().Filterable(true).Inspect(true).OverrideByName("severity", colouredWords(severityColours())).
			OverrideByName("advisory", properties{drillDown("search", "advisory")})).
		WithPanel(panel{"Worst images", "All that each image's last report lists, also what is not a finding. Up to 100.", 12, 12, `
			SELECT image, count(DISTINCT (cluster_id, kind, namespace, name)) AS workloads,
			  max(critical) AS critical, max(high) AS high, max(medium) AS medium, max(low) AS low
			` + imageReports() + ` AND critical IS NOT NULL
			GROUP BY image ORDER BY 3 DESC, 4 DESC, 2 DESC, 1 LIMIT 100`,
		}.table().OverrideByRegexp("workloads|critical|high|medium|low", properties{{Id: "custom.width", Value: 85}})).
		WithPanel(panel{"Without a current report", "Trivy deletes each report daily, so a few are always here for a while. Up to 1,000.", 12, 12, `
			SELECT cluster, namespace, kind || '/' || name AS workload, image, reason, since
			` + imageReports() + ` AND NOT is_current AND NOT injected
			ORDER BY since, 1, 2, 3, 4 LIMIT 1000`,
		}.table())
}

const hasFix = `detail #>> '{advisory,fixedVersion}' IS NOT NULL`

func openVulnerabilities() string {
	return "FROM assay_v1.findings_at($__timeTo())\nWHERE policy = 'vulnerabilities' AND category = 'vulnerabilities' AND " +
		matches("cluster", "namespace", "severity", "team")
}

func imageReports() string {
	return "FROM assay_v1.image_reports_at($__timeTo())\nWHERE " + matches("cluster", "namespace", "team")
}
