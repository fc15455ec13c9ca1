package main

import "github.com/grafana/grafana-foundation-sdk/go/common"

func images() *board {
	return newDashboard("Images", "The images that were in use during the time range.", "cluster", "namespace", "team").
		WithVariable(textBox("search", "Image, digest or workload")).
		WithPanel(doubtfulClusters(4)).
		WithPanel(panel{"Matching", "All that match the filters, and were in use at some time in the range.", 20, 4, `
			SELECT count(DISTINCT image) AS images, count(DISTINCT (cluster_id, kind, namespace, name)) AS workloads,
			  count(DISTINCT cluster_id) AS clusters
			` + imagesInRange(),
		}.stat().TextMode(common.BigValueTextModeValueAndName)).
		WithPanel(panel{"Images not on record", "Clusters that may run images which this dashboard lacks, and why.", 24, 5, `
			SELECT cluster, coalesce((gap ->> 'subject') || ': ' || (gap ->> 'reason'), 'its scans store no objects') AS why
			FROM (SELECT cluster, cluster_id, scanned_at ` + clustersInUse() + `) c
			LEFT JOIN assay_v1.stored_catalogs k ON k.cluster_id = c.cluster_id AND k.since <= c.scanned_at AND k.until > c.scanned_at
			LEFT JOIN LATERAL jsonb_array_elements(k.catalog -> 'imageGaps') gap ON true
			WHERE k.catalog IS NULL OR gap IS NOT NULL ORDER BY 1, 2`,
		}.table()).
		WithPanel(panel{"Images", "Where each image runs or ran, up to 1,000 rows.", 24, 18, `
			SELECT image, digest, cluster, namespace, kind || '/' || name AS workload, container, ` + labelled("team") + ` AS team,
			  first_seen AS "first seen", last_seen AS "last seen", in_use AS "in use now", critical, high, report_is_current AS "report is current"
			` + imagesInRange() + `
			ORDER BY image, cluster, namespace, kind, name, container, first_seen LIMIT 1000`,
		}.table().Filterable(true).Inspect(true).
			OverrideByName("image", properties{{Id: "custom.minWidth", Value: 320}}).
			OverrideByName("namespace", properties{drillDown("namespace", "namespace")}).
			OverrideByName("team", properties{drillDown("team", "team")}))
}

// imagesInRange counts an image as in use until a scan finds it gone, also where scans have stopped.
func imagesInRange() string {
	return `FROM assay_v1.images
		WHERE first_seen <= $__timeTo() AND (in_use OR last_seen >= $__timeFrom())
		  AND ` + matches("cluster", "namespace", "team") + `
		  AND strpos(lower(image || '@' || digest || ' ' || namespace || '/' || name), ` + searchText + `) > 0`
}
