package web

import (
	"context"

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
	State    finding.ExceptionState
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
					row = &exceptionRow{ExceptionUse: finding.ExceptionUse{Exception: e.Exception, Problem: e.Problem}}
					known[e.Exception] = row
					p.Rows = append(p.Rows, row)
				}
				row.Clusters = append(row.Clusters, e.Cluster)
				row.Matched += e.Matched
				row.Outgrown += e.Outgrown
				row.State = row.StateAt(moment)
			}
			return err
		},
		v.loadValues(&p.Values))
}
