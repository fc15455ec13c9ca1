package web

import (
	"context"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

type exceptionsPage struct {
	Values store.Values
	Rows   []*exceptionRow
}

// exceptionRow is one exception across the clusters that hold it on the same terms.
type exceptionRow struct {
	finding.ExceptionUse
	Clusters []string
	// Unused lists the clusters where it matches nothing, and Unknown those where a gap may hide a match.
	Unused, Unknown   []string
	Expired, Expiring bool
	// Link leads to the findings that it matches, and is empty if there are none.
	Link string
}

func (v *visit) exceptions(ctx context.Context) error {
	var p exceptionsPage
	return v.show(ctx, "exceptions", "Exceptions", &p,
		func(ctx context.Context) error {
			exceptions, err := v.reader.Exceptions(ctx, v.query.filter)
			p.Rows = exceptionRows(exceptions, v.query.Moment())
			v.linkExceptions(p.Rows)
			return err
		},
		v.loadValues(&p.Values))
}

func exceptionRows(exceptions []store.Exception, at time.Time) (rows []*exceptionRow) {
	known := map[finding.ExceptionUse]*exceptionRow{}
	for _, e := range exceptions {
		terms := finding.ExceptionUse{Exception: e.Exception, Problem: e.Problem}
		row := known[terms]
		if row == nil {
			row = &exceptionRow{ExceptionUse: terms, Expired: e.ExpiredAt(at), Expiring: e.ExpiredAt(at.Add(finding.ExpiryWarning))}
			known[terms] = row
			rows = append(rows, row)
		}
		row.Clusters = append(row.Clusters, e.Cluster)
		row.Matched += e.Matched
		row.Outgrown += e.Outgrown
		switch {
		case e.Matched > 0 || e.Problem != "":
		case e.Partial:
			row.Unknown = append(row.Unknown, e.Cluster)
		default:
			row.Unused = append(row.Unused, e.Cluster)
		}
	}
	return rows
}

// linkExceptions makes each link lead to the findings that its row counts.
func (v *visit) linkExceptions(rows []*exceptionRow) {
	parameter := "matched"
	if !v.viewer.Everything {
		parameter = "exception" // A team's count is of the findings that it covers.
	}
	named := map[string]int{}
	for _, row := range rows {
		named[row.Name]++
	}
	for _, row := range rows {
		pairs := []string{parameter, row.Name}
		if named[row.Name] > 1 {
			pairs = append(pairs, "cluster", listOf(row.Clusters))
		}
		if row.Matched > 0 {
			row.Link = v.query.To("/findings", pairs...)
		}
	}
}

func listOf(names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = item(name)
	}
	return strings.Join(items, ",")
}
