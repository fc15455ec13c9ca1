package scanner

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// seriesPatience is how long a series counts as existing while it has no member. Nothing stands for
// it between two of its pods, so only time can tell a pause from its end.
const seriesPatience = 7 * 24 * time.Hour

// proof decides what a scan can say of an earlier finding that it did not report.
type proof struct {
	options *Options
	plan    *plan
	now     time.Time
	// unread is set where part of the source was lost, and might have held any object.
	unread bool
	owners *owners
	groups map[objectKey]*group
	idle   map[objectKey]bool
	// relayed has what each relay concluded.
	relayed map[*planned]*policy.Relayed
	// claimed has the namespaces in which workloads roll up into each owner, which is keyed without one.
	claimed func() map[objectKey][]string
}

func (s *scan) proof() *proof {
	p := &proof{options: s.options, plan: s.plan, now: s.world.Now, unread: len(s.snap.Gaps) > 0, owners: s.owners, groups: s.groups, idle: s.idle}
	p.relayed = map[*planned]*policy.Relayed{}
	for _, entry := range s.plan.relays() {
		p.relayed[entry] = s.relayedBy(entry)
	}
	p.claimed = sync.OnceValue(func() map[objectKey][]string {
		claimed := map[objectKey][]string{}
		topOf := p.owners.walk()
		p.owners.eachWorkload(func(object *snapshot.Object) {
			key := topOf(object).key
			namespace := key.namespace
			key.namespace = ""
			if !slices.Contains(claimed[key], namespace) {
				claimed[key] = append(claimed[key], namespace)
			}
		})
		return claimed
	})
	return p
}

func (p *proof) of(open finding.Open) finding.CloseReason {
	reason := p.reason(open)
	// A policy, binding or rule that seems to be gone may lie in the source that was not read.
	if p.unread || p.plan.set.Unread && (reason == finding.PolicyRemoved || reason == finding.OutOfScope) {
		return finding.Unproved
	}
	return reason
}

func (p *proof) reason(open finding.Open) finding.CloseReason {
	entry := p.plan.entryOf(open.PolicyKind, open.Policy)
	switch {
	case entry == nil:
		return finding.PolicyRemoved
	case entry.Relay != nil:
		return p.ofRelayed(entry, open)
	case entry.State == finding.Invalid || entry.State == finding.NotEvaluated:
		return finding.Unproved
	}
	i, exists := entry.rules[open.Rule]
	if exists {
		open.Rule = entry.Rules[i].Name // It may be on record under its former name.
	}
	object := objectKey{open.Group, open.Kind, open.Namespace, open.Name}
	_, variant := finding.SplitVariant(open.Instance)
	open.Key = open.WithoutVariant()
	switch {
	case entry.State != finding.Evaluated || slices.Contains(entry.Dormant, open.Rule) || exists && entry.Rules[i].State != finding.Evaluated:
		return finding.OutOfScope
	case !exists && open.Rule != policy.WholePolicy:
		return finding.PolicyRemoved
	case p.hidden(entry, object):
		return finding.Unproved
	case p.groups[object] != nil && p.groups[object].variant() != variant:
		return finding.OutOfScope // Another overlay's object says nothing of this one's.
	case len(p.options.Namespaces) > 0 && !slices.Contains(p.options.Namespaces, object.scope()) && p.groups[object] == nil:
		return finding.OutOfScope
	}
	reason, judged := p.byVerdicts(entry, open, p.groups[object])
	switch {
	case !judged:
		return p.byExistence(entry, open, object)
	case open.NeedsSecrets && !p.readSecrets():
		return finding.Unproved
	case len(open.Claimants) > 0 && reason == finding.Fixed && p.hasMoved(open, object):
		return finding.OutOfScope // The members that pass are not those that failed.
	case reason == finding.Fixed && open.Revision != entry.Revision:
		return finding.OutOfScope // It may be the policy that changed, and not the object.
	}
	return reason
}

func (p *proof) readSecrets() bool {
	table := p.owners.table(objectKey{kind: "Secret"})
	return table != nil && table.Err == nil
}

// hidden reports whether the object, or anything that could roll up into it, was not seen.
func (p *proof) hidden(entry *planned, object objectKey) bool {
	if _, failed := p.plan.catalog.FailedGroups[object.group]; failed {
		return true
	}
	broken := func(kind schema.GroupKind) bool {
		return slices.ContainsFunc(p.owners.tables[kind], func(table scopedTable) bool {
			return table.Err != nil && (table.need.Namespace == "" || object.namespace == "" || table.need.Namespace == object.namespace)
		})
	}
	below := snapshot.Dependents(object.groupKind())
	return entry.targets(object.groupKind()) && broken(object.groupKind()) ||
		slices.ContainsFunc(below, entry.targets) && slices.ContainsFunc(below, broken)
}

// byVerdicts reports false where no verdict in the group bears on the finding.
func (p *proof) byVerdicts(entry *planned, open finding.Open, g *group) (finding.CloseReason, bool) {
	reason := finding.Unproved
	if g == nil {
		return reason, false
	}
	for _, r := range g.members {
		j := r.judgementOf(entry.member.Policy, 0)
		switch {
		case j == nil:
		case j.Gap != nil || j.Breaks(policy.WholePolicy) || open.Instance != "" && erred(j, open.Rule):
			return finding.Unproved, true
		case !canShowFixed(entry, open, g, r.object):
		case j.Judged(open.Rule):
			reason = finding.Fixed
		case reason == finding.Unproved:
			reason = finding.OutOfScope
		}
	}
	return reason, reason != finding.Unproved
}

// canShowFixed reports whether a member's pass would say anything about a finding. A template's says
// nothing of a fault that only its pods had, and nor does a pod that is older than the fault.
func canShowFixed(entry *planned, open finding.Open, g *group, member *snapshot.Object) bool {
	if keyOf(member) == g.key {
		return !awaitsPod(entry, open)
	}
	if awaitsPod(entry, open) && !member.Type.IsPod() && entry.targets(schema.GroupKind{Kind: "Pod"}) {
		return false
	}
	if awaitsPod(entry, open) && member.Created < open.NewestPod {
		return false
	}
	return !member.Idle || member.Created == 0 || member.Created >= open.OpenedAt.Unix()
}

// awaitsPod reports whether only what the owner makes can show a finding fixed.
func awaitsPod(entry *planned, open finding.Open) bool {
	kind := schema.GroupKind{Group: open.Group, Kind: open.Kind}
	return open.Cause == finding.InPods && (slices.ContainsFunc(snapshot.Dependents(kind), entry.targets) || open.Kind == "Pod" && entry.targets(kind))
}

func erred(j *judgement, rule string) bool {
	return slices.ContainsFunc(j.Violations, func(v policy.Violation) bool { return v.Rule == rule && v.Result == finding.Error })
}

// byExistence tells an object that is gone from one that waits for a pod, and from one that the
// policy no longer reaches.
func (p *proof) byExistence(entry *planned, open finding.Open, object objectKey) finding.CloseReason {
	remains := finding.OutOfScope
	if awaitsPod(entry, open) {
		remains = finding.AwaitingPod
	}
	t, table := p.plan.catalog.Kind(object.group, object.kind), p.owners.table(object)
	current := table != nil && table.Err == nil
	switch {
	case p.groups[object] != nil || p.idle[object]:
		return remains
	case p.hasMoved(open, object):
		return finding.OutOfScope
	case current && p.owners.find(object) != nil:
		return remains
	case open.Series:
		return p.ofIdleSeries(open)
	case !slices.ContainsFunc(snapshot.Dependents(object.groupKind()), entry.targets):
		if t == nil || current || !p.plan.catalog.HoldsReferenced {
			return finding.Deleted
		}
		return finding.OutOfScope
	}
	// The owner is gone, or cannot be read. Either way it lasts while a workload rolls up into it.
	claims := p.claimed()[objectKey{group: object.group, kind: object.kind, name: object.name}]
	switch {
	case slices.Contains(claims, object.namespace):
		return remains
	case len(claims) > 0 && t != nil && !t.Namespaced:
		return finding.OutOfScope // It has moved into its pods' namespace, or out of it.
	case t != nil && table == nil && p.plan.catalog.HoldsReferenced:
		return finding.Unproved // Nothing told this scan to look for the owner.
	}
	return finding.Deleted
}

// hasMoved reports whether the object, or a workload that claimed it as its owner, now has its
// findings reported under another name.
func (p *proof) hasMoved(open finding.Open, object objectKey) bool {
	keys := []objectKey{object}
	for _, claimant := range open.Claimants {
		keys = append(keys, keyOfResource(claimant))
	}
	return slices.ContainsFunc(keys, func(key objectKey) bool {
		existing := p.owners.find(key)
		return existing != nil && p.owners.top(existing).key != object
	})
}

func (p *proof) ofIdleSeries(open finding.Open) finding.CloseReason {
	namespaces := p.owners.table(namespaceKey(open.Namespace))
	namespaceIsGone := open.Namespace != "" && namespaces != nil && namespaces.Err == nil && namespaces.Get("", open.Namespace) == nil
	if namespaceIsGone || !p.plan.catalog.HoldsAll || !open.IdleSince.IsZero() && p.now.Sub(open.IdleSince) > seriesPatience {
		return finding.Deleted
	}
	return finding.AwaitingPod
}

// predecessors lists the objects that a finding may have been reported on before, so that it keeps
// its age when a pod gains, loses or changes its owner.
func (p *proof) predecessors(f *finding.Finding) (keys []finding.Key) {
	key := f.Key()
	own := keyOfResource(f.Resource)
	g := p.groups[own]
	if key != key.WithoutVariant() {
		return []finding.Key{key.WithoutVariant()}
	}
	if g == nil {
		return nil
	}
	others := map[objectKey]bool{}
	for _, member := range g.objects() {
		others[keyOf(member)] = true
		if member.Controller != nil {
			referenced := p.owners.referenced(member)
			others[referenced] = true
			referenced.namespace = member.Namespace
			others[referenced] = true
		}
	}
	for _, head := range g.heads {
		if head != nil {
			others[keyOf(head)] = true
		}
	}
	delete(others, own)
	for other := range others {
		keys = append(keys, key.On(other.resource(other.group+"/")))
	}
	return keys
}
