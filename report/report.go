// Package report writes findings in the formats that people and their tools read. Every format
// also says what was not checked, so that nobody mistakes it for clean.
package report

import (
	"iter"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// Report is what a format writes: one scan, or the findings of a store at one moment.
type Report struct {
	// Filter says which stored findings were asked for, so that a part does not read as the whole.
	Filter string

	// at is the moment that the report speaks of.
	at time.Time
	// scan is nil for stored findings.
	scan     *finding.Result
	baseline *Baseline
	clusters []Cluster
	policies []finding.Policy
	entries  iter.Seq2[Entry, error]
}

// Entry is a finding and what the store or a baseline knows about it.
type Entry struct {
	*finding.Finding
	Cluster  string    `json:"cluster,omitempty"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
	// Baseline is empty unless the scan was compared with an earlier one.
	Baseline Novelty `json:"baseline,omitempty"`
}

// Cluster is how the latest scan of a cluster went.
type Cluster struct {
	Name string `json:"name"`
	// ScannedAt is zero, and Status empty, where no scan is on record.
	ScannedAt time.Time      `json:"scannedAt,omitzero"`
	Status    finding.Status `json:"status,omitempty"`
	// Error says why a failed scan failed.
	Error string `json:"error,omitempty"`
	// Stale is set when a later scan is long overdue.
	Stale bool `json:"stale,omitempty"`
	// Narrowed is set when the very last result left out a part of the audit.
	Narrowed bool `json:"-"`
	// Namespaces lists the only namespaces that stored findings speak of, unless the user chose them.
	Namespaces []string      `json:"namespaces,omitempty"`
	Gaps       []finding.Gap `json:"-"`
}

// History is a store's answer to "what is open?".
type History struct {
	// At is the moment at which the findings were open: now, unless the user named another.
	At time.Time
	// Clusters holds each cluster that the question covers, with its last scan at that moment.
	Clusters []Cluster
	// Policies is optional, and gives rules their descriptions.
	Policies []finding.Policy
	// Findings is read once. In the order of finding.Compare, each rule's findings stay together.
	Findings iter.Seq2[Entry, error]
}

// FromScan reports on a scan. The baseline may be nil.
func FromScan(result *finding.Result, baseline *Baseline) *Report {
	return &Report{
		at:       result.FinishedAt,
		scan:     result,
		baseline: baseline,
		clusters: []Cluster{{Name: result.Cluster, ScannedAt: result.FinishedAt, Status: result.Status, Gaps: result.Gaps}},
		policies: result.Policies,
		entries: func(yield func(Entry, error) bool) {
			for _, f := range result.Findings {
				if !yield(Entry{Finding: f, Baseline: baseline.novelty(f)}, nil) {
					return
				}
			}
		},
	}
}

// FromHistory reports on stored findings.
func FromHistory(history History) *Report {
	return &Report{at: history.At, clusters: history.Clusters, policies: history.Policies, entries: history.Findings}
}

// Partial reports whether something that should have been checked was not. For stored findings
// that includes a last scan that failed or is stale, and there being no scan at all.
func (r *Report) Partial() bool { return len(r.Gaps()) > 0 }

// Status is partial or complete.
func (r *Report) Status() finding.Status {
	if r.Partial() {
		return finding.Partial
	}
	return finding.Complete
}

// each calls visit for every finding, until it or the source fails.
func (r *Report) each(visit func(Entry) error) error {
	for entry, err := range r.entries {
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clusterOf names the cluster of a finding, whether it was stored or just found.
func (r *Report) clusterOf(e Entry) string {
	if r.scan != nil {
		return r.scan.Cluster
	}
	return e.Cluster
}

// description says what a finding's rule demands, where the report knows.
func (r *Report) description(f *finding.Finding) string {
	for _, policy := range r.policies {
		if policy.Name != f.Policy || policy.Kind != f.PolicyKind {
			continue
		}
		if i := slices.IndexFunc(policy.Rules, func(rule finding.Rule) bool { return rule.Name == f.Rule }); i >= 0 {
			return policy.Rules[i].Description
		}
	}
	return ""
}

// ruleID names a finding's rule together with its policy.
func ruleID(f *finding.Finding) string {
	if f.Rule == "" || f.Rule == f.Policy {
		return f.Policy
	}
	return f.Policy + "/" + f.Rule
}
