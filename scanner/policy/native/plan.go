package native

import (
	"fmt"
	"slices"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func (p *auditPolicy) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{
		Policy: finding.Policy{Name: p.name, Kind: PolicyKind}, Revision: p.revision, Concerns: p.matcher.concerns, Lookups: p.matcher.Lookups(catalog),
	}
	reads := p.matcher.Reads()
	if len(p.helpers) > 0 {
		reads.Field("metadata", "namespace")
	}
	lookupReads := &fields.Set{}
	for _, h := range p.helpers {
		lookupReads.Add(h.lookupReads())
	}
	var items, patches []*celeval.Expression
	for _, r := range p.rules {
		if p.requiresCluster && !catalog.HoldsAll {
			r.State = finding.NotAuditable
			r.Reason = "it checks for something missing, which needs a live cluster"
		}
		if r.condition != nil {
			reads.Add(r.condition.reads)
		}
		plan.Rules = append(plan.Rules, r.Rule)
		items = append(items, r.items)
		patches = append(patches, r.patch)
	}
	// Without a rule that can run, the plan keeps no target, so none is worked out.
	if !p.requiresCluster || catalog.HoldsAll {
		plan.Targets = policy.Targets(catalog, p.matcher.versionsIn(catalog), func(t *snapshot.Type, version string) policy.Target {
			target := p.target(t, version, reads, items, patches)
			target.LookupFields.Add(lookupReads)
			return target
		})
	}
	if p.checks.ReadsNamespace() || p.checks.Uses(celeval.AtRest{Unknown: true}, slices.Concat(items, patches)...).Roots["namespaceObject"] != nil {
		plan.Lookups = append(plan.Lookups, policy.NamespaceLookup(catalog)...)
	}
	plan.Warnings = p.unknownKinds(catalog)
	p.addLookups(&plan, catalog)
	plan.Settle(catalog.HasRequests)
	return plan
}

func (p *auditPolicy) target(t *snapshot.Type, version string, matching *fields.Set, items, patches []*celeval.Expression) policy.Target {
	target := p.checks.Target(t, version, matching)
	at := celeval.AtRest{Kind: t.Kind, Operation: "CREATE"}
	// A replica may borrow another's message. Its items must be its own, as a finding has those of all.
	ofItems := p.checks.Uses(at, items...)
	target.VerdictFields.Add(ofItems.ObjectReads())
	target.LookupFields.Add(ofItems.LookupReads())
	target.MessageFields.Add(p.checks.Uses(at, patches...).ObjectReads())
	if t.IsCustomWorkload() { // Any field can make its template unreadable, so its verdicts are not shared.
		verdicts, _ := p.checks.Usage(t.Kind)
		path, _ := t.PodPath()
		target.MayRead = target.VerdictFields
		target.MayRead.Field(path...).Add(verdicts.Roots[customTemplate], ofItems.Roots[customTemplate])
		target.VerdictFields = nil
	}
	return target
}

func (p *auditPolicy) addLookups(plan *policy.Plan, catalog *snapshot.Catalog) {
	for _, h := range p.helpers {
		plan.Lookups = append(plan.Lookups, h.lookups(catalog)...)
	}
	judgesOnlyNamespaces := !slices.ContainsFunc(plan.Targets, func(t policy.Target) bool { return !t.Type.IsNamespace() })
	for _, call := range p.lookups {
		if t := catalog.Resource(call.resource); t != nil {
			if call.namespace.OwnName && judgesOnlyNamespaces {
				call.namespace.OwnNamespace = true
			}
			plan.Lookups = append(plan.Lookups, call.namespace.Lookup(t, t.Versions[0]))
		} else if scheme.Scheme.IsGroupRegistered(call.resource.Group) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("it looks up %q, which is not a resource here; write the plural and its group, as in deployments.apps", call.resource))
		}
	}
}

// unknownKinds warns of a kind that only a built-in group could have, and does not, or that is
// another's plural or short name.
func (p *auditPolicy) unknownKinds(catalog *snapshot.Catalog) []string {
	var warnings []string
	for _, entry := range p.matcher.types.Entries {
		isBuiltin := !entry.HasGroup("example.com") && slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool {
			return entry.HasGroup(t.Group) && scheme.Scheme.IsGroupRegistered(t.Group)
		})
		for _, kind := range entry.Kinds {
			mistaken := isBuiltin || slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool { return entry.HasGroup(t.Group) && t.AnswersTo(kind) })
			if mistaken && kind != "*" && !slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool { return t.Kind == kind && entry.HasGroup(t.Group) }) {
				warnings = append(warnings, fmt.Sprintf("it matches the kind %q, which its apiGroups do not have", kind))
			}
		}
	}
	return warnings
}
