// Package report writes findings in the formats that people and their tools read. Every format
// also says what was not checked, so that nobody mistakes it for clean.
package report

import (
	"iter"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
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
	// preview is set where stored objects were judged just now.
	preview  *Preview
	coverage coverage.Coverage
	policies []finding.Policy
	// sharedNames has the names that policies of several kinds have.
	sharedNames map[string]bool
	entries     iter.Seq2[Entry, error]
}

// Entry is a finding and what the store or a baseline knows about it.
type Entry struct {
	*finding.Finding
	Cluster  string    `json:"cluster,omitempty"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
	// FirstOpenedAt is when its age began.
	FirstOpenedAt time.Time `json:"firstOpenedAt,omitzero"`
	// Baseline is empty unless the scan was compared with an earlier one.
	Baseline Novelty `json:"baseline,omitempty"`
	// Verdicts is set where a draft was compared with the current policies.
	Verdicts VerdictChange `json:"verdicts,omitzero"`
}

// History is a store's answer to "what is open?".
type History struct {
	// At is the moment at which the findings were open: now, unless the user named another.
	At       time.Time
	Coverage coverage.Coverage
	// Policies is optional, and gives rules their descriptions.
	Policies []finding.Policy
	// Findings is read once. In the order of finding.Compare, each rule's findings stay together.
	Findings iter.Seq2[Entry, error]
}

// FromScan reports on a scan. The baseline may be nil.
func FromScan(result *finding.Result, baseline *Baseline) *Report {
	return &Report{
		at:          result.FinishedAt,
		scan:        result,
		baseline:    baseline,
		coverage:    coverage.OfResult(result),
		policies:    result.Policies,
		sharedNames: sharedNames(result.Policies),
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
	return &Report{
		at: history.At, coverage: history.Coverage, policies: history.Policies, sharedNames: sharedNames(history.Policies), entries: history.Findings,
	}
}

// Coverage is what the report rests on.
func (r *Report) Coverage() coverage.Coverage { return r.coverage }

// clusters lists those that the report speaks of. A retired one has no findings to speak of.
func (r *Report) clusters() []coverage.Cluster {
	return slices.DeleteFunc(slices.Clone(r.coverage.Clusters), func(c coverage.Cluster) bool { return c.Health == coverage.Retired })
}

func (r *Report) isFleet() bool { return len(r.coverage.Clusters) > 1 }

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

// ruleID is plainRuleID, after the policy's kind where the report has two policies of that name.
func (r *Report) ruleID(f *finding.Finding) string {
	if r.sharedNames[f.Policy] {
		return finding.QualifiedName(f.PolicyKind, plainRuleID(f))
	}
	return plainRuleID(f)
}

func sharedNames(policies []finding.Policy) map[string]bool {
	shared, kinds := map[string]bool{}, map[string]string{}
	for _, p := range policies {
		if kind, seen := kinds[p.Name]; seen && kind != p.Kind {
			shared[p.Name] = true
		}
		kinds[p.Name] = p.Kind
	}
	return shared
}

// plainRuleID names a finding's rule together with its policy.
func plainRuleID(f *finding.Finding) string {
	if f.Rule == "" || f.Rule == f.Policy {
		return f.Policy
	}
	return f.Policy + "/" + f.RuleName()
}
