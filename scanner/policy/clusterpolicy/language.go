// Package clusterpolicy runs the validate rules of Kyverno's ClusterPolicies and Policies as its
// background scan would.
package clusterpolicy

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/kyverno"
)

const (
	clusterKind    = "ClusterPolicy"
	namespacedKind = "Policy"
)

// Language reads the policies and exceptions of the group kyverno.io.
type Language struct {
	dialect   func() (*celeval.Dialect, error)
	functions func() jmes.Functions
}

// New makes the language.
func New() *Language {
	return &Language{
		dialect:   celeval.Lazy(func() celeval.Additions { return celeval.Additions{Options: kyverno.LenientOrValue()} }),
		functions: sync.OnceValue(functions),
	}
}

// Kinds includes those that are only listed as unsupported.
func (*Language) Kinds() []policy.Kind {
	kind := func(name string) schema.GroupKind { return schema.GroupKind{Group: "kyverno.io", Kind: name} }
	return []policy.Kind{
		{GroupKind: kind(clusterKind), Resource: "clusterpolicies"},
		{GroupKind: kind(namespacedKind), Resource: "policies", Namespaced: true},
		{GroupKind: kind(kyverno.ExceptionKind), Resource: "policyexceptions", Namespaced: true, Exception: true},
		{GroupKind: kind("ClusterCleanupPolicy"), Resource: "clustercleanuppolicies"},
		{GroupKind: kind("CleanupPolicy"), Resource: "cleanuppolicies", Namespaced: true},
	}
}

// Assemble gives each policy the exceptions that name it.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	exceptions, assembly := kyverno.CompileExceptions(bundle, l.compileException)
	for _, d := range bundle.Documents {
		switch d.Kind {
		case kyverno.ExceptionKind:
		case clusterKind, namespacedKind:
			assembly.Units = append(assembly.Units, l.unit(d, exceptions))
		default:
			assembly.Units = append(assembly.Units, policy.Listing(d, finding.Unsupported, "it deletes objects, and assay only reads them"))
		}
	}
	return assembly
}

func (l *Language) unit(d *document.Document, all []*exception) policy.Unit {
	unit := kyverno.NewUnit(d, d.Kind == namespacedKind)
	exceptions := slices.DeleteFunc(slices.Clone(all), func(e *exception) bool { return e.ruleNames[unit.Name] == nil })
	for _, e := range exceptions {
		unit.Documents = append(unit.Documents, e.document)
	}
	unit.Compile = func() (policy.Policy, error) { return l.compile(unit.Documents[0], exceptions) }
	return unit
}
