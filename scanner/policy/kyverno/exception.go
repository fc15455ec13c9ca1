package kyverno

import (
	"cmp"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

type policyRef struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// exception is a PolicyException. With images or values it only fills `exceptions` for the policy;
// without, it exempts what it matches.
type exception struct {
	finding.Exception
	document       *document.Document
	policies       []policyRef
	images, values []string
	checks         *celeval.Checks
}

// Described is the exception as reports show it.
func (e *exception) Described() finding.Exception { return e.Exception }

func (l *Language) compileException(d *document.Document) (*exception, error) {
	var given struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            struct {
			PolicyRefs      []policyRef                  `json:"policyRefs"`
			MatchConditions []admissionv1.MatchCondition `json:"matchConditions"`
			Images          []string                     `json:"images"`
			AllowedValues   []string                     `json:"allowedValues"`
			ExpiresAt       time.Time                    `json:"expiresAt"`
			Properties      map[string]string            `json:"properties"`
			ReportResult    string                       `json:"reportResult"`
			EvaluationMode  string                       `json:"evaluationMode"`
		} `json:"spec"`
	}
	if err := policy.Decode(d, &given); err != nil {
		return nil, err
	}
	spec := given.Spec
	if len(spec.PolicyRefs) == 0 {
		return nil, document.Fieldf("spec.policyRefs", "name at least one policy")
	}
	dialect, err := l.cluster()
	if err != nil {
		return nil, err
	}
	e := &exception{document: d, policies: spec.PolicyRefs, images: spec.Images, values: spec.AllowedValues, Exception: finding.Exception{
		Name: policy.NameOf(d), Reason: cmp.Or(spec.Properties["reason"], "Kyverno PolicyException"), Owner: spec.Properties["owner"], Expires: spec.ExpiresAt.UTC(),
	}}
	e.checks, err = dialect.NewProgram().CompileChecks("spec", "CREATE", celeval.Spec{MatchConditions: spec.MatchConditions})
	if err != nil {
		return nil, err
	}
	if outside := needsOf(e.checks, "").outside; outside != "" {
		return nil, fmt.Errorf("its match conditions cannot be evaluated: %s", outside)
	}
	return e, nil
}

// matches is false where a condition fails or needs a user: what is in doubt excepts nothing.
func (e *exception) matches(bindings celeval.Bindings) bool {
	if e.checks.Unmatchable != "" && bindings.Input.Object.Request() == nil {
		return false
	}
	verdict := e.checks.Evaluate(bindings, func(run *celeval.Run) policy.Verdict {
		miss, err := run.Matches(e.checks.Conditions)
		if err != nil {
			return policy.Failed(err)
		}
		return policy.Miss(miss)
	})
	return verdict.Miss == "" && len(verdict.Violations) == 0
}
