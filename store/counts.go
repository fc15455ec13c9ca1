package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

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
func (r Reader) Counts(ctx context.Context, f Filter, by Dimension) ([]Count, error) {
	counts, err := r.CountsBy(ctx, f, by)
	return counts[by], err
}

// CountsBy gives the Counts of several dimensions, from one pass over the findings.
func (r Reader) CountsBy(ctx context.Context, f Filter, dimensions ...Dimension) (counts map[Dimension][]Count, err error) {
	for _, by := range dimensions {
		if err := by.check(); err != nil {
			return nil, err
		}
	}
	err = r.glance(ctx, f, func(q *question) error {
		counts, err = q.counts(ctx, dimensions)
		return err
	})
	return counts, err
}

// countRow has the columns that the dimensions are grouped by.
type countRow struct {
	PolicyKind, Policy, Namespace, Team string
	ClusterID                           int32
	SeverityOrder                       int16
	Open, Excepted, Overdue             int
}

func (d Dimension) columns() []string {
	switch d {
	case ByPolicy, ByCategory: // An index has the findings in these groups, which is quicker than hashing fewer.
		return []string{"team", "policy", "policy_kind"}
	case ByCluster:
		return []string{"cluster_id"}
	case ByNamespace, ByTeam:
		return []string{string(d)}
	}
	return nil
}

func (q *question) keyOf(row countRow, by Dimension) string {
	switch by {
	case BySeverity:
		return string(severityOf(row.SeverityOrder))
	case ByPolicy:
		return row.PolicyKind + "/" + row.Policy
	case ByCategory:
		return string(finding.CategoryOf(row.PolicyKind))
	case ByCluster:
		return q.nameOf(row.ClusterID)
	case ByNamespace:
		return row.Namespace
	case ByTeam:
		return row.Team
	}
	return "all"
}

func (q *question) counts(ctx context.Context, dimensions []Dimension) (map[Dimension][]Count, error) {
	var columns []string
	for _, column := range []string{"team", "severity_order", "policy", "policy_kind", "namespace", "cluster_id"} { // in that index's order
		if column == "severity_order" || slices.ContainsFunc(dimensions, func(by Dimension) bool { return slices.Contains(by.columns(), column) }) {
			columns = append(columns, column)
		}
	}
	var s statement
	group := strings.Join(columns, ", ")
	sql := `SELECT ` + group + `, count(*) AS open, count(*) FILTER (WHERE excepted) AS excepted, count(*) FILTER (WHERE overdue) AS overdue` +
		q.open(&s) + ` GROUP BY ` + group
	rows, _ := q.tx.Query(ctx, sql, s.args...)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[countRow])
	counts := map[Dimension][]Count{}
	for _, by := range dimensions {
		counts[by] = q.sumUp(found, by)
	}
	return counts, err
}

func (q *question) sumUp(rows []countRow, by Dimension) []Count {
	counts := []Count{}
	places := map[string]int{}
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
	for _, row := range rows {
		c := place(q.keyOf(row, by))
		c.Open += row.Open
		c.Excepted += row.Excepted
		c.Overdue += row.Overdue
		c.BySeverity[severityOf(row.SeverityOrder)] += row.Open - row.Excepted
	}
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
	return counts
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
	err = r.glance(ctx, Filter{At: f.At}, func(q *question) error {
		for _, c := range q.clusters {
			if q.At.IsZero() || c.ScanID != 0 || !c.FailedAt.IsZero() {
				v.Clusters = append(v.Clusters, c.Name)
			}
		}
		var s statement
		sql := `SELECT ` + distinctNow("namespace") + `, ` + distinctNow("policy") + `, ` + distinctNow("team")
		if q.limited || !q.At.IsZero() {
			sql = `SELECT array_agg(DISTINCT namespace), array_agg(DISTINCT policy), array_agg(DISTINCT team)
				FROM (SELECT namespace, policy, team` + q.open(&s) + ` GROUP BY team, severity_order, policy, policy_kind, namespace) combinations`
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
