package web

import (
	"context"
	"slices"
	"strings"

	"github.com/kubeassay/assay/fleet"
	"github.com/kubeassay/assay/report/paths"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

type accessPage struct {
	storedPage
	Lines []paths.Line
	// Asked is set where the page answers who can do something, in Holders.
	Asked    bool
	Holders  []holder
	Warnings []string
}

// holder is a subject that may make a request in a cluster.
type holder struct {
	Cluster string `json:"cluster"`
	finding.Resource
	Via []access.Via `json:"via"`
}

func (v *visit) access(ctx context.Context) error {
	p := accessPage{Asked: v.query.Get("verb") != "" || v.query.Get("resource") != ""}
	return v.showStored(ctx, "access", "Access", &p, &p.storedPage, func() (covered coverage.Coverage, err error) {
		if p.Asked {
			p.Holders, p.Warnings, covered, err = v.whoCan(ctx)
			p.Holders = windowOf(&p.window, p.Holders)
			return covered, err
		}
		review, err := v.review(ctx)
		if err != nil {
			return covered, err
		}
		p.Lines = windowOf(&p.window, paths.Lines(review.Listed()))
		return review.Coverage, nil
	})
}

func windowOf[Row any](w *window, rows []Row) []Row {
	w.Total = len(rows)
	rows = rows[min(w.Offset, len(rows)):]
	w.Shown = min(len(rows), rowsPerPage)
	return rows[:w.Shown]
}

// review keeps the entries that hold every word of the search.
func (v *visit) review(ctx context.Context) (*fleet.Review, error) {
	review, err := fleet.ReviewAccess(ctx, v.reader, v.query.filter, v.query.since)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(v.query.filter.Search))
	misses := func(a fleet.Access) bool {
		text := a.Subject.String() + " " + a.Right + " " + a.Namespace
		for _, via := range a.Via {
			text += " " + via.Binding.Name + " " + via.Role.Name
		}
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(text), word) })
	}
	review.Access = slices.DeleteFunc(review.Access, misses)
	review.Changes = slices.DeleteFunc(review.Changes, misses)
	return review, nil
}

func (v *visit) whoCan(ctx context.Context) (holders []holder, warnings []string, covered coverage.Coverage, err error) {
	var request rbac.Request
	request, err = access.ParseRequest(v.query.Get("verb"), v.query.Get("resource"), v.query.Get("name"), v.query.Get("in"))
	if err != nil {
		return nil, nil, covered, wrong("resource", "%v", err)
	}
	answers, covered, err := fleet.WhoCan(ctx, v.reader, v.query.filter, request)
	holders = []holder{}
	for _, answer := range answers {
		for _, warning := range answer.Warnings {
			warnings = append(warnings, answer.Cluster+": "+warning)
		}
		for _, h := range answer.Holders {
			listed := holder{Cluster: answer.Cluster, Resource: finding.Resource{Kind: h.Kind, Namespace: h.Namespace, Name: h.Name}}
			for _, binding := range h.Via {
				listed.Via = append(listed.Via, access.ViaBinding(binding))
			}
			holders = append(holders, listed)
		}
	}
	return holders, warnings, covered, err
}

func (v *visit) apiAccess(ctx context.Context) error {
	asCSV, err := v.query.wantsCSV()
	if err != nil {
		return err
	}
	review, err := v.review(ctx)
	if err != nil {
		return err
	}
	if asCSV {
		return v.download("access", paths.Review(review))
	}
	return v.answer(struct {
		covered
		*fleet.Review
	}{covered{v.query.Moment(), review.Coverage}, review}, nil)
}

func (v *visit) apiWhoCan(ctx context.Context) error {
	holders, warnings, c, err := v.whoCan(ctx)
	return v.answer(struct {
		covered
		Subjects []holder `json:"subjects"`
		Warnings []string `json:"warnings,omitempty"`
	}{covered{v.query.Moment(), c}, holders, warnings}, err)
}
