package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

// doubtGaps is how many of a cluster's gaps a Doubt names.
const doubtGaps = 3

// Basis is what an answer about the history rests on. Commands, pages and the API all take their
// doubts from it.
type Basis struct {
	// Clusters are those that the question covers, retired ones too. What it asks about and their
	// scans did not check is among their gaps, since finding nothing there proves nothing.
	Clusters []store.Cluster

	inUse []report.Cluster
	// policies is nil if they were not needed.
	policies []store.Policy
}

// BasisOf finds out how far the scans cover what a filter asks about.
func BasisOf(ctx context.Context, reader store.Reader, f store.Filter) (b Basis, err error) {
	if b.Clusters, err = reader.Clusters(ctx, f); err != nil {
		return b, err
	}
	if slices.ContainsFunc(b.Clusters, showsScope) {
		if b.policies, err = reader.Policies(ctx, f); err != nil {
			return b, err
		}
	}
	applied := map[string][]*store.Policy{}
	for i := range b.policies {
		if p := &b.policies[i]; wasApplied(p) {
			applied[p.Cluster] = append(applied[p.Cluster], p)
		}
	}
	for i := range b.Clusters {
		c := &b.Clusters[i]
		var namespaces []string
		if showsScope(*c) {
			if gaps := uncovered(f, applied[c.Name]); len(gaps) > 0 {
				c.Status, c.Gaps, c.GapCount = finding.Partial, append(gaps, c.Gaps...), c.GapCount+len(gaps)
			}
			if len(f.Namespaces) == 0 {
				namespaces = scopeOf(applied[c.Name])
			}
		}
		if !c.Retired() {
			covered := coverageOf(*c)
			covered.Namespaces = namespaces
			b.inUse = append(b.inUse, covered)
		}
	}
	return b, nil
}

// showsScope is false for a reader with a team limit, who is told only of some policies.
func showsScope(c store.Cluster) bool { return c.Status != "" && !c.Retired() && !c.Limited }

func coverageOf(c store.Cluster) report.Cluster {
	covered := report.Cluster{Name: c.Name, ScannedAt: c.ScannedAt, Status: c.Status, Stale: c.Stale, Narrowed: !c.NarrowedAt.IsZero(), Gaps: c.Gaps}
	if !c.FailedAt.IsZero() {
		covered.ScannedAt, covered.Status, covered.Error = c.FailedAt, finding.Failed, c.Error
	}
	return covered
}

// uncovered lists what a filter asks about and none of a cluster's applied policies checked.
func uncovered(f store.Filter, applied []*store.Policy) (gaps []finding.Gap) {
	check := func(subject, prefix, reason string, test func(*store.Policy) bool) {
		checking := slices.DeleteFunc(slices.Clone(applied), func(p *store.Policy) bool { return !test(p) })
		if len(checking) == 0 {
			gaps = append(gaps, finding.Gap{Subject: subject, Reason: reason})
		}
		scope := scopeOf(checking)
		for _, namespace := range f.Namespaces {
			switch subject := fmt.Sprintf("%snamespace %q", prefix, namespace); {
			case len(scope) > 0 && !slices.Contains(scope, namespace):
				gaps = append(gaps, finding.Gap{Subject: subject, Reason: "the scans were limited to other namespaces"})
			case len(checking) > 0 && !slices.ContainsFunc(checking, func(p *store.Policy) bool { return !slices.Contains(p.PassedOver, namespace) }):
				gaps = append(gaps, finding.Gap{Subject: subject, Reason: "no rule applied to its objects"})
			}
		}
	}
	for _, name := range f.Policies {
		subject := fmt.Sprintf("policy %q", name)
		check(subject, subject+" in ", "no policy of this name was evaluated here", func(p *store.Policy) bool { return p.Name == name })
	}
	for _, name := range f.Rules {
		subject := fmt.Sprintf("rule %q", name)
		check(subject, subject+" in ", "no rule of this name was evaluated here", func(p *store.Policy) bool { return appliedRule(p, name) })
	}
	if len(f.Policies)+len(f.Rules) == 0 {
		check("policies", "", "none was evaluated here, so nothing was checked", func(*store.Policy) bool { return true })
	}
	return gaps
}

func wasApplied(p *store.Policy) bool {
	return p.State == finding.Evaluated && (len(p.Rules) == 0 || slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool { return judged(p, rule) }))
}

// appliedRule takes a finding's rule, which may be written "rule:instance".
func appliedRule(p *store.Policy, name string) bool {
	stem, _, _ := strings.Cut(name, ":")
	return name == policy.WholePolicy ||
		slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool { return (rule.Name == name || rule.Name == stem) && judged(p, rule) })
}

// judged is false for a rule that passed over every object of its policy, as Pod Security's do
// where namespaces' labels choose a lower level.
func judged(p *store.Policy, rule finding.Rule) bool {
	return rule.State == finding.Evaluated && (rule.Judged > 0 || p.Matched == 0)
}

// scopeOf lists the only namespaces in which any of the policies was applied, and is empty for all.
func scopeOf(policies []*store.Policy) (namespaces []string) {
	for _, p := range policies {
		if len(p.Namespaces) == 0 {
			return nil
		}
		namespaces = append(namespaces, p.Namespaces...)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// Report has the status, gaps and limits of an answer, and no findings.
func (b Basis) Report() *report.Report { return report.FromHistory(report.History{Clusters: b.inUse}) }

// Doubt says in a line why an answer may lack findings of a cluster.
type Doubt struct{ Cluster, Standing, Text string }

// Doubts has an entry for each cluster in use that has gaps.
func (b Basis) Doubts() (doubts []Doubt) {
	for _, c := range b.Clusters {
		gaps := coverageOf(c).Unchecked()
		if c.Retired() || len(gaps) == 0 {
			continue
		}
		var parts []string
		for _, gap := range gaps[:min(len(gaps), doubtGaps)] {
			parts = append(parts, report.Gap{Gap: gap}.String())
		}
		if len(gaps) > doubtGaps {
			parts = append(parts, "and "+report.Count(len(gaps)-doubtGaps, "more gap"))
		}
		doubts = append(doubts, Doubt{c.Name, standing(c), strings.Join(parts, "; ")})
	}
	return doubts
}
