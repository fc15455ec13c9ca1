package store

import (
	"context"

	"github.com/kubeassay/assay/scanner/priority"
)

// Priorities lists what to fix first among the findings that are open, or were at f.At.
func (r Reader) Priorities(ctx context.Context, f Filter) (priorities []priority.Priority, err error) {
	err = r.glance(ctx, f, func(q *question) error {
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

// FleetPriorities is the first of Priorities with each object once, so that one chart in many clusters does not fill the list.
func (r Reader) FleetPriorities(ctx context.Context, f Filter, most int) (found []FleetPriority, err error) {
	f.Excepted = new(false)
	err = r.glance(ctx, f, func(q *question) error {
		priorities, err := q.priorities(ctx, true)
		if err != nil {
			return err
		}
		priorities = priorities[:min(len(priorities), most)]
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
	clusters := s.arg(q.clusterIDs()) + `::int[]` // They are in the order of their names.
	order := `urgency DESC, array_position(` + clusters + `, cluster_id), namespace, kind, name, api_group`
	limit := ` LIMIT ` + s.arg(sample)
	const selection = `SELECT cluster_id, namespace, kind, name, urgency, api_group`
	urgent := selection + open + ` ORDER BY ` + order + limit
	if q.At.IsZero() {
		// A large part of a fleet can tie for the sample's last place. Those are read one cluster at a time, until there are enough.
		urgent = `
			WITH last AS MATERIALIZED (SELECT min(urgency) AS urgency FROM (SELECT urgency` + open + ` ORDER BY urgency DESC` + limit + `) sample)
			` + selection + open + ` AND urgency > (SELECT urgency FROM last)
			UNION ALL (
				SELECT tied.* FROM unnest(` + clusters + `) WITH ORDINALITY c (id, place),
					LATERAL (` + selection + open + ` AND urgency = (SELECT urgency FROM last) AND cluster_id = c.id OFFSET 0) tied
				ORDER BY place, namespace, kind, name, api_group` + limit + `)`
	}
	candidates := `objects`
	if eachOnce {
		const name = `namespace, kind, name, api_group`
		candidates = `(SELECT DISTINCT ON (` + name + `) * FROM objects ORDER BY ` + name + `, ` + order + `) objects`
	}
	sql := `
		WITH urgent AS (` + urgent + `),
		objects AS (SELECT cluster_id, namespace, kind, name, api_group, max(urgency) AS urgency FROM urgent GROUP BY 1, 2, 3, 4, 5),
		first AS (SELECT * FROM ` + candidates + ` ORDER BY ` + order + ` LIMIT ` + s.arg(priority.Most) + `)
		SELECT ` + recordColumns + `, (SELECT count(*) FROM urgent) AS sampled` + open + `
			AND cluster_id = ANY (ARRAY(SELECT cluster_id FROM first))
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
