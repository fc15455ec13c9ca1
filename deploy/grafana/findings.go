package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

func findings() *board {
	return newDashboard("Findings", "The findings that were open at the end of the time range.", filters()...).
		WithVariable(textBox("search", "Object, rule or message")).WithVariable(textBox("fingerprint", "Fingerprint")).
		WithPanel(doubtfulClusters(4)).
		WithPanel(panel{"Matching", "All that match the filters. The table shows the worst 1,000.", 20, 4, `
			SELECT count(*) AS open, count(*) FILTER (WHERE overdue) AS overdue,
			  count(*) FILTER (WHERE excepted) AS excepted
			` + searched(),
		}.stat().TextMode(common.BigValueTextModeValueAndName)).
		WithPanel(findingTable()).WithPanel(timeline())
}

func searched() string {
	return openFindings() + `
		  AND (${search:sqlstring} = '' OR strpos(lower(kind || ' ' || namespace || '/' || name || ' ' || rule || ' ' || message), ` + searchText + `) > 0)`
}

func findingTable() *table.PanelBuilder {
	return panel{
		"Findings", "Worst first, up to 1,000. Choose a fingerprint to see that finding's life below.", 24, 18, `
		SELECT severity, cluster, ` + labelled("namespace") + ` AS namespace, kind || '/' || name AS object, policy, rule, message,
		  ` + labelled("team") + ` AS team, date_part('epoch', $__timeTo() - first_opened_at) AS age,
		  CASE WHEN excepted THEN 'excepted' WHEN overdue THEN 'overdue' WHEN result = 'error' THEN 'error' ELSE 'open' END AS state,
		  exposure, reaches, detail ->> 'remediation' AS remediation, fingerprint
		` + searched() + `
		ORDER BY severity_order, policy, rule, findings_at.namespace, kind, name, fingerprint LIMIT 1000`,
	}.table().Filterable(true).Inspect(true).
		OverrideByName("severity", colouredWords(severityColours())).OverrideByName("age", seconds()).
		OverrideByName("state", colouredWords([][2]string{{"overdue", "red"}, {"error", "orange"}, {"open", "text"}, {"excepted", "#8e8e8e"}})).
		OverrideByName("message", properties{{Id: "custom.minWidth", Value: 380}}).
		OverrideByName("namespace", properties{drillDown("namespace", "namespace")}).
		OverrideByName("policy", properties{drillDown("policy", "policy")}).
		OverrideByName("team", properties{drillDown("team", "team")}).
		OverrideByName("fingerprint", properties{drillDown("fingerprint", "fingerprint")})
}

func timeline() *table.PanelBuilder {
	return panel{
		"Life of the chosen finding", "Each state of the finding whose fingerprint is chosen, whatever the time range.", 24, 7, `
		SELECT cluster, since, until, CASE WHEN until = closed_at THEN close_reason END AS "closed as", severity, team,
		  exception_name || ': ' || exception_reason AS exception, array_to_string(new_items, ', ') AS "new items", message
		FROM assay_v1.finding_states
		WHERE fingerprint = ${fingerprint:sqlstring} AND cluster_id = ANY (ARRAY(SELECT cluster_id FROM assay_v1.clusters))
		ORDER BY since`,
	}.table().OverrideByName("severity", colouredWords(severityColours()))
}
