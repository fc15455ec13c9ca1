package store

import (
	"context"

	"github.com/kubeassay/assay/scanner/priority"
)

// Priorities lists what to fix first among the findings that are open, or were at f.At.
func (r Reader) Priorities(ctx context.Context, f Filter) (priorities []priority.Priority, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		// An object seldom has more findings of one urgency, and a larger sample is tried where it does.
		for sample := 20 * priority.Most; ; sample *= 20 {
			ranker, whole, err := q.rankSample(ctx, sample)
			priorities = ranker.Top(priority.Most)
			if err != nil || whole || ranker.Len() >= priority.Most {
				return err
			}
		}
	})
	return priorities, err
}

// rankSample ranks the objects of the most urgent findings, each with all its findings. It reports
// whether the sample held every finding.
func (q *question) rankSample(ctx context.Context, sample int) (ranker priority.Ranker, whole bool, err error) {
	var s statement
	open := q.open(&s) + ` AND NOT excepted`
	names := s.arg(mapped(q.clusters, func(c Cluster) string { return c.Name }))
	order := `urgency DESC, (` + names + `::text[])[array_position(` + s.arg(q.clusterIDs()) + `::int[], cluster_id)] COLLATE "C", namespace, kind, name, api_group`
	sql := `
		WITH urgent AS (SELECT cluster_id, namespace, kind, name, urgency, api_group` + open + ` ORDER BY ` + order + ` LIMIT ` + s.arg(sample) + `),
		objects AS (SELECT cluster_id, namespace, kind, name, api_group, max(urgency) AS urgency FROM urgent GROUP BY 1, 2, 3, 4, 5),
		first AS (SELECT * FROM objects ORDER BY ` + order + ` LIMIT ` + s.arg(priority.Most) + `)
		SELECT ` + recordColumns + `, (SELECT count(*) FROM urgent) AS sampled` + open + `
			AND namespace = ANY (ARRAY(SELECT namespace FROM first))
			AND (cluster_id, namespace, kind, name, api_group) IN (SELECT cluster_id, namespace, kind, name, api_group FROM first)`
	whole = true
	err = q.eachRow(ctx, sql, s.args, func(row *recordRow) bool {
		record := q.record(row)
		ranker.Add(record.Cluster, record.Finding, record.FirstOpenedAt)
		whole = row.Sampled < sample
		return true
	})
	return ranker, whole, err
}
