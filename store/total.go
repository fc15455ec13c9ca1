package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

// Total is the size of a list of findings.
type Total struct {
	// Open includes Excepted.
	Open, Excepted int
	// BySeverity leaves excepted findings out.
	BySeverity map[finding.Severity]int
}

// Total counts the findings that are open, or were at f.At. Where the filter names no more than
// clusters and severities, it reads running totals and no finding.
func (r Reader) Total(ctx context.Context, f Filter) (total Total, err error) {
	total.BySeverity = map[finding.Severity]int{}
	err = r.glance(ctx, f, func(q *question) error {
		var s statement
		var sql string
		if q.narrowsClusters() {
			sql = `SELECT (assay_v1.severities())[severity_order], count(*), count(*) FILTER (WHERE excepted)` + q.open(&s) + ` GROUP BY severity_order`
		} else {
			sql = `SELECT * FROM assay_v1.totals(` + s.arg(q.clusterIDs()) + `, ` + s.arg(mapped(q.clusters, q.momentOf)) + `) WHERE open > 0`
		}
		var severity finding.Severity
		var open, excepted int
		return forEach(ctx, q.tx, sql, s.args, []any{&severity, &open, &excepted}, func() {
			if len(q.Severities) == 0 || slices.Contains(q.Severities, severity) {
				total.Open += open
				total.Excepted += excepted
				total.BySeverity[severity] = open - excepted
			}
		})
	})
	return total, err
}

// narrowsClusters reports whether the question has a condition beyond clusters and severities.
func (q *question) narrowsClusters() bool {
	rest := *q
	rest.Clusters = nil
	rest.Severities = nil
	return rest.conditions(&statement{}) != noCondition
}

// momentOf is the moment at which the question looks at a cluster.
func (q *question) momentOf(c Cluster) pgtype.Timestamptz {
	if q.isLate(c) {
		return orLatest(c.ScannedAt.Add(-time.Microsecond))
	}
	return orLatest(q.At)
}
