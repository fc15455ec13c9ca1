package scanner

import (
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
)

// unjudged reports whether a gap kept a policy from an owner, or from something that rolls up into it.
func (p *proof) unjudged(described finding.Policy, resource finding.Resource) bool {
	entry := p.plan.entryOf(described.Kind, described.Name)
	key := keyOfResource(resource)
	if p.unread || entry.State == finding.Invalid || entry.State == finding.NotEvaluated || p.hidden(entry, key) {
		return true
	}
	g := p.groups[key]
	return g != nil && slices.ContainsFunc(g.members, func(r *row) bool {
		j := r.judgementOf(entry.member.Policy, 0)
		return j != nil && j.Gap != nil
	})
}
