package store

import (
	"context"

	"github.com/kubeassay/assay/scanner/priority"
)

// Priorities lists what to fix first among the findings that are open, or were at f.At.
func (r Reader) Priorities(ctx context.Context, f Filter) (priorities []priority.Priority, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		priorities, err = q.priorities(ctx, false)
		return err
	})
	return priorities, err
}

// FleetPriority is an object in the cluster where it is most urgent.
type FleetPriority struct {
	priority.Priority
	// Clusters are all in which an object of its name has findings without an exception.
	Clusters []string
}

// FleetPriorities is Priorities with each object once, so that one chart in many clusters does not fill the list.
func (r Reader) FleetPriorities(ctx context.Context, f Filter) (found []FleetPriority, err error) {
	f.Excepted = new(false)
	err = r.ask(ctx, f, func(q *question) error {
		priorities, err := q.priorities(ctx, true)
		if err != nil {
			return err
		}
		groups := mapped(priorities, func(p priority.Priority) Group { return Group{Resource: p.Resource} })
		columns, _ := PerObject.columns()
		err = q.addMembers(ctx, columns, groups)
		for i, p := range priorities {
			found = append(found, FleetPriority{p, groups[i].Clusters})
		}
		return err
	})
	return found, err
}

func (q *question) priorities(ctx context.Context, eachOnce bool) ([]priority.Priority, error) {
	// An object seldom has more findings of one urgency, and a larger sample is tried where it does.
	for sample := 20 * priority.Most; ; sample *= 20 {
		ranker, whole, err := q.rankSample(ctx, sample, eachOnce)
		if err != nil || whole || ranker.Len() >= priority.Most {
			return ranker.Top(priority.Most), err
		}
	}
}

// rankSample ranks the objects of the most urgent findings, each with all its findings. It reports
// whether the sample held every finding.
func (q *question) rankSample(ctx context.Context, sample int, eachOnce bool) (ranker priority.Ranker, whole bool, err error) {
	var s statement
	open := q.open(&s) + ` AND NOT excepted`
	names := s.arg(mapped(q.clusters, func(c Cluster) string { return c.Name }))
	order := `urgency DESC, (` + names + `::text[])[array_position(` + s.arg(q.clusterIDs()) + `::int[], cluster_id)] COLLATE "C", namespace, kind, name, api_group`
	candidates := `objects`
	if eachOnce {
		const name = `namespace, kind, name, api_group`
		candidates = `(SELECT DISTINCT ON (` + name + `) * FROM objects ORDER BY ` + name + `, ` + order + `) objects`
	}
	sql := `
		WITH urgent AS (SELECT cluster_id, namespace, kind, name, urgency, api_group` + open + ` ORDER BY ` + order + ` LIMIT ` + s.arg(sample) + `),
		objects AS (SELECT cluster_id, namespace, kind, name, api_group, max(urgency) AS urgency FROM urgent GROUP BY 1, 2, 3, 4, 5),
		first AS (SELECT * FROM ` + candidates + ` ORDER BY ` + order + ` LIMIT ` + s.arg(priority.Most) + `)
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
