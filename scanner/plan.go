package scanner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// plan is a policy set laid out over a catalog: who judges what, and what has to be read.
type plan struct {
	set      *policy.Set
	catalog  *snapshot.Catalog
	policies []*planned
	byName   map[[2]string]*planned // by kind and name
	batches  []*batch
	needs    []snapshot.Need
	// exceptions are those of the set that are for the cluster with this name.
	exceptions  []policy.Exception
	clusterName string
	// exceptionReads is what the exceptions read of a reported object.
	exceptionReads *fields.Set
	// relayedExceptions files exceptions under each name that no policy of assay's own has.
	relayedExceptions map[string][]policy.Exception
	// rollsUp is set where findings can belong to owners.
	rollsUp  bool
	warnings []string
}

// planned is one policy in a plan.
type planned struct {
	policy.Plan
	member     policy.Member
	index      int
	rules      map[string]int // the index in Rules of each name, and of each former one
	exceptions []policy.Exception
}

// batch is one resource and the policies that judge it.
type batch struct {
	typ      *snapshot.Type
	resource schema.GroupVersionResource
	slots    []slot
	// reads is all that any of the policies reads.
	reads *fields.Set
	// common is all that decides the verdicts of the policies that do not tell replicas apart.
	common *keyReads
	needs  []snapshot.Need
}

// slot is one policy's place in a batch, and in each of the batch's rows.
type slot struct {
	*planned
	target policy.Target
	// keyed are the reads that decide a verdict, and worded those that also give its messages.
	keyed, worded *keyReads
	common        bool
	// sameForReplicas is also set for a policy that needs nothing of what stored replicas lack.
	sameForReplicas bool
}

func newPlan(set *policy.Set, catalog *snapshot.Catalog, clusterName string, options *Options) *plan {
	p := &plan{set: set, catalog: catalog, clusterName: clusterName, byName: map[[2]string]*planned{}, exceptionReads: &fields.Set{}}
	p.policies = parallel.Map(set.Policies, func(member policy.Member) *planned { return newPlanned(member, catalog, options) })
	slices.SortStableFunc(p.policies, func(a, b *planned) int { return comparePolicies(a.Policy, b.Policy) })
	p.listWarnings(options)
	p.assignExceptions()
	batches := map[schema.GroupVersionResource]*batch{}
	for i, entry := range p.policies {
		entry.index = i
		p.byName[[2]string{entry.Kind, entry.Name}] = entry
		for _, target := range entry.Targets {
			resource := target.Type.WithVersion(catalog.VersionToRead(target.Type, target.Version))
			if batches[resource] == nil {
				batches[resource] = &batch{typ: target.Type, resource: resource, reads: &fields.Set{}}
				p.batches = append(p.batches, batches[resource])
			}
			batches[resource].add(entry, target, options.NoReuse)
			batches[resource].addNeeds(entry.inScope(target.Type, resource.Version, options))
		}
	}
	p.listNeeds(options)
	return p
}

func newPlanned(member policy.Member, catalog *snapshot.Catalog, options *Options) *planned {
	entry := &planned{Plan: planOf(member, catalog), member: member, rules: map[string]int{}}
	if slices.ContainsFunc(options.SkipPolicies, entry.answersTo) {
		entry.Plan = policy.Plan{Policy: finding.Policy{Kind: entry.Kind, Name: entry.Name, State: finding.Skipped, Reason: "it is left out with --skip-policy"}}
	}
	entry.Source = member.Source
	for i, rule := range entry.Rules {
		if rule.FormerName != "" {
			entry.rules[rule.FormerName] = i
		}
	}
	for i, rule := range entry.Rules {
		entry.rules[rule.Name] = i
	}
	return entry
}

func (p *planned) answersTo(name string) bool { return finding.NamesPolicy(name, p.Kind, p.Name) }

// planOf turns a policy that panics into an invalid one.
func planOf(member policy.Member, catalog *snapshot.Catalog) (plan policy.Plan) {
	defer func() {
		if cause := recover(); cause != nil {
			plan.Policy = finding.Policy{Kind: member.Kind, Name: member.Name, State: finding.Invalid, Reason: fmt.Sprint("planning it crashed: ", cause)}
		}
	}()
	return member.Plan(catalog)
}

func (b *batch) add(entry *planned, target policy.Target, noReuse bool) {
	s := slot{planned: entry, target: target}
	if target.VerdictFields != nil && b.typ.IsNamespace() { // Namespace criteria judge a Namespace by itself.
		target.VerdictFields = new(fields.Set).Add(target.VerdictFields)
		target.VerdictFields.Field("metadata", "name")
		target.VerdictFields.Field("metadata", "labels").Whole()
	}
	b.reads.Add(target.VerdictFields, target.MessageFields)
	if noReuse {
		b.reads.Whole()
	} else if target.VerdictFields != nil {
		s.keyed = newKeyReads(target.VerdictFields)
		s.common = !snapshot.TellsReplicasApart(target.VerdictFields)
		if s.common {
			b.common = newKeyReads(cmp.Or(b.common, &keyReads{Set: &fields.Set{}}).Add(target.VerdictFields))
		}
		if worded := new(fields.Set).Add(target.VerdictFields, target.MessageFields); worded.String() != target.VerdictFields.String() {
			s.worded = newKeyReads(worded)
		}
	}
	s.sameForReplicas = s.common || !noReuse && target.VerdictFields == nil && target.MayRead != nil && target.MayRead.Empty()
	b.slots = append(b.slots, s)
}

// inScope gives the needs that cover a type within the scanned namespaces. A scan of some
// namespaces covers those Namespaces themselves, and no other cluster-scoped object.
func inScope(t *snapshot.Type, version string, options *Options) []snapshot.Need {
	if len(options.Namespaces) == 0 {
		return []snapshot.Need{t.Need(version, "")}
	}
	var needs []snapshot.Need
	for _, namespace := range options.Namespaces {
		if t.Namespaced || t.IsNamespace() {
			needs = append(needs, t.Need(version, namespace))
		}
	}
	return needs
}

// inScope gives the needs that cover a type for one policy.
func (p *planned) inScope(t *snapshot.Type, version string, options *Options) []snapshot.Need {
	switch {
	case p.Namespace == "":
		return inScope(t, version, options)
	case len(options.Namespaces) > 0 && !slices.Contains(options.Namespaces, p.Namespace):
		return nil
	}
	return inScope(t, version, &Options{Namespaces: []string{p.Namespace}})
}

// addNeeds keeps the needs sorted by namespace, and without overlap.
func (b *batch) addNeeds(needs []snapshot.Need) {
	all := slices.Concat(b.needs, needs)
	slices.SortFunc(all, func(a, b snapshot.Need) int { return cmp.Compare(a.Namespace, b.Namespace) })
	b.needs = slices.Compact(all)
	if len(b.needs) > 0 && b.needs[0].Namespace == "" {
		b.needs = b.needs[:1]
	}
}

// ownerScope is where owners have to be read: everywhere in the scan, unless only policies of single
// namespaces judge what is usually owned.
func (p *plan) ownerScope(options *Options) (scope *Options, needed bool) {
	scope = &Options{}
	for _, b := range p.batches {
		for _, need := range b.needs {
			if b.typ.IsUsuallyOwned() && need.Namespace == "" {
				return options, true
			} else if b.typ.IsUsuallyOwned() {
				scope.Namespaces = append(scope.Namespaces, need.Namespace)
			}
		}
	}
	return scope, len(scope.Namespaces) > 0
}

func (p *plan) listNeeds(options *Options) {
	var needs []snapshot.Need
	for _, entry := range p.policies {
		for _, lookup := range entry.Lookups {
			needs = append(needs, p.needsOf(entry, lookup, options)...)
		}
	}
	// Owners and teams are read where they can be, and are no gap where they cannot.
	takesReports := slices.ContainsFunc(p.relays(), func(entry *planned) bool { return !entry.Relay.Idle })
	p.rollsUp = !options.NoRollup && (takesReports || slices.ContainsFunc(p.batches, func(b *batch) bool { return b.typ.IsWorkload() }))
	ownerScope, hasOwned := p.ownerScope(options)
	for _, t := range p.catalog.Types {
		if t.IsNamespace() && (takesReports || len(p.batches) > 0) {
			needs = append(needs, inScope(t, t.Versions[0], options)...)
		}
		if slices.ContainsFunc(options.StoreResources, t.AnswersTo) {
			needs = append(needs, inScope(t, t.Versions[0], options)...)
		}
		if p.rollsUp && hasOwned && t.IsWorkload() && len(snapshot.Dependents(t.GroupKind())) > 0 {
			needs = append(needs, inScope(t, t.Versions[0], ownerScope)...)
		}
	}
	for _, b := range p.batches {
		b.askForLess(needs, options)
		needs = append(needs, b.needs...)
	}
	// Pods go first, as they take longest.
	slices.SortStableFunc(needs, func(a, b snapshot.Need) int { return cmp.Compare(readOrder(a), readOrder(b)) })
	for _, need := range needs {
		// An account for the scanned namespaces may be unable to read the others, so those are read by themselves too.
		everywhere := snapshot.Need{GroupVersionResource: need.GroupVersionResource, Summarizer: need.Summarizer}
		covered := need != everywhere && !slices.Contains(options.Namespaces, need.Namespace) && slices.Contains(needs, everywhere)
		if !covered && !slices.Contains(p.needs, need) {
			p.needs = append(p.needs, need)
		}
	}
}

// needsOf gives the needs that cover one of a policy's lookups.
func (p *plan) needsOf(entry *planned, lookup policy.Lookup, options *Options) []snapshot.Need {
	lookup.Version = p.catalog.VersionToRead(lookup.Type, lookup.Version)
	if !lookup.Local || !lookup.Type.Namespaced && !lookup.Type.IsNamespace() {
		return []snapshot.Need{lookup.Need(lookup.Namespace)}
	}
	needs := entry.inScope(lookup.Type, lookup.Version, options)
	for i := range needs {
		needs[i].Summarizer = lookup.Summarizer
	}
	return needs
}

// askForLess has only metadata read, where that does for the batch's policies and their exceptions,
// and the objects are not needed whole anyway. A tenant's policy gets whole objects in its own namespace.
func (b *batch) askForLess(others []snapshot.Need, options *Options) {
	if b.typ.IsWorkload() || b.typ.IsNamespace() {
		return
	}
	whole := &batch{}
	for _, s := range b.slots {
		if s.needsWhole() {
			whole.addNeeds(s.inScope(b.typ, b.resource.Version, options))
		}
	}
	isWhole := func(need snapshot.Need) bool {
		return slices.Contains(others, need) || slices.Contains(whole.needs, need)
	}
	if isWhole(snapshot.Need{GroupVersionResource: b.resource}) {
		return
	}
	needs := whole.needs
	for _, need := range b.needs {
		need.MetadataOnly = !isWhole(need)
		if !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	slices.SortFunc(needs, func(a, b snapshot.Need) int { return cmp.Compare(a.Namespace, b.Namespace) })
	b.needs = needs
}

func (s slot) needsWhole() bool {
	return !s.target.MetadataOnly || slices.ContainsFunc(s.exceptions, func(exception policy.Exception) bool {
		reads := exception.Reads()
		return reads.ReadsFrom(fields.Place{Except: []string{"apiVersion", "kind", "metadata"}}) ||
			reads.Reaches("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	})
}

// gaps are the policy set's, and one for each invalid policy that is not a tenant's own affair.
func (p *plan) gaps() []finding.Gap {
	gaps := slices.Clone(p.set.Gaps)
	for _, entry := range p.policies {
		if entry.State == finding.Invalid && !entry.member.Tenant {
			gaps = append(gaps, finding.Gap{Subject: entry.Kind + " " + entry.Name, Reason: entry.Reason})
		}
	}
	return gaps
}

func (p *plan) listWarnings(options *Options) {
	for _, entry := range p.policies {
		warnings := entry.Warnings
		if entry.Source == finding.FromCluster { // In a file, the loader has refused these.
			warnings = slices.Concat(warnings, policy.UnknownFields(entry.Plan))
		}
		for _, warning := range warnings {
			p.warnings = append(p.warnings, entry.Source+": "+entry.Kind+" "+entry.Name+": "+warning)
		}
	}
	for _, name := range options.StoreResources {
		if !slices.ContainsFunc(p.catalog.Types, func(t *snapshot.Type) bool { return t.AnswersTo(name) }) {
			p.warnings = append(p.warnings, fmt.Sprintf("--store-resource: no resource %q is served; write it like widgets.example.com", name))
		}
	}
	for _, name := range options.SkipPolicies {
		// Only reports tell which policies of the form SOURCE:POLICY there are.
		if !strings.Contains(name, ":") && !slices.ContainsFunc(p.policies, func(entry *planned) bool { return entry.answersTo(name) }) {
			p.warnings = append(p.warnings, fmt.Sprintf("--skip-policy: there is no policy %q; 'assay policy list' shows them", name))
		}
	}
}

func readOrder(need snapshot.Need) int {
	if need.GroupResource().String() == "pods" {
		return 0
	}
	return 1
}

// rule describes a rule, or the policy as a whole for an error that hit all of them.
func (p *planned) rule(name string) finding.Rule {
	if i, found := p.rules[name]; found {
		return p.Rules[i]
	}
	whole := finding.Rule{Name: name, Severity: finding.Info, Remediation: "Fix the policy or the object, so that the policy can be evaluated."}
	for _, rule := range p.Rules {
		if rule.Severity.AtLeast(whole.Severity) {
			whole.Severity = rule.Severity
		}
	}
	return whole
}

func (p *planned) targets(kind schema.GroupKind) bool {
	return slices.ContainsFunc(p.Targets, func(t policy.Target) bool { return t.Type.GroupKind() == kind })
}
