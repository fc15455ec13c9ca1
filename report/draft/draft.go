// Package draft writes AuditExceptions that cover exactly some stored findings. They are pinned to
// clusters, objects, rules and items, so that they accept nothing which comes later.
package draft

import (
	"context"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Draft gathers findings. Its zero value is ready for use.
type Draft struct {
	// Findings counts those that the exceptions will cover.
	Findings int `json:"findings"`
	// Excepted and Errors count those that are left out.
	Excepted int `json:"excepted"`
	Errors   int `json:"errors"`

	// renew takes in findings that have an exception.
	renew bool
	// team is the one that all the findings have, if any.
	team string

	boxes      []box
	offences   numbering[offence]
	kinds      numbering[kind]
	clusters   numbering[string]
	namespaces numbering[string]
	names      numbering[string]
}

// offence is a rule, and the items that break it.
type offence struct {
	policyKind, policy, rule string
	// items are joined, so that offences can be compared.
	items string
}

// kind has the scope too, since one exception cannot be for a namespace and for none.
type kind struct {
	group, name string
	namespaced  bool
}

// Read gathers the findings of a filter. Those with an exception are left out, so that none is
// extended unawares, unless the filter asks for them.
func Read(ctx context.Context, reader store.Reader, f store.Filter) (*Draft, error) {
	d := &Draft{renew: f.Excepted != nil && *f.Excepted || f.Exception != "" || f.MatchedBy != ""}
	for record, err := range reader.AllFindings(ctx, f, store.SortObject) {
		if err != nil {
			return nil, err
		}
		d.Add(record)
	}
	return d, nil
}

// Add takes in one finding.
func (d *Draft) Add(r *store.Record) {
	switch {
	case r.Exception != nil && !d.renew:
		d.Excepted++
		return
	case r.Result == finding.Error:
		d.Errors++
		return
	case d.Findings == 0:
		d.team = r.Team
	case d.team != r.Team:
		d.team = ""
	}
	d.Findings++
	d.boxes = append(d.boxes, box{
		offenceAxis:   d.offences.setOf(offence{r.PolicyKind, r.Policy, r.RuleName(), joinItems(r.Items)}),
		clusterAxis:   d.clusters.setOf(r.Cluster),
		nameAxis:      d.names.setOf(r.Resource.Name),
		namespaceAxis: d.namespaces.setOf(r.Resource.Namespace),
		kindAxis:      d.kinds.setOf(kind{r.Resource.Group(), r.Resource.Kind, r.Resource.Namespace != ""}),
	})
}

// Notes says which findings were left out, and why.
func (d *Draft) Notes() (notes []string) {
	if d.Excepted > 0 {
		notes = append(notes, "Left out: "+report.Count(d.Excepted, "finding")+" with an exception already. To renew, ask for excepted findings.")
	}
	if d.Errors > 0 {
		notes = append(notes, "Left out: "+report.Count(d.Errors, "finding")+" whose rule could not be evaluated. An exception would accept whatever it finds later.")
	}
	return notes
}

// Exceptions gives as few exceptions as it can find that cover the findings, and no others.
func (d *Draft) Exceptions(terms Terms) []Exception {
	exceptions := []Exception{}
	for _, b := range fewest(d.boxes, allAxes()) {
		exceptions = append(exceptions, d.exception(b, terms))
	}
	return exceptions
}
