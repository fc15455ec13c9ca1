package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
	"github.com/kubeassay/assay/store"
)

const pathsPerPage = 20

type pathsPage struct {
	store.FindingPage
	Values store.Values
	Total  store.Total
}

func (v *visit) paths(ctx context.Context) error {
	var p pathsPage
	filter := v.query.filter
	filter.PathsOnly = true
	// The warning about coverage must also say where no scan looked for paths.
	v.query.filter.Policies = []string{finding.PathsPolicy}
	return v.show(ctx, "paths", "Paths", &p,
		func(ctx context.Context) (err error) {
			p.FindingPage, err = v.reader.Findings(ctx, filter, store.Worst, store.Page{Limit: pathsPerPage, Cursor: v.query.page.Cursor})
			// Pages go by severity, and within one the order is that of "Fix first".
			slices.SortStableFunc(p.Findings, func(a, b *store.Record) int {
				return cmp.Compare(priority.Urgency(b.Finding), priority.Urgency(a.Finding))
			})
			return err
		},
		func(ctx context.Context) error {
			total, err := v.reader.Total(ctx, filter)
			p.Total = total
			return err
		},
		v.loadValues(&p.Values))
}

// chain is a path as a row of boxes, from the entry to the goal.
type chain struct {
	Entry string
	Links []link
	Goal  string
	Cut   *finding.Cut
	WayIn string
}

type link struct {
	finding.Step
	// IsCut marks the step that the path's cut takes away.
	IsCut bool
}

func chainOf(path *finding.Path) chain {
	c := chain{Entry: path.From.String(), Goal: access.GoalText(path.To), Cut: path.Cut, WayIn: report.WayIn(path)}
	cut := -1
	if path.Cut != nil {
		// An object can make several steps so. The cut is drawn at the last, which is nearest to the goal.
		for i, step := range path.Steps {
			if slices.Contains(step.Because, path.Cut.Resource) {
				cut = i
			}
		}
	}
	for i, step := range path.Steps {
		c.Links = append(c.Links, link{step, i == cut})
	}
	return c
}
