package clusterpolicy

import (
	"slices"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

type clusterPolicy struct {
	kind, name string
	// namespace is set for a Policy, which sees nothing outside it.
	namespace string
	functions jmes.Functions
	// rules are the validate rules as written, and then their copies for controllers.
	rules    []*rule
	notRun   []finding.Rule
	applyOne bool
}

// obstacle is why a rule has no verdict on a stored object. The zero value is none.
type obstacle struct {
	reason string
	// always is set where an AdmissionReview is not enough either.
	always bool
}

// or prefers an obstacle that always holds, and else the first.
func (o obstacle) or(other obstacle) obstacle {
	if o.reason == "" || other.always && !o.always {
		return other
	}
	return o
}

// assess works out whether the rule can be judged at rest.
func (r *rule) assess() {
	a := newAnalysis(nil)
	a.walk(r)
	r.computesQueries = a.mayReadAnything()
	found := r.matcher.obstacle
	if r.preconditions.neverAtRest() || r.check != nil && r.check.neverAtRest() {
		found = found.or(obstacle{reason: "its conditions hold only for other operations than CREATE, and an existing object is judged as a CREATE"})
	}
	found = found.or(a.obstacle).or(a.requestObstacle())
	switch {
	case r.cel != nil:
		found = found.or(r.cel.obstacle())
	case r.check == nil && r.podSecurity == nil:
		found = obstacle{"it verifies the signatures of manifests, which needs their keys", true}
	}
	r.Reason = found.reason
	if found.always {
		r.State = finding.NotAuditable
	}
}

// canJudge reports whether the rule has a verdict on a stored object, or else on one with a request.
func (r *rule) canJudge(withRequest bool) bool {
	return r.State == finding.Evaluated && (r.Reason == "" || withRequest)
}

// isFor is false where the rule is a copy for other controllers.
func (r *rule) isFor(t *snapshot.Type) bool {
	return r.controllers == nil || slices.Contains(r.controllers, t.Kind)
}

func (p *clusterPolicy) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{Policy: finding.Policy{Name: p.name, Kind: p.kind}, Namespace: p.namespace}
	if len(p.rules) == 0 {
		plan.State = finding.Unsupported
		plan.Reason = p.notRun[0].Reason
		plan.Rules = p.notRun
		return plan
	}
	var running []*rule
	for _, r := range p.rules {
		if r.generatedName == "" {
			plan.Rules = append(plan.Rules, r.Rule)
			plan.Rules = append(plan.Rules, r.leftOut()...)
		}
		if r.canJudge(catalog.HasRequests) {
			running = append(running, r)
		}
	}
	plan.Concerns = func(group string) bool {
		return slices.ContainsFunc(running, func(r *rule) bool { return r.matcher.concerns(group) })
	}
	for _, t := range catalog.Types {
		if t.Namespaced || p.namespace == "" {
			p.planType(&plan, running, t, catalog)
		}
	}
	plan.Settle(catalog.HasRequests)
	plan.Rules = append(plan.Rules, p.notRun...)
	return plan
}

// planType adds a target for each version in which a rule matches the type, and what the rules look up.
func (p *clusterPolicy) planType(plan *policy.Plan, running []*rule, t *snapshot.Type, catalog *snapshot.Catalog) {
	var versions []string
	target := policy.Target{Type: t, VerdictFields: &fields.Set{}, MessageFields: &fields.Set{}, LookupFields: &fields.Set{}}
	var wildKeys []string
	if catalog.Withholds {
		target.MayRead = &fields.Set{}
		target.MayReadKey = func(key string) bool { return anyWildcard(wildKeys, key) }
	}
	for _, r := range running {
		own := r.matcher.readVersions(t, catalog)
		if len(own) == 0 || !r.isFor(t) {
			continue
		}
		versions = append(versions, own...)
		if catalog.Withholds {
			wildKeys = append(wildKeys, r.addNamedReads(target.MayRead, t)...)
		}
		for _, lookup := range r.addReads(&target, catalog, p.namespace) {
			if !slices.Contains(plan.Lookups, lookup) {
				plan.Lookups = append(plan.Lookups, lookup)
			}
		}
	}
	slices.Sort(versions)
	for _, version := range slices.Compact(versions) {
		target.Version = version
		plan.Targets = append(plan.Targets, target)
	}
}

// addReads adds what the rule and its exceptions read to a target, and returns what they look up.
func (r *rule) addReads(target *policy.Target, catalog *snapshot.Catalog, tenant string) []policy.Lookup {
	verdict, worded := newAnalysis(target.Type), newAnalysis(target.Type)
	worded.withMessages = true
	verdict.walkWithExceptions(r)
	worded.walkWithExceptions(r)
	if len(worded.addresses) > len(verdict.addresses) { // A message's lookup can end in a gap, which changes the verdict.
		verdict = worded
	}
	target.VerdictFields.Add(verdict.objectReads(), r.criteriaReads())
	target.MessageFields.Add(worded.objectReads())
	target.LookupFields.Add(verdict.lookupReads())
	lookups := r.matcher.Lookups(catalog)
	for _, e := range r.exceptions {
		lookups = append(lookups, e.criteria.Lookups(catalog)...)
	}
	for _, a := range worded.addresses {
		lookups = append(lookups, a.lookup(catalog, tenant)...)
	}
	switch {
	case r.podSecurity != nil:
		markPodSecurity(target.VerdictFields, target.Type).Whole()
	case r.cel != nil:
		lookups = append(lookups, r.cel.addReads(target, catalog, tenant)...)
	}
	return lookups
}

// criteriaReads is what the rule and its exceptions match by.
func (r *rule) criteriaReads() *fields.Set {
	reads := r.matcher.Reads()
	for _, e := range r.exceptions {
		reads.Add(e.criteria.Reads())
	}
	return reads
}

// addNamedReads adds what decides the rule's verdict, but returns the wildcards for keys apart. Most
// stored objects lack some annotation, which must not be a gap for a rule that reads only others.
func (r *rule) addNamedReads(reads *fields.Set, t *snapshot.Type) (wildKeys []string) {
	a := newAnalysis(t)
	a.keepsWildKeys = true
	a.walkWithExceptions(r)
	reads.Add(a.objectReads(), r.criteriaReads())
	switch {
	case r.podSecurity != nil:
		markPodSecurity(reads, t)
		return append(a.wildKeys, profileAnnotations()...)
	case r.cel != nil:
		reads.Add(r.cel.Target(t, "", nil).VerdictFields)
	}
	return a.wildKeys
}
