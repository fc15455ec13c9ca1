package web

import (
	"cmp"
	"context"

	"github.com/kubeassay/assay/store"
)

const findingsPerPage = 50

type findingsPage struct {
	store.Matches
	Values store.Values
	// Total is left empty by a search, which has its own count.
	Total store.Count
}

func (v *visit) findings(ctx context.Context) error {
	var p findingsPage
	filter := v.query.findingFilter()
	return v.show(ctx, "findings", "Findings", &p,
		func(ctx context.Context) (err error) {
			p.Matches, err = v.listFindings(ctx, store.Page{Limit: findingsPerPage, Cursor: v.query.page.Cursor})
			return err
		},
		func(ctx context.Context) error {
			if filter.Search != "" {
				return nil
			}
			counts, err := v.reader.Counts(ctx, filter, store.Overall)
			p.Total = sum(counts)
			return err
		},
		v.loadValues(&p.Values))
}

func (v *visit) listFindings(ctx context.Context, page store.Page) (found store.Matches, err error) {
	filter := v.query.findingFilter()
	if filter.Search != "" {
		return v.reader.Search(ctx, filter, v.query.sort(), page)
	}
	found.FindingPage, err = v.reader.Findings(ctx, filter, v.query.sort(), page)
	return found, err
}

// heading is the head of a column that the list can be sorted by.
type heading struct {
	Label, Link string
	// Order is the value of aria-sort, and empty unless the list is sorted by this column.
	Order string
}

// Heading links to a sort. If the list is in that order already, it links to the reverse, if given.
func (q *query) Heading(label, sort, reverse string) heading {
	h := heading{Label: label, Link: q.With("sort", sort)}
	switch current := cmp.Or(q.Get("sort"), string(store.Worst)); current {
	case sort:
		h.Order, h.Link = "ascending", q.With("sort", cmp.Or(reverse, sort))
	case reverse:
		h.Order = "descending"
	}
	return h
}
