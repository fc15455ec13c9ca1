package web

import (
	"context"

	"github.com/kubeassay/assay/report"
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
	Standing report.ExceptionStanding
}

func (v *visit) exceptions(ctx context.Context) error {
	var p exceptionsPage
	return v.show(ctx, "exceptions", "Exceptions", &p,
		func(ctx context.Context) error {
			exceptions, err := v.reader.Exceptions(ctx, v.query.filter)
			moment, known := v.query.Moment(), map[finding.Exception]*exceptionRow{}
			for _, e := range exceptions {
				row := known[e.Exception]
				if row == nil {
					row = &exceptionRow{ExceptionUse: finding.ExceptionUse{Exception: e.Exception}}
					known[e.Exception], p.Rows = row, append(p.Rows, row)
				}
				row.Clusters, row.Matched = append(row.Clusters, e.Cluster), row.Matched+e.Matched
				row.Standing = report.StandingOf(row.ExceptionUse, moment)
			}
			return err
		},
		v.loadValues(&p.Values))
}
