// Package native is assay's own language: AuditPolicy and AuditException.
package native

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

// The group and kinds of the language.
const (
	Group         = "kubeassay.io"
	PolicyKind    = "AuditPolicy"
	ExceptionKind = "AuditException"
	TestKind      = "AuditTest"
)

// Language reads AuditPolicies and AuditExceptions.
type Language struct {
	dialect func() (*celeval.Dialect, error)
}

// New makes the language.
func New() *Language { return &Language{dialect: celeval.Lazy(additions)} }

// Kinds lists the two kinds.
func (*Language) Kinds() []policy.Kind {
	return []policy.Kind{
		{GroupKind: schema.GroupKind{Group: Group, Kind: PolicyKind}, Resource: "auditpolicies"},
		{GroupKind: schema.GroupKind{Group: Group, Kind: ExceptionKind}, Resource: "auditexceptions", Exception: true, Universal: true},
	}
}

// Assemble makes a unit of each policy, and compiles the exceptions.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	var assembly policy.Assembly
	for _, d := range bundle.Of(PolicyKind) {
		assembly.Units = append(assembly.Units, policy.Unit{
			Kind: PolicyKind, Name: d.Name, Documents: []*document.Document{d}, Compile: func() (policy.Policy, error) { return l.compile(d) },
		})
	}
	for _, d := range bundle.Of(ExceptionKind) {
		if compiled, err := compileException(d); err != nil {
			assembly.Faults = append(assembly.Faults, policy.Fault{Document: d, Err: err})
		} else {
			assembly.Exceptions = append(assembly.Exceptions, compiled)
		}
	}
	return assembly
}

// DecodeSpec refuses unknown fields from a cluster too: a criterion that we ignored would widen
// the match.
func DecodeSpec[Spec any](d *document.Document) (Spec, error) {
	var object struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            Spec              `json:"spec"`
	}
	if d.Version != "v1alpha1" {
		return object.Spec, document.Fieldf("apiVersion", "it must be %s/v1alpha1", Group)
	}
	err := d.DecodeStrict(&object)
	return object.Spec, err
}
