// Package history writes the answers to questions about the store: as a table, as JSON and as CSV.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Findings is the report of the findings that match a filter, with the coverage that they rest on.
// They are read as the report is written.
func Findings(ctx context.Context, reader store.Reader, f store.Filter) (*report.Report, error) {
	clusters, err := reader.Clusters(ctx, f)
	if err != nil {
		return nil, err
	}
	policies, err := reader.Policies(ctx, f)
	if err != nil {
		return nil, err
	}
	h := report.History{At: cmp.Or(f.At, time.Now())}
	for _, c := range clusters {
		if !c.Retired() {
			h.Clusters = append(h.Clusters, coverageOf(c, f, policies))
		}
	}
	for _, p := range policies {
		h.Policies = append(h.Policies, p.Policy)
	}
	h.Findings = func(yield func(report.Entry, error) bool) {
		for record, err := range reader.AllFindings(ctx, f, store.Worst) {
			var entry report.Entry
			if err == nil {
				entry = report.Entry{Finding: record.Finding, Cluster: record.Cluster, OpenedAt: record.OpenedAt}
			}
			if !yield(entry, err) {
				return
			}
		}
	}
	return report.FromHistory(h), nil
}

// coverageOf adds a gap for what the filter asks about and the cluster's scans did not cover,
// since finding nothing there proves nothing.
func coverageOf(c store.Cluster, f store.Filter, policies []store.Policy) report.Cluster {
	covered := report.Cluster{Name: c.Name, ScannedAt: c.ScannedAt, Status: c.Status, Stale: c.Stale, Gaps: c.Gaps}
	if !c.FailedAt.IsZero() {
		covered.ScannedAt, covered.Status, covered.Error = c.FailedAt, finding.Failed, c.Error
	}
	if c.Status == "" || c.Limited {
		return covered
	}
	anyPolicy := func(test func(store.Policy) bool) bool {
		return slices.ContainsFunc(policies, func(p store.Policy) bool { return p.Cluster == c.Name && p.State == finding.Evaluated && test(p) })
	}
	for _, name := range f.Policies {
		if !anyPolicy(func(p store.Policy) bool { return p.Name == name }) {
			covered.Gaps = append(covered.Gaps, finding.Gap{Subject: fmt.Sprintf("policy %q", name), Reason: "no policy of this name was evaluated here"})
		}
	}
	for _, namespace := range f.Namespaces {
		if anyPolicy(func(store.Policy) bool { return true }) &&
			!anyPolicy(func(p store.Policy) bool { return len(p.Namespaces) == 0 || slices.Contains(p.Namespaces, namespace) }) {
			covered.Gaps = append(covered.Gaps, finding.Gap{Subject: fmt.Sprintf("namespace %q", namespace), Reason: "the scans were limited to other namespaces"})
		}
	}
	return covered
}
