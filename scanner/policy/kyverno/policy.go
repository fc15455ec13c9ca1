package kyverno

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// ruleName is the one rule of a policy. Kyverno stops at the first validation that fails, so with a
// rule for each, whatever came after a new failure would look fixed.
const ruleName = "validations"

type policyDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		celeval.Spec      `json:",inline"`
		MatchConstraints  *admissionv1.MatchResources `json:"matchConstraints"`
		ValidationActions []string                    `json:"validationActions"`
		Evaluation        struct {
			Mode       string `json:"mode"`
			Background struct {
				Enabled *bool `json:"enabled"`
			} `json:"background"`
			Admission any `json:"admission"`
		} `json:"evaluation"`
		Autogen struct {
			PodControllers struct {
				Controllers []string `json:"controllers"`
			} `json:"podControllers"`
			ValidatingAdmissionPolicy any `json:"validatingAdmissionPolicy"`
		} `json:"autogen"`
		// These matter only at admission.
		FailurePolicy        any `json:"failurePolicy"`
		AuditAnnotations     any `json:"auditAnnotations"`
		WebhookConfiguration any `json:"webhookConfiguration"`
	} `json:"spec"`
	Status any `json:"status"`
}

type validatingPolicy struct {
	kind, name string
	// namespace is set for a namespaced policy, which sees nothing outside it.
	namespace string
	rule      finding.Rule
	// variants are the policy as written, and then its copies for controllers.
	variants   []variant
	exceptions []*exception
}

type variant struct {
	*match.Resources
	checks *celeval.Checks
}

func (l *Language) compile(d *document.Document, exceptions []*exception) (policy.Policy, error) {
	var given policyDocument
	if err := policy.Decode(d, &given); err != nil {
		return nil, err
	}
	spec := given.Spec
	switch enabled := spec.Evaluation.Background.Enabled; {
	case enabled != nil && !*enabled && d.File == "":
		return policy.Listing(d, finding.NotAuditable, "its evaluation.background.enabled is false; give it with -p to run it all the same").Compile()
	case spec.Evaluation.Mode != "" && spec.Evaluation.Mode != "Kubernetes":
		return policy.Listing(d, finding.NotAuditable, "its evaluation.mode is "+spec.Evaluation.Mode+", so it is not for Kubernetes objects").Compile()
	case spec.MatchConstraints == nil || len(spec.MatchConstraints.ResourceRules) == 0:
		return nil, document.Fieldf("spec.matchConstraints", "it needs at least one of resourceRules")
	}
	p := &validatingPolicy{kind: d.Kind, name: policy.NameOf(d), namespace: d.Namespace, exceptions: exceptions}
	var err error
	p.rule, err = policy.Annotated(given.Metadata.Annotations)
	if err != nil {
		return nil, err
	}
	if len(spec.ValidationActions) == 0 {
		spec.ValidationActions = []string{"Deny"}
	}
	p.rule.Name = ruleName
	p.rule.Severity = cmp.Or(p.rule.Severity, policy.SeverityOfActions(spec.ValidationActions...))
	if category := given.Metadata.Annotations["policies.kyverno.io/category"]; category != "" {
		p.rule.Controls = append(p.rule.Controls, "category:"+category)
	}
	dialect := l.cluster
	if d.Kind == namespacedKind {
		dialect = l.namespaced
	}
	for _, g := range append([]generated{{spec.MatchConstraints, spec.Spec}}, autogen(spec.MatchConstraints, spec.Autogen.PodControllers.Controllers, spec.Spec)...) {
		if err := p.addVariant(dialect, g); err != nil {
			return nil, err
		}
	}
	return policy.Bounded(p), nil
}

func (p *validatingPolicy) addVariant(dialect func() (*celeval.Dialect, error), g generated) error {
	d, err := dialect()
	if err != nil {
		return err
	}
	var v variant
	constraints := *g.constraints
	constraints.MatchPolicy = new(admissionv1.Exact) // Kyverno knows no equivalent versions.
	v.Resources, err = match.NewResources("spec.matchConstraints", &constraints)
	if err != nil {
		return err
	}
	if p.namespace != "" {
		v.All = slices.Insert(v.All, 0, match.ByType("the policy's namespace", func(t *snapshot.Type) bool { return t.Namespaced }),
			match.ByNamespace("the policy's namespace", func(name string) bool { return name == p.namespace }))
	}
	v.checks, err = d.NewProgram().CompileChecks("spec", "CREATE", g.spec)
	p.variants = append(p.variants, v)
	return err
}

func (p *validatingPolicy) Plan(catalog *snapshot.Catalog) policy.Plan {
	written := p.variants[0]
	plan := policy.Plan{Policy: finding.Policy{Name: p.name, Kind: p.kind}, Namespace: p.namespace, Concerns: p.concerns, Lookups: written.Lookups(catalog)}
	rule := p.rule
	rule.Reason = written.Unauditable()
	leftOut := written.checks.LeftOut(rule)
	if len(leftOut) == len(written.checks.Validations) {
		rule.Reason = cmp.Or(rule.Reason, "it has no validations")
		if len(leftOut) > 0 {
			rule.Reason = leftOut[0].Reason
		}
		leftOut = nil
	}
	leftOut = append(leftOut, written.LeftOut(rule)...)
	needs := needsOf(written.checks, p.namespace)
	if needs.outside != "" {
		rule.State = finding.NotAuditable
		rule.Reason = needs.outside
		leftOut = nil
	}
	plan.Rules = append([]finding.Rule{rule}, leftOut...)
	plan.Lookups = append(plan.Lookups, needs.lookups(catalog)...)
	for _, e := range p.exceptions {
		plan.Lookups = append(plan.Lookups, needsOf(e.checks, "").lookups(catalog)...)
	}
	versionOf := func(t *snapshot.Type) string { return p.readVersion(t, catalog) }
	plan.Targets = policy.Targets(catalog, versionOf, func(t *snapshot.Type, version string) policy.Target { return p.target(t, version, catalog) })
	plan.Settle(catalog.HasRequests)
	return plan
}

func (p *validatingPolicy) concerns(group string) bool {
	return slices.ContainsFunc(p.variants, func(v variant) bool { return v.Concerns(group) })
}

// readVersion is empty for a type that the policy does not judge.
func (p *validatingPolicy) readVersion(t *snapshot.Type, catalog *snapshot.Catalog) (version string) {
	if p.namespace != "" && !t.Namespaced {
		return ""
	}
	for _, v := range p.variants {
		version = cmp.Or(v.ReadVersion(t, catalog), version)
	}
	return version
}

// target reads all that the variants for a type and the exceptions read.
func (p *validatingPolicy) target(t *snapshot.Type, version string, catalog *snapshot.Catalog) policy.Target {
	target := policy.Target{Type: t, Version: version, VerdictFields: &fields.Set{}, MessageFields: &fields.Set{}, LookupFields: &fields.Set{}}
	for _, v := range p.variants {
		if v.ReadVersion(t, catalog) != "" {
			own := v.checks.Target(t, version, v.Reads())
			target.VerdictFields.Add(own.VerdictFields)
			target.MessageFields.Add(own.MessageFields)
			target.LookupFields.Add(own.LookupFields)
		}
	}
	for _, e := range p.exceptions {
		own := e.checks.Target(t, "", nil)
		target.VerdictFields.Add(own.VerdictFields)
		target.LookupFields.Add(own.LookupFields)
	}
	return target
}

func (p *validatingPolicy) Judge(in *policy.Input) policy.Verdict {
	v := &p.variants[max(0, slices.IndexFunc(p.variants, func(v variant) bool { return v.Version(in) != "" }))]
	if verdict, matched := v.Check(in); !matched {
		return verdict
	}
	verdict := v.judge(bindingsFor(in, p.namespace, nil, nil))
	if len(verdict.Violations) > 0 {
		verdict.Violations[0].Exception = p.excepting(v, in)
	}
	return verdict
}

// excepting returns the exception under which Kyverno would let a violation pass, if any.
func (p *validatingPolicy) excepting(v *variant, in *policy.Input) *finding.Exception {
	var images, values []string
	var soonest *exception
	for _, e := range p.exceptions {
		switch {
		case !e.matches(bindingsFor(in, "", nil, nil)):
			continue
		case len(e.images)+len(e.values) == 0:
			return &e.Exception
		case soonest == nil || !e.Expires.IsZero() && (soonest.Expires.IsZero() || e.Expires.Before(soonest.Expires)):
			soonest = e
		}
		images = append(images, e.images...)
		values = append(values, e.values...)
	}
	if soonest == nil || len(v.judge(bindingsFor(in, p.namespace, images, values)).Violations) > 0 {
		return nil
	}
	return &soonest.Exception
}

// judge stops at the first validation that does not hold. Unlike in Kubernetes, conditions see the Namespace.
func (v *variant) judge(bindings celeval.Bindings) policy.Verdict {
	if v.checks.Unmatchable != "" && bindings.Input.Object.Request() == nil {
		return policy.Miss(v.checks.Unmatchable)
	}
	return v.checks.Evaluate(bindings, func(run *celeval.Run) policy.Verdict {
		miss, err := run.Matches(v.checks.Conditions)
		if err != nil {
			return policy.Failed(err)
		}
		if miss != "" {
			return policy.Miss(miss)
		}
		validations := v.checks.Validations
		each := v.checks.Validate(run.Input, celeval.First, func(i int) *policy.Violation { return run.Check(validations[i]) })
		if len(each.Skipped) == len(validations) {
			return policy.Verdict{Skipped: []string{ruleName}}
		}
		for i := range each.Violations {
			each.Violations[i].Rule = ruleName
		}
		return policy.Verdict{Violations: each.Violations}
	})
}
