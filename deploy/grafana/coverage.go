package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

func coverage() *board {
	return newDashboard("Coverage", "How far the findings can be relied on, at the end of the time range.", "cluster").
		WithPanel(doubtfulClusters(12)).
		WithPanel(panel{"Oldest last scan", "The age of the last result of the cluster that has waited longest.", 12, 4, `
			SELECT date_part('epoch', $__timeTo() - min(scanned_at)) AS age
			` + clustersInUse(),
		}.stat().Unit("s").Decimals(1).NoValue("No scans")).
		WithPanel(clusterTable()).
		WithPanel(panel{"Gaps", "What each cluster's last scan should have checked and did not. Findings there stay as they were.", 24, 8, `
			SELECT cluster, subject, reason FROM assay_v1.gaps
			WHERE (cluster_id, scan_id) IN (SELECT cluster_id, scan_id ` + clustersInUse() + `)
			ORDER BY 1, 2 LIMIT 1000`,
		}.table().Inspect(true).OverrideByRegexp("cluster|subject", properties{{Id: "custom.width", Value: 260}})).
		WithPanel(panel{"Failed scans", "Scans in the time range that gave no result, by their error.", 12, 8, `
			SELECT cluster, max(started_at) AS latest, count(*) AS scans, error FROM assay_v1.scans
			WHERE status = 'failed' AND $__timeFilter(started_at) AND ` + matches("cluster") + `
			GROUP BY cluster, error ORDER BY latest DESC LIMIT 200`,
		}.table().Inspect(true)).
		WithPanel(panel{"Rules that could not be evaluated", "Objects on which a rule gave an error, and no verdict.", 12, 8, `
			SELECT cluster, policy, rule, count(*) AS objects, min(message) AS example FROM assay_v1.findings_at($__timeTo())
			WHERE result = 'error' AND ` + matches("cluster") + `
			GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 200`,
		}.table().Inspect(true).OverrideByName("policy", properties{drillDown("policy", "policy")})).
		WithPanel(exceptionTable()).
		WithPanel(panel{"Policies not applied in full", "Policies that are invalid, cannot be audited, or were kept from some of their objects.", 12, 8, `
			SELECT cluster, policy, CASE WHEN state = 'evaluated' THEN 'partial' ELSE state END AS state, reason
			FROM assay_v1.policies_at($__timeTo())
			WHERE (state <> 'evaluated' OR partial) AND ` + matches("cluster") + `
			ORDER BY 1, 2 LIMIT 1000`,
		}.table().Inspect(true))
}

func clusterTable() *table.PanelBuilder {
	return panel{
		"Clusters", "Clusters that were not fully checked come first. A cluster is silent once its next scan is long overdue.", 24, 9, `
		SELECT cluster, health,
		  date_part('epoch', $__timeTo() - scanned_at) AS "since last scan", date_part('epoch', $__timeTo() - last_complete_at) AS "since last full scan",
		  gaps, policies_not_run AS "policies not run", array_to_string(excluded, ', ') AS excluded, error
		` + clustersInUse() + `
		ORDER BY health = 'complete', scanned_at NULLS FIRST, cluster`,
	}.table().Inspect(true).OverrideByRegexp("since.*", append(seconds(), dashboard.DynamicConfigValue{Id: "noValue", Value: "never"})).
		OverrideByName("cluster", properties{drillDown("cluster", "cluster")}).
		OverrideByName("health", colouredWords([][2]string{
			{"complete", "green"}, {"partial", "orange"}, {"silent", "red"}, {"failing", "red"}, {"unscanned", "red"},
		}))
}

func exceptionTable() *table.PanelBuilder {
	return panel{
		"Exceptions to review", "Those that are broken or outgrown, have expired, expire within 14 days, or match nothing.", 12, 8, `
		SELECT cluster, name, CASE WHEN problem <> '' THEN 'broken' WHEN expires_at <= $__timeTo() THEN 'expired'
		    WHEN matched = 0 THEN 'unused' WHEN outgrown > 0 THEN 'outgrown' ELSE 'expiring' END AS state,
		  expires_at AS expires, matched AS findings, owner, coalesce(nullif(problem, ''), reason) AS reason
		FROM assay_v1.exceptions_at($__timeTo())
		WHERE (matched = 0 OR outgrown > 0 OR expires_at - interval '14 days' <= $__timeTo()) AND ` + matches("cluster") + `
		ORDER BY expires_at, 1, 2 LIMIT 1000`,
	}.table().Inspect(true).OverrideByName("state", colouredWords([][2]string{
		{"broken", "red"}, {"expired", "red"}, {"outgrown", "orange"}, {"expiring", "orange"}, {"unused", "#8e8e8e"},
	}))
}
