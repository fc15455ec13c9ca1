package scanner

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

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
	if entry.Source == finding.FromCluster { // In a file, the loader has refused unknown fields.
		entry.noteUnknownFields()
	}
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

// noteUnknownFields warns of fields that the policy reads and its kinds lack. They also change its
// revision: a rule that is edited to read a misspelt field passes every object, and has fixed none.
func (p *planned) noteUnknownFields() {
	unknown := policy.UnknownFields(p.Plan)
	p.Warnings = slices.Concat(p.Warnings, unknown)
	p.Revision += int(crc32.ChecksumIEEE([]byte(strings.Join(unknown, "\n")))) // Without any, this adds zero.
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
		for _, warning := range entry.Warnings {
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
