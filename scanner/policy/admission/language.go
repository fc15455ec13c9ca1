// Package admission audits stored objects against Kubernetes' own ValidatingAdmissionPolicies and
// MutatingAdmissionPolicies.
package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const (
	validatingKind = "ValidatingAdmissionPolicy"
	mutatingKind   = "MutatingAdmissionPolicy"
)

// Language reads both kinds of policy, in any version, and their bindings.
type Language struct {
	validating, mutating func() (*celeval.Dialect, error)
}

// New makes the language.
func New() *Language {
	return &Language{
		validating: celeval.Lazy(func() celeval.Additions { return celeval.Additions{ExactTypes: true} }),
		mutating:   celeval.Lazy(func() celeval.Additions { return celeval.Additions{ExactTypes: true, Patches: true} }),
	}
}

// Kinds lists the policies and their bindings.
func (*Language) Kinds() []policy.Kind {
	kind := func(kind, resource string) policy.Kind {
		return policy.Kind{GroupKind: schema.GroupKind{Group: admissionv1.GroupName, Kind: kind}, Resource: resource}
	}
	return []policy.Kind{
		kind(validatingKind, "validatingadmissionpolicies"), kind(validatingKind+"Binding", "validatingadmissionpolicybindings"),
		kind(mutatingKind, "mutatingadmissionpolicies"), kind(mutatingKind+"Binding", "mutatingadmissionpolicybindings"),
	}
}

// sources is the documents that one policy is made of.
type sources struct {
	policy           *document.Document
	bindings, params []*document.Document
}

// Assemble pairs each policy with its bindings, and with parameters that were given as files.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	var assembly policy.Assembly
	for kind, compile := range map[string]func(sources) (policy.Policy, error){validatingKind: l.compileValidating, mutatingKind: l.compileMutating} {
		bindings := map[string][]*document.Document{}
		for _, d := range bundle.Of(kind + "Binding") {
			var binding struct {
				Spec struct {
					PolicyName string `json:"policyName"`
				} `json:"spec"`
			}
			_ = d.Decode(&binding) // One that names no policy is reported below.
			bindings[binding.Spec.PolicyName] = append(bindings[binding.Spec.PolicyName], d)
		}
		for _, d := range bundle.Of(kind) {
			unit, params := unitOf(sources{policy: d, bindings: bindings[d.Name]}, bundle.Others, compile)
			assembly.Units = append(assembly.Units, unit)
			assembly.Used = append(assembly.Used, params...)
			delete(bindings, d.Name)
		}
		for name, orphans := range bindings {
			for _, d := range orphans {
				if d.File != "" {
					assembly.Faults = append(assembly.Faults, policy.Fault{Document: d, Err: document.Fieldf("spec.policyName", "%s %q: %w", kind, name, policy.ErrIncomplete)})
				}
			}
		}
	}
	return assembly
}

func unitOf(s sources, others []*document.Document, compile func(sources) (policy.Policy, error)) (policy.Unit, []*document.Document) {
	var head struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			ParamKind admissionv1.ParamKind `json:"paramKind"`
		} `json:"spec"`
	}
	_ = s.policy.Decode(&head) // Compiling reports what is wrong with it.
	paramKind := schema.FromAPIVersionAndKind(head.Spec.ParamKind.APIVersion, head.Spec.ParamKind.Kind)
	s.params = slices.DeleteFunc(slices.Clone(others), func(d *document.Document) bool { return d.GroupKind() != paramKind.GroupKind() })
	if s.policy.File != "" { // A draft stands alone: it does not take over the installed policy's bindings.
		s.bindings = slices.DeleteFunc(s.bindings, func(d *document.Document) bool { return d.File == "" })
	} else if len(s.bindings) == 0 {
		return policy.Listing(s.policy, finding.NotAuditable, "it has no binding, so the API server does not apply it"), s.params
	}
	for _, owner := range head.Metadata.OwnerReferences {
		if s.policy.File == "" && (owner.Kind == "ConstraintTemplate" || owner.Kind == "ValidatingPolicy") {
			return policy.Listing(s.policy, finding.NotAuditable, "it is generated from the "+owner.Kind+" "+owner.Name+", which is audited in its place"), s.params
		}
	}
	return policy.Unit{
		Kind: s.policy.Kind, Name: s.policy.Name, Documents: slices.Concat([]*document.Document{s.policy}, s.bindings, s.params),
		Compile: func() (policy.Policy, error) { return compile(s) },
	}, s.params
}
