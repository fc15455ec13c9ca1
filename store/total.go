package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

// The most findings that CappedTotal counts. A search has to read each one, where other filters read an index.
const (
	mostCounted  = 100_000
	mostSearched = 1000
)

// Total is the size of a list of findings.
type Total struct {
	// Open includes Excepted.
	Open, Excepted int
	// BySeverity leaves excepted findings out.
	BySeverity map[finding.Severity]int
	// More says that there are more than Open, and that the rest is not known. Only CappedTotal sets it.
	More bool
}

// Total counts the findings that are open, or were at f.At. Where the filter names no more than
// clusters and severities, it reads running totals and no finding.
func (r Reader) Total(ctx context.Context, f Filter) (Total, error) { return r.total(ctx, f, 0) }

// CappedTotal is Total for the head of a list. It stops counting where that would hold up the page.
func (r Reader) CappedTotal(ctx context.Context, f Filter) (Total, error) {
	if f.Search != "" {
		return r.total(ctx, f, mostSearched)
	}
	return r.total(ctx, f, mostCounted)
}

// total reads all the findings that it has to if most is zero.
func (r Reader) total(ctx context.Context, f Filter, most int) (total Total, err error) {
	total.BySeverity = map[finding.Severity]int{}
	err = r.glance(ctx, f, func(q *question) error {
		var s statement
		if !q.narrowsClusters() {
			sql := `SELECT * FROM assay_v1.totals(` + s.arg(q.clusterIDs()) + `, ` + s.arg(mapped(q.clusters, q.momentOf)) + `) WHERE open > 0`
			return q.addTo(ctx, &total, sql, s.args)
		}
		matches := `SELECT severity_order, excepted` + q.open(&s)
		if most > 0 {
			matches += ` LIMIT ` + s.arg(most+1)
		}
		err := q.addTo(ctx, &total, `
			SELECT (assay_v1.severities())[severity_order], count(*), count(*) FILTER (WHERE excepted)
			FROM (`+matches+`) matches GROUP BY severity_order`, s.args)
		if most > 0 && total.Open > most {
			total = Total{Open: most, More: true}
		}
		return err
	})
	return total, err
}

// addTo takes a query for each severity with its open and excepted findings.
func (q *question) addTo(ctx context.Context, total *Total, sql string, args []any) error {
	var severity finding.Severity
	var open, excepted int
	return forEach(ctx, q.tx, sql, args, []any{&severity, &open, &excepted}, func() {
		if len(q.Severities) == 0 || slices.Contains(q.Severities, severity) {
			total.Open += open
			total.Excepted += excepted
			total.BySeverity[severity] = open - excepted
		}
	})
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
