package web

import (
	"context"

	"github.com/kubeassay/assay/store"
)

const findingsPerPage = 50

// findingsPage has either findings, or groups of them.
type findingsPage struct {
	List   store.FindingPage
	Groups store.GroupPage
	Values store.Values
	Total  store.Total
}

// Length is that of the whole list of findings, or zero where they were not all counted.
func (p *findingsPage) Length() int {
	if p.Total.More {
		return 0
	}
	return p.Total.Open
}

func (v *visit) findings(ctx context.Context) error {
	var p findingsPage
	filter := v.query.findingFilter()
	page := store.Page{Limit: findingsPerPage, Cursor: v.query.page.Cursor}
	return v.show(ctx, "findings", "Findings", &p,
		func(ctx context.Context) (err error) {
			if by := v.query.grouping(); by != "" {
				p.Groups, err = v.reader.Groups(ctx, filter, by, v.query.sort(), page)
			} else {
				p.List, err = v.reader.Findings(ctx, filter, v.query.sort(), page)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			p.Total, err = v.reader.CappedTotal(ctx, filter)
			return err
		},
		v.loadValues(&p.Values))
}
