// Package evidence reports, control by control, what the recorded scans prove about a compliance
// framework. A control passes only where a check judged all that it should have.
package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Report is the evidence for one framework at one moment.
type Report struct {
	Framework string    `json:"framework"`
	Title     string    `json:"title"`
	Note      string    `json:"note,omitempty"`
	At        time.Time `json:"at"`
	// Filtered is set where only some findings are listed. Statuses and counts stand for all.
	Filtered bool `json:"filtered,omitempty"`
	coverage.Coverage
	Clusters []Cluster `json:"clusters"`
}

// Cluster is the evidence from one cluster, and the scan that it rests on.
type Cluster struct {
	store.Cluster
	Summary   map[Status]int `json:"summary"`
	Controls  []*Control     `json:"controls"`
	Unchecked []finding.Gap  `json:"-"`
}

// Collect gathers the evidence for a framework in f.Clusters at f.At. The filter's namespaces,
// policies, severities and teams narrow only the findings that are listed: a filter must not be
// able to make a control pass.
func Collect(ctx context.Context, reader store.Reader, name string, f store.Filter) (*Report, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	catalogue, err := loadFramework(name)
	if err != nil {
		return nil, err
	}
	covered, err := reader.Coverage(ctx, store.Filter{Clusters: f.Clusters, At: f.At})
	if err != nil {
		return nil, err
	}
	var wanted []int
	var inForce []finding.Policy
	for i, c := range covered.Clusters {
		if c.Health != coverage.Retired || len(f.Clusters) > 0 {
			wanted = append(wanted, i)
			inForce = append(inForce, c.Policies...)
		}
	}
	if len(wanted) == 0 {
		return nil, errors.New("no scan is on record for that time, so there is no evidence")
	}
	named := namedControls(inForce)
	catalogue.extend(slices.Collect(maps.Keys(named[name])))
	if len(catalogue.Sections) == 0 {
		known := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(Frameworks(), maps.Keys(named)))))
		return nil, &store.InputError{Field: "framework", Problem: fmt.Sprintf("no policy in force names %q: use one of %s", name, strings.Join(known, ", "))}
	}

	r := &Report{
		Framework: name, Title: catalogue.Title, Note: catalogue.Note, At: cmp.Or(f.At, time.Now().UTC().Truncate(time.Second)),
		Filtered: len(f.Namespaces)+len(f.Policies)+len(f.Severities)+len(f.Teams) > 0, Coverage: covered.Coverage,
	}
	for _, i := range wanted {
		c := covered.Recorded[i]
		a := newAssessment(name, catalogue, covered.Clusters[i].Policies)
		if err := a.addFindings(ctx, reader, c, r.At, f); err != nil {
			return nil, err
		}
		r.Clusters = append(r.Clusters, a.conclude(c, covered.Clusters[i]))
	}
	return r, nil
}

// lastScanOf asks about the very moment of a cluster's last scan, so that all
// answers agree even while another scan is being recorded.
func lastScanOf(c store.Cluster) store.Filter {
	return store.Filter{Clusters: []string{c.Name}, At: slices.MaxFunc([]time.Time{c.ScannedAt, c.KeptFrom}, time.Time.Compare)}
}

// namedControls gives the ids that policies name, by framework.
func namedControls(policies []finding.Policy) map[string]map[string]bool {
	named := map[string]map[string]bool{}
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			for _, control := range rule.Controls {
				if framework, id := splitControl(control); id != "" {
					if named[framework] == nil {
						named[framework] = map[string]bool{}
					}
					named[framework][id] = true
				}
			}
		}
	}
	return named
}

func splitControl(control string) (framework, id string) {
	framework, id, _ = strings.Cut(control, ":")
	return strings.ToLower(strings.TrimSpace(framework)), strings.TrimSpace(id)
}

func listed(f store.Filter, found *finding.Finding) bool {
	return allows(f.Namespaces, found.Resource.Namespace) && (len(f.Policies) == 0 || slices.ContainsFunc(f.Policies, found.HasPolicy)) &&
		allows(f.Severities, found.Severity) && allows(f.Teams, found.Team)
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}
