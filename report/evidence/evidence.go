// Package evidence reports, control by control, what the recorded scans prove about a compliance
// framework. A control passes only where a check judged all that it should have.
package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Request says what to report on.
type Request struct {
	Framework string
	// Filter gives the clusters, the moment, and with its namespaces and teams the scope. Its
	// policies and severities narrow only the findings that are listed.
	Filter store.Filter
	// Since starts a period that ends at that moment.
	Since time.Time
	// Brief keeps only as many findings as the HTML lists.
	Brief bool
}

// Report is the evidence for one framework at one moment, and for a period up to then.
type Report struct {
	Framework string    `json:"framework"`
	Title     string    `json:"title"`
	Note      string    `json:"note,omitempty"`
	At        time.Time `json:"at"`
	Since     time.Time `json:"since,omitzero"`
	Scope     Scope     `json:"scope,omitzero"`
	// Warnings say why the scans behind the report cannot be relied on.
	Warnings []string `json:"warnings"`
	// Filtered is set where only some findings are listed. Statuses and counts stand for all in the scope.
	Filtered bool `json:"filtered,omitempty"`
	coverage.Coverage
	// OutOfScope names the clusters that were scanned in full, and have nothing in the scope.
	OutOfScope []string  `json:"outOfScope,omitempty"`
	Clusters   []Cluster `json:"clusters"`
}

// Cluster is the evidence from one cluster, and the scan that it rests on.
type Cluster struct {
	store.Cluster
	Summary   map[Status]int `json:"summary"`
	Period    *Period        `json:"period,omitempty"`
	Controls  []*Control     `json:"controls"`
	Unchecked []finding.Gap  `json:"-"`

	Vulnerabilities *Vulnerabilities `json:"vulnerabilities,omitempty"`
}

// Collect gathers the evidence. It names every policy and gap, so the reader must see all teams.
func (l Library) Collect(ctx context.Context, reader store.Reader, request Request) (*Report, error) {
	f := request.Filter
	scope := Scope{f.Namespaces, f.Teams}
	at := cmp.Or(f.At, time.Now().UTC().Truncate(time.Second))
	if request.Since.After(at) {
		return nil, &store.InputError{Field: "since", Problem: "the period starts after its end"}
	}
	covered, err := reader.CoverageWithPolicies(ctx, store.Filter{Clusters: f.Clusters, Namespaces: f.Namespaces, Teams: f.Teams, At: f.At})
	if err != nil {
		return nil, err
	}
	if covered.Asked.WithholdDetails {
		return nil, store.ErrOtherTeam
	}
	wanted := request.clustersAmong(covered.Recorded)
	if len(wanted) == 0 {
		return nil, &store.InputError{Field: "at", Problem: "no scan is on record for that time, so there is no evidence"}
	}
	framework, err := l.choose(request.Framework, covered.Clusters)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Framework: framework.Name, Title: framework.Title, Note: framework.Note, At: at, Since: request.Since, Scope: scope,
		Filtered: len(f.Policies)+len(f.Severities)+len(f.Category) > 0, Coverage: covered.Coverage,
	}
	for _, i := range wanted {
		a := &assessment{request: request, at: at, scope: scope, recorded: covered.Recorded[i], covered: covered.Clusters[i], asked: covered.Asked}
		isOutside, err := a.checkScope(ctx, reader)
		if err != nil {
			return nil, err
		}
		if isOutside {
			r.OutOfScope = append(r.OutOfScope, a.recorded.Name)
			continue
		}
		a.layOut(l, framework)
		cluster, err := a.assess(ctx, reader)
		if err != nil {
			return nil, err
		}
		r.Clusters = append(r.Clusters, cluster)
	}
	r.Warnings = r.warnings()
	return r, nil
}

// clustersAmong leaves out the retired ones, unless they are named or were in use during the period.
func (r Request) clustersAmong(recorded []store.Cluster) (wanted []int) {
	for i, c := range recorded {
		if !c.Retired() || len(r.Filter.Clusters) > 0 || !r.Since.IsZero() && c.RetiredAt.After(r.Since) {
			wanted = append(wanted, i)
		}
	}
	return wanted
}

// choose gives a framework with all the controls that policies name. They can also name one that has no file.
func (l Library) choose(name string, clusters []coverage.Cluster) (*Framework, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	known, ids := map[string]bool{}, map[string]bool{}
	for _, f := range l {
		known[f.Name] = true
	}
	for _, c := range clusters {
		for control := range indexRules(c.Policies).byControl {
			framework, id := splitControl(control)
			known[framework] = true
			if framework == name {
				ids[id] = true
			}
		}
	}
	if !known[name] {
		problem := fmt.Sprintf("no file has %q, and no policy in force names it: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		return nil, &store.InputError{Field: "framework", Problem: problem}
	}
	return cmp.Or(l.find(name), &Framework{Name: name, Title: name}).extended(slices.Collect(maps.Keys(ids))), nil
}
