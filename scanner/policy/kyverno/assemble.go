package kyverno

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// ExceptionKind has one name in both of Kyverno's API groups.
const ExceptionKind = "PolicyException"

// CompileExceptions compiles a bundle's trusted PolicyExceptions, for either group. The assembly
// lists them, and accounts for those that are ignored or invalid.
func CompileExceptions[E interface{ Described() finding.Exception }](bundle policy.Bundle, compile func(*document.Document) (E, error)) ([]E, policy.Assembly) {
	var exceptions []E
	var assembly policy.Assembly
	for _, d := range bundle.Of(ExceptionKind) {
		if !bundle.Trusts(d) {
			assembly.Ignored++
			continue
		}
		e, err := compile(d)
		if err != nil {
			assembly.Faults = append(assembly.Faults, policy.Fault{Document: d, Err: err})
			continue
		}
		assembly.Listed = append(assembly.Listed, finding.ExceptionUse{Exception: e.Described(), Source: policy.SourceOf(d)})
		exceptions = append(exceptions, e)
	}
	return exceptions, assembly
}

// NewUnit starts the unit of a policy. Its first document is the one to compile: a namespaced
// policy whose file gives no namespace lies in the default one.
func NewUnit(d *document.Document, namespaced bool) policy.Unit {
	if namespaced && d.Namespace == "" {
		d = new(*d)
		d.Namespace = metav1.NamespaceDefault
	}
	return policy.Unit{Kind: d.Kind, Name: policy.NameOf(d), Documents: []*document.Document{d}, Tenant: namespaced && d.File == ""}
}
