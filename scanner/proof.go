package scanner

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// proof decides what a scan can say of an earlier finding that it did not report.
type proof struct {
	options *Options
	plan    *plan
	// unread is set where part of the source was lost, and might have held any object.
	unread bool
	owners *owners
	groups map[objectKey]*group
	idle   map[objectKey]bool
}

func (p *proof) absent(key finding.Key) finding.CloseReason {
	reason := p.reason(key)
	if p.unread || p.plan.set.Unread && reason.Prunes() {
		return finding.Unproved
	}
	return reason
}

func (p *proof) reason(key finding.Key) finding.CloseReason {
	entry := p.plan.byName[[2]string{key.PolicyKind, key.Policy}]
	switch {
	case entry == nil:
		return finding.PolicyRemoved
	case entry.State == finding.Invalid:
		return finding.Unproved
	}
	rule := key.Rule
	if _, found := entry.rules[rule]; !found {
		rule, _, _ = strings.Cut(rule, ":") // What follows tells a rule's instances apart.
	}
	i, exists := entry.rules[rule]
	object := objectKey{key.Group, key.Kind, key.Namespace, key.Name}
	switch {
	case entry.State != finding.Evaluated || slices.Contains(entry.Dormant, rule) || exists && entry.Rules[i].State != finding.Evaluated:
		return finding.OutOfScope
	case !exists && rule != policy.WholePolicy:
		return finding.PolicyRemoved
	case p.hidden(entry, object):
		return finding.Unproved
	case !p.inScope(object):
		return finding.OutOfScope
	}
	if reason, judged := p.byVerdicts(entry, rule, key.Rule != rule, p.groups[object]); judged {
		return reason
	}
	return p.byExistence(entry, object)
}

func (p *proof) inScope(object objectKey) bool {
	scope := object.namespace
	if object.group == "" && object.kind == "Namespace" {
		scope = object.name
	}
	return len(p.options.Namespaces) == 0 || slices.Contains(p.options.Namespaces, scope)
}

// hidden reports whether the object, or anything that could roll up into it, was not seen.
func (p *proof) hidden(entry *planned, object objectKey) bool {
	if _, failed := p.plan.catalog.FailedGroups[object.group]; failed {
		return true
	}
	broken := func(kind schema.GroupKind) bool {
		return slices.ContainsFunc(p.owners.tables[kind], func(table scopedTable) bool {
			return table.Err != nil && (table.namespace == "" || object.namespace == "" || table.namespace == object.namespace)
		})
	}
	below := dependents(object.groupKind())
	return entry.targets(object.groupKind()) && broken(object.groupKind()) ||
		slices.ContainsFunc(below, entry.targets) && slices.ContainsFunc(below, broken)
}

// byVerdicts reports false where the policy gave no verdict on anything in the group.
func (p *proof) byVerdicts(entry *planned, rule string, isInstance bool, g *group) (finding.CloseReason, bool) {
	reason := finding.Unproved
	if g == nil {
		return reason, false
	}
	for _, r := range g.members {
		j := r.judgementOf(entry.member.Policy, 0)
		switch {
		case j == nil:
		case j.Gap != nil || j.Breaks(policy.WholePolicy) || isInstance && erred(j, rule):
			return finding.Unproved, true
		case j.Judged(rule):
			reason = finding.Fixed
		case reason == finding.Unproved:
			reason = finding.OutOfScope
		}
	}
	return reason, reason != finding.Unproved
}

func erred(j *judgement, rule string) bool {
	return slices.ContainsFunc(j.Violations, func(v policy.Violation) bool { return v.Rule == rule && v.Result == finding.Error })
}

// byExistence tells a deleted object from one that the policy no longer reaches.
func (p *proof) byExistence(entry *planned, object objectKey) finding.CloseReason {
	table := p.owners.table(object)
	switch {
	case p.groups[object] != nil || p.idle[object]:
		return finding.OutOfScope
	case p.plan.catalog.Kind(object.group, object.kind) == nil:
		return finding.Deleted
	case table != nil && table.Err == nil && table.Get(object.namespace, object.name) != nil:
		return finding.OutOfScope
	case table != nil && table.Err == nil || !p.plan.catalog.HoldsReferenced:
		return finding.Deleted
	case slices.ContainsFunc(dependents(object.groupKind()), entry.targets):
		return finding.Deleted // The owner is not read, and all that was judged for it is gone.
	}
	return finding.OutOfScope
}
