package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// bound is what both kinds of policy share: constraints, bindings, parameters and conditions.
type bound struct {
	kind, name  string
	rule        finding.Rule // what the annotations and bindings say of every rule
	constraints *match.Resources
	bindings    []binding
	params      *paramSource // nil where the policy takes none
	checks      *celeval.Checks
}

type binding struct {
	*match.Resources
	severity finding.Severity
	ref      *paramRef
}

// common is the part of the two specs that bound compiles.
type common struct {
	annotations map[string]string
	constraints *admissionv1.MatchResources
	paramKind   *admissionv1.ParamKind
	celeval.Spec
}

func compileBound(s sources, dialect func() (*celeval.Dialect, error), spec common) (*bound, error) {
	b := &bound{kind: s.policy.Kind, name: s.policy.Name}
	var err error
	b.rule, err = policy.Annotated(spec.annotations)
	if err != nil {
		return nil, err
	}
	if spec.constraints == nil || len(spec.constraints.ResourceRules) == 0 {
		return nil, document.Fieldf("spec.matchConstraints", "it needs at least one of resourceRules")
	}
	b.constraints, err = match.NewResources("spec.matchConstraints", spec.constraints)
	if err != nil {
		return nil, err
	}
	b.params, err = newParamSource(spec.paramKind, s.params)
	if err != nil {
		return nil, err
	}
	if err := b.compileBindings(s.bindings); err != nil {
		return nil, err
	}
	d, err := dialect()
	if err != nil {
		return nil, err
	}
	b.checks, err = d.NewProgram().CompileChecks("spec", "CREATE", spec.Spec)
	return b, err
}

func (b *bound) compileBindings(documents []*document.Document) error {
	annotated := b.rule.Severity
	var allActions []admissionv1.ValidationAction
	for _, d := range documents {
		compiled, actions, err := compileBinding(d)
		if err != nil {
			return policy.InDocument(d, err)
		}
		compiled.severity = cmp.Or(annotated, policy.SeverityOfActions(actions...))
		b.bindings = append(b.bindings, compiled)
		allActions = append(allActions, actions...)
	}
	b.rule.Severity = cmp.Or(annotated, policy.SeverityOfActions(allActions...))
	b.rule.Reason = b.constraints.Unauditable()
	if len(b.bindings) == 0 {
		b.bindings = []binding{{Resources: &match.Resources{}}}
	}
	if !slices.ContainsFunc(b.bindings, func(other binding) bool { return other.Unauditable() == "" }) {
		b.rule.Reason = cmp.Or(b.rule.Reason, "its binding "+b.bindings[0].Unauditable())
	}
	return nil
}

// compileBinding reads either kind of binding: a mutating one only lacks the actions.
func compileBinding(d *document.Document) (binding, []admissionv1.ValidationAction, error) {
	var given admissionv1.ValidatingAdmissionPolicyBinding
	if err := policy.Decode(d, &given); err != nil {
		return binding{}, nil, err
	}
	for _, action := range given.Spec.ValidationActions {
		if action != admissionv1.Deny && action != admissionv1.Warn && action != admissionv1.Audit {
			return binding{}, nil, document.Fieldf("spec.validationActions", "%q is none of Deny, Warn and Audit", action)
		}
	}
	resources, err := match.NewResources("spec.matchResources", given.Spec.MatchResources)
	if err != nil {
		return binding{}, nil, err
	}
	ref, err := newParamRef(given.Spec.ParamRef)
	return binding{Resources: resources, ref: ref}, given.Spec.ValidationActions, err
}

// plan lays the policy out, with target making each target from what matching reads.
func (b *bound) plan(catalog *snapshot.Catalog, rules []finding.Rule, target func(*snapshot.Type, string, *fields.Set) policy.Target) policy.Plan {
	rules = append(rules, b.constraints.LeftOut(b.rule)...)
	plan := policy.Plan{Policy: finding.Policy{Name: b.name, Kind: b.kind, Rules: rules}, Concerns: b.constraints.Concerns}
	criteria := slices.Clone(b.constraints.All)
	reads := &fields.Set{}
	for _, bound := range b.bindings {
		criteria = append(criteria, bound.All...)
		if b.params != nil && bound.ref != nil {
			plan.Lookups = append(plan.Lookups, b.params.lookups(catalog, bound.ref)...)
			if bound.ref.Namespace == "" {
				reads.Field("metadata", "namespace")
			}
		}
	}
	reads.Add(criteria.Reads())
	plan.Lookups = append(plan.Lookups, criteria.Lookups(catalog)...)
	if b.checks.ReadsNamespace() {
		plan.Lookups = append(plan.Lookups, policy.NamespaceLookup(catalog)...)
	}
	versionOf := func(t *snapshot.Type) string {
		if isExempt(t) || !slices.ContainsFunc(b.bindings, func(bound binding) bool { return bound.ReadVersion(t, catalog) != "" }) {
			return ""
		}
		return b.constraints.ReadVersion(t, catalog)
	}
	plan.Targets = policy.Targets(catalog, versionOf, func(t *snapshot.Type, version string) policy.Target { return target(t, version, reads) })
	plan.Settle(catalog.HasRequests)
	return plan
}

// isExempt reports whether the API server exempts a type from admission policies, so that no policy
// can prevent its own repair.
func isExempt(t *snapshot.Type) bool {
	return t.Group == admissionv1.GroupName && strings.Contains(t.Kind, "AdmissionPolicy")
}

// each merges the verdicts of every binding and parameter that applies to the object.
func (b *bound) each(in *policy.Input, content map[string]any, judge func(celeval.Bindings) policy.Verdict) policy.Verdict {
	if verdict, matched := b.constraints.Check(in); !matched {
		return verdict
	}
	bindings := celeval.Bindings{Input: in, Object: in.AsAdmitted(content), Version: b.constraints.Version(in), AuditOperation: "CREATE"}
	var merged policy.Verdict
	matched := false
	add := func(verdict policy.Verdict, severity finding.Severity) {
		merged.Overrun += verdict.Overrun
		if verdict.Miss != "" {
			merged.Miss = cmp.Or(merged.Miss, verdict.Miss)
			return
		}
		for _, violation := range verdict.Violations {
			violation.Severity = severity
			merged.Violations = append(merged.Violations, violation)
		}
		matched = true
		merged.Skipped = verdict.Skipped
	}
	for _, bound := range b.bindings {
		if verdict, ok := bound.Check(in); !ok {
			if verdict.Miss != "" {
				verdict.Miss = "the binding's " + verdict.Miss
			}
			add(verdict, bound.severity)
			continue
		}
		params, err := b.params.find(in, bound.ref)
		if err == nil {
			bindings.Object, err = inVersion(in, bindings.Object, bindings.Version)
		}
		if err != nil {
			add(policy.Failed(err), bound.severity)
			continue
		}
		for _, bindings.Params = range params {
			add(judge(bindings), bound.severity)
		}
	}
	merged.Miss = cmp.Or(merged.Miss, "the binding's parameter does not exist")
	if matched {
		merged.Miss = ""
	}
	return merged
}

// inVersion converts an object from a file to the version that a policy matched it in. A cluster's
// objects are read in that version to begin with.
func inVersion(in *policy.Input, content map[string]any, version string) (map[string]any, error) {
	t := in.Object.Type
	if version == in.Object.Version {
		return content, nil
	}
	if !t.SameInAllVersions {
		return nil, in.Unknown(t.GroupResource.String()+" in "+in.Object.Version,
			"a policy is written for version "+version+", and only an API server can convert to that; scan the cluster, or write the objects in "+version)
	}
	content = maps.Clone(content)
	content["apiVersion"] = t.WithVersion(version).GroupVersion().String()
	return content, nil
}
