package web

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/draft"
)

const (
	// mostDrafted bounds the memory and time of one request. The command has no such limit.
	mostDrafted = 20000
	// mostShown is how many exceptions the page shows. The download has all.
	mostShown = 200
)

type draftPage struct {
	*draft.Draft
	// Terms are those that the text has. They are blanks until a reason is given.
	Terms      draft.Terms
	exceptions []draft.Exception
	// Text has the first Shown of Count exceptions.
	Text         string
	Count, Shown int
	Filter       string
}

func (v *visit) readDraft(ctx context.Context, p *draftPage) (err error) {
	filter := v.query.findingFilter()
	total, err := v.reader.Total(ctx, filter)
	if err != nil {
		return err
	}
	if open := total.Open; open > mostDrafted {
		return wrong("filter", "it matches %s, and a draft takes %s; narrow it, or use 'assay exceptions draft'",
			report.Count(open, "finding"), report.Number(mostDrafted))
	}
	p.Draft, err = draft.Read(ctx, v.reader, filter)
	if err != nil {
		return err
	}
	q := v.query
	blanks := p.Blanks(q.now)
	// The owner and the end are checked also while the reason is still to come.
	given := draft.Terms{Reason: cmp.Or(q.Get("reason"), "none yet"), Owner: cmp.Or(q.Get("owner"), blanks.Owner), Expires: cmp.Or(q.Get("expires"), blanks.Expires)}
	p.Terms, err = given.Checked(q.now)
	if err != nil {
		return err
	}
	p.Terms.Reason = cmp.Or(q.Get("reason"), blanks.Reason)
	p.exceptions = p.Exceptions(p.Terms)
	return nil
}

func (v *visit) draft(ctx context.Context) error {
	p := draftPage{Filter: v.describeFilter()}
	return v.show(ctx, "draft", "Draft exceptions", &p, func(ctx context.Context) (err error) {
		if err := v.readDraft(ctx, &p); err != nil {
			return err
		}
		p.Count = len(p.exceptions)
		p.Shown = min(p.Count, mostShown)
		p.Text, err = draft.YAML(p.exceptions[:p.Shown])
		return err
	})
}

func (v *visit) exportDraft(ctx context.Context) error {
	var p draftPage
	if err := v.readDraft(ctx, &p); err != nil {
		return err
	}
	text, err := draft.YAML(p.exceptions)
	if err != nil {
		return err
	}
	_, err = io.WriteString(&download{w: v.w, mediaType: "application/yaml", name: "assay-exceptions-" + report.Day(v.query.now) + ".yaml"}, text)
	return err
}

func (v *visit) apiDraft(ctx context.Context) error {
	var p draftPage
	if err := v.readDraft(ctx, &p); err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		covered
		Counts     *draft.Draft      `json:"counts"`
		Exceptions []draft.Exception `json:"exceptions"`
	}{c, p.Draft, p.exceptions}, err)
}

// FindingFilters gives the parameters that choose findings, for a form to pass on.
func (q *query) FindingFilters() map[string]string {
	filters := map[string]string{}
	for name := range strings.FieldsSeq(findingParameters) {
		if q.values.Has(name) {
			filters[name] = q.Get(name)
		}
	}
	return filters
}

// Drafted is the address of the findings that a draft is for.
func (q *query) Drafted() string { return q.link("/findings", strings.Fields(findingParameters), nil) }

// DraftFile is the address of a draft as a file.
func (q *query) DraftFile() string { return q.link("/exceptions/draft/export", q.names(), nil) }
