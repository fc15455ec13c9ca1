package admission

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// validating is a ValidatingAdmissionPolicy. Its failurePolicy plays no part: an error is a finding.
type validating struct{ *bound }

func (l *Language) compileValidating(s sources) (policy.Policy, error) {
	var given admissionv1.ValidatingAdmissionPolicy
	if err := policy.Decode(s.policy, &given); err != nil {
		return nil, err
	}
	spec := given.Spec
	if len(spec.Validations) == 0 && len(spec.AuditAnnotations) == 0 {
		return nil, document.Fieldf("spec", "it needs validations or auditAnnotations")
	}
	if err := validateFailurePolicy(spec.FailurePolicy); err != nil {
		return nil, err
	}
	b, err := compileBound(s, l.validating, common{
		annotations: given.Annotations, constraints: spec.MatchConstraints, paramKind: spec.ParamKind,
		Spec: celeval.Spec{Variables: spec.Variables, MatchConditions: spec.MatchConditions, Validations: spec.Validations},
	})
	for i, annotation := range spec.AuditAnnotations {
		if err == nil {
			err = b.checks.AddAnnotation(fmt.Sprintf("spec.auditAnnotations[%d].valueExpression", i), annotation)
		}
	}
	return policy.Bounded(&validating{b}), err
}

func validateFailurePolicy(p *admissionv1.FailurePolicyType) error {
	if p != nil && *p != admissionv1.Fail && *p != admissionv1.Ignore {
		return document.Fieldf("spec.failurePolicy", "%q is neither Fail nor Ignore", *p)
	}
	return nil
}

func (v *validating) Plan(catalog *snapshot.Catalog) policy.Plan {
	var rules []finding.Rule
	for _, validation := range v.checks.Validations {
		rules = append(rules, validation.Describe(v.rule))
	}
	return v.plan(catalog, rules, v.checks.Target)
}

func (v *validating) Judge(in *policy.Input) policy.Verdict {
	return v.each(in, in.Content(), v.checks.Judge)
}
