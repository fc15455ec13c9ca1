package scanner

import (
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// attribute gives the team and the exception of a stored finding that waits for a pod or a report, in
// whole or for some of its items. No scan reports that part, yet labels and exceptions can change.
func (s *scan) attribute(stored *finding.Finding) (team string, exception *finding.Exception) {
	entry := s.plan.entryOf(stored.PolicyKind, stored.Policy)
	rule := entry.rule(stored.Rule)
	f := *stored
	f.Rule = rule.Name
	f.FormerRule = rule.FormerName
	f.Exception = nil

	g := &group{owner: owner{key: keyOfResource(f.Resource), apiVersion: f.Resource.APIVersion}}
	g.namespace = s.owners.find(namespaceKey(g.key.namespace))
	team = stored.Team
	if !f.Series {
		g.head = s.owners.find(g.key)
	}
	if g.head != nil {
		team = s.team(g)
	}
	matcher := &exceptionMatcher{scan: s, group: g}
	exceptions := s.plan.exceptionsOf(&f)
	matcher.choose(&f, exceptions, []*snapshot.Object{g.head})
	if f.Exception == nil && stored.Exception != nil {
		return team, s.unlessDisproved(stored.Exception, &f, exceptions, !f.Series && g.exceptionGap == nil)
	}
	return team, f.Exception
}

// unlessDisproved returns a finding's earlier exception as it is now, or nil where that is known
// not to cover it any more. A series has no labels of its own, so its match proves nothing.
func (s *scan) unlessDisproved(earlier *finding.Exception, f *finding.Finding, exceptions []policy.Exception, matched bool) *finding.Exception {
	isEarlier := func(e policy.Exception) bool { return e.Describe().Name == earlier.Name }
	if !slices.ContainsFunc(s.plan.set.Exceptions, isEarlier) {
		return earlier // It is another language's, unread or withdrawn, which the store can tell apart.
	}
	i := slices.IndexFunc(exceptions, isEarlier)
	if matched || i < 0 || !exceptions[i].NamesRule(f) || !exceptions[i].Accepts(f) {
		return nil
	}
	return earlier
}
