package gatekeeper

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

type templateDocument struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		CRD struct {
			Spec struct {
				Names struct {
					Kind string `json:"kind"`
				} `json:"names"`
				Validation struct {
					Schema json.RawMessage `json:"openAPIV3Schema"`
				} `json:"validation"`
			} `json:"spec"`
		} `json:"crd"`
		Targets []struct {
			Target string   `json:"target"`
			Rego   string   `json:"rego"`
			Libs   []string `json:"libs"`
			Code   []struct {
				Engine string `json:"engine"`
				Source source `json:"source"`
			} `json:"code"`
		} `json:"targets"`
	} `json:"spec"`
}

// source holds the fields of both engines.
type source struct {
	Variables   []admissionv1.Variable   `json:"variables"`
	Validations []admissionv1.Validation `json:"validations"`
	// Gatekeeper reads the singular, and silently ignores matchConditions.
	Conditions []admissionv1.MatchCondition `json:"matchCondition"`

	Rego    string   `json:"rego"`
	Libs    []string `json:"libs"`
	Version string   `json:"version"`
}

// template is a compiled ConstraintTemplate.
type template struct {
	engine
	annotations map[string]string
	// spec has the defaults of constraints' parameters, if there are any.
	spec *structuralschema.Structural
}

// engine is a template's code.
type engine interface {
	// plan fills in the lookups, and says why no stored object can be judged, if so. never is set
	// where an AdmissionReview cannot be either.
	plan(catalog *snapshot.Catalog) (lookups []policy.Lookup, unauditable string, never bool)
	// LeftOut lists the parts that have no verdict at rest, where others have.
	LeftOut(shared finding.Rule) []finding.Rule
	Target(t *snapshot.Type, version string, matching *fields.Set) policy.Target
	// with gives the copy for a constraint, whose parameters have their defaults. Only such a copy plans and judges.
	with(constraint map[string]any) (engine, error)
	judge(in *policy.Input) policy.Verdict
}

func (l *Language) compileTemplate(d *document.Document) (*template, error) {
	var given templateDocument
	if err := d.Decode(&given); err != nil {
		return nil, err
	}
	if len(given.Spec.Targets) != 1 || given.Spec.Targets[0].Target != "admission.k8s.gatekeeper.sh" {
		return nil, document.Fieldf("spec.targets", "it needs exactly one target, admission.k8s.gatekeeper.sh")
	}
	t := &template{annotations: given.Metadata.Annotations}
	// Old templates have loose schemas. Gatekeeper takes no defaults from what it cannot read either.
	var props apiextensionsv1.JSONSchemaProps
	if json.Unmarshal(given.Spec.CRD.Spec.Validation.Schema, &props) == nil {
		t.spec, _ = defaults.Structural(&apiextensionsv1.JSONSchemaProps{Properties: map[string]apiextensionsv1.JSONSchemaProps{"parameters": props}})
	}
	target := given.Spec.Targets[0]
	rego, regoPath := source{Rego: target.Rego, Libs: target.Libs}, "spec.targets[0]"
	var err error
	for i, code := range target.Code {
		path := fmt.Sprintf("spec.targets[0].code[%d].source", i)
		if code.Engine == "K8sNativeValidation" { // It wins wherever it stands.
			t.engine, err = l.compileCEL(path, code.Source)
			return t, err
		}
		if code.Engine == "Rego" && target.Rego == "" {
			rego = code.Source
			regoPath = path
		}
	}
	if rego.Rego == "" {
		return nil, document.Fieldf("spec.targets[0]", "it has no code for the engines K8sNativeValidation or Rego")
	}
	t.engine, err = compileRego(regoPath, rego, t.annotations["metadata.gatekeeper.sh/requires-sync-data"])
	return t, err
}

type celEngine struct {
	*celeval.Checks
	constraint map[string]any
}

func (l *Language) compileCEL(path string, code source) (engine, error) {
	if len(code.Validations) == 0 {
		return nil, document.Fieldf(path, "it has no validations")
	}
	dialect, err := l.dialect()
	if err != nil {
		return nil, err
	}
	program := dialect.NewProgram()
	if err := cmp.Or(program.Define("anyObject", "object == null ? oldObject : object"),
		program.Define("params", "params.?spec.?parameters.orValue(null)")); err != nil {
		return nil, err
	}
	// Gatekeeper's audit sends no operation.
	checks, err := program.CompileChecks(path, "", celeval.Spec{Variables: code.Variables, MatchConditions: code.Conditions, Validations: code.Validations})
	return celEngine{Checks: checks}, err
}

func (e celEngine) plan(catalog *snapshot.Catalog) (lookups []policy.Lookup, unauditable string, never bool) {
	if e.ReadsNamespace() {
		lookups = policy.NamespaceLookup(catalog)
	}
	if !slices.ContainsFunc(e.Validations, func(v *celeval.Validation) bool { return v.Unauditable == "" }) {
		unauditable = e.Validations[0].Unauditable
	}
	return lookups, unauditable, !slices.ContainsFunc(e.Validations, func(v *celeval.Validation) bool { return !v.Never })
}

func (e celEngine) with(constraint map[string]any) (engine, error) {
	return celEngine{e.Checks, constraint}, nil
}

func (e celEngine) judge(in *policy.Input) policy.Verdict {
	return e.Judge(celeval.Bindings{Input: in, Object: in.Content(), Params: e.constraint})
}
