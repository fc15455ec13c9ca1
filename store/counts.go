package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

// Count is the number of open findings in one group.
type Count struct {
	// Key names a policy with its kind where policies of two kinds have findings under one name.
	Key string `json:"key"`
	// PolicyKind and Policy are set in counts by policy.
	PolicyKind, Policy string `json:"-"`
	// Open includes Excepted and Overdue.
	Open     int `json:"open"`
	Excepted int `json:"excepted"`
	Overdue  int `json:"overdue"`
	// BySeverity leaves excepted findings out.
	BySeverity map[finding.Severity]int `json:"bySeverity"`
}

// Counts counts the findings that are open, or were at f.At, worst group first. Groups without
// findings are left out, except that Overall always gives one.
func (r Reader) Counts(ctx context.Context, f Filter, by Dimension) (counts []Count, err error) {
	if err := by.check(); err != nil {
		return nil, err
	}
	err = r.ask(ctx, f, func(q *question) error {
		counts, err = q.counts(ctx, by)
		return err
	})
	return counts, err
}

func (q *question) counts(ctx context.Context, by Dimension) ([]Count, error) {
	group, label := string(by), string(by)
	var s statement
	switch by {
	case Overall:
		group, label = "severity_order", "'all'"
	case BySeverity:
		group, label = "severity_order", "(assay_v1.severities())[severity_order]"
	case ByPolicy:
		group, label = "policy_kind, policy", "policy_kind || '/' || policy"
	case ByCluster:
		group = "cluster_id"
		label = "(" + s.arg(mapped(q.clusters, func(c Cluster) string { return c.Name })) + "::text[])[array_position(" + s.arg(q.clusterIDs()) + "::int[], cluster_id)]"
	}
	var (
		counts                  = []Count{}
		places                  = map[string]int{}
		key                     string
		severity                int16
		open, excepted, overdue int
	)
	place := func(key string) *Count {
		if _, seen := places[key]; !seen {
			places[key] = len(counts)
			counts = append(counts, Count{Key: key, BySeverity: map[finding.Severity]int{}})
		}
		return &counts[places[key]]
	}
	if by == Overall {
		place("all")
	}
	sql := `SELECT ` + label + `, severity_order, count(*), count(*) FILTER (WHERE excepted), count(*) FILTER (WHERE overdue)` +
		q.open(&s) + ` GROUP BY severity_order, ` + group
	err := forEach(ctx, q.tx, sql, s.args, []any{&key, &severity, &open, &excepted, &overdue}, func() {
		c := place(key)
		c.Open += open
		c.Excepted += excepted
		c.Overdue += overdue
		c.BySeverity[severityOf(severity)] += open - excepted
	})
	if by == ByPolicy {
		dropNeedlessKinds(counts)
	}
	slices.SortFunc(counts, func(a, b Count) int {
		order := by.compareKeys(a.Key, b.Key)
		for _, severity := range finding.Severities() {
			order = cmp.Or(order, b.BySeverity[severity]-a.BySeverity[severity])
		}
		return cmp.Or(order, b.Open-a.Open, cmp.Compare(a.Key, b.Key))
	})
	return counts, err
}

// dropNeedlessKinds turns qualified names into plain ones, where those are not shared.
func dropNeedlessKinds(counts []Count) {
	kinds := map[string]int{}
	for i := range counts {
		c := &counts[i]
		c.PolicyKind, c.Policy, _ = strings.Cut(c.Key, "/")
		kinds[c.Policy]++
	}
	for i := range counts {
		if c := &counts[i]; kinds[c.Policy] == 1 {
			c.Key = c.Policy
		}
	}
}

// compareKeys puts severities worst first. The keys of other dimensions have no order of their own.
func (d Dimension) compareKeys(a, b string) int {
	if d != BySeverity {
		return 0
	}
	return finding.Severity(b).Rank() - finding.Severity(a).Rank()
}

// Values are the choices for a filter, each list in order. Namespaces and Teams may hold "".
type Values struct {
	Clusters   []string `json:"clusters"`
	Namespaces []string `json:"namespaces"`
	Policies   []string `json:"policies"`
	Teams      []string `json:"teams"`
}

// Values lists the clusters at f.At, and the namespaces, policies and teams that had open findings then.
func (r Reader) Values(ctx context.Context, f Filter) (v Values, err error) {
	err = r.ask(ctx, Filter{At: f.At}, func(q *question) error {
		for _, c := range q.clusters {
			if q.At.IsZero() || c.ScanID != 0 || !c.FailedAt.IsZero() {
				v.Clusters = append(v.Clusters, c.Name)
			}
		}
		var s statement
		sql := `SELECT ` + distinctNow("namespace") + `, ` + distinctNow("policy") + `, ` + distinctNow("team")
		if q.limited || !q.At.IsZero() {
			sql = `SELECT array_agg(DISTINCT namespace), array_agg(DISTINCT policy), array_agg(DISTINCT team)
				FROM (SELECT namespace, policy, team` + q.open(&s) + ` GROUP BY 1, 2, 3) combinations`
		}
		return q.tx.QueryRow(ctx, sql, s.args...).Scan(&v.Namespaces, &v.Policies, &v.Teams)
	})
	return v, err
}

// distinctNow is an array of the values that a column has among all open findings. Stepping from
// value to value reads a few index entries, and DISTINCT all of them.
func distinctNow(column string) string {
	return fmt.Sprintf(`ARRAY(
		WITH RECURSIVE step (value) AS (
			(SELECT %[1]s FROM assay_v1.open_findings ORDER BY 1 LIMIT 1)
			UNION ALL
			SELECT (SELECT %[1]s FROM assay_v1.open_findings WHERE %[1]s > value ORDER BY 1 LIMIT 1) FROM step WHERE value IS NOT NULL)
		SELECT value FROM step WHERE value IS NOT NULL)`, column)
}
