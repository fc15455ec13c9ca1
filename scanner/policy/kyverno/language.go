// Package kyverno runs Kyverno's ValidatingPolicies as its background scan would.
package kyverno

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const (
	group          = "policies.kyverno.io"
	clusterKind    = "ValidatingPolicy"
	namespacedKind = "NamespacedValidatingPolicy"
)

// Language reads ValidatingPolicies and their exceptions, and lists the other policies of their group.
type Language struct {
	cluster, namespaced func() (*celeval.Dialect, error)
}

// New makes the language.
func New() *Language {
	return &Language{
		cluster:    celeval.Lazy(func() celeval.Additions { return additions(false) }),
		namespaced: celeval.Lazy(func() celeval.Additions { return additions(true) }),
	}
}

// Kinds includes those that are only listed as unsupported.
func (*Language) Kinds() []policy.Kind {
	var kinds []policy.Kind
	add := func(kind string, namespaced bool) {
		resource := strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)
		kinds = append(kinds, policy.Kind{GroupKind: schema.GroupKind{Group: group, Kind: kind}, Resource: resource, Namespaced: namespaced, Exception: kind == ExceptionKind})
	}
	for _, kind := range []string{clusterKind, "MutatingPolicy", "GeneratingPolicy", "DeletingPolicy", "ImageValidatingPolicy"} {
		add(kind, false)
		add("Namespaced"+kind, true)
	}
	add(ExceptionKind, true)
	return kinds
}

// Assemble gives each ValidatingPolicy the exceptions that name it and are in force.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	exceptions, assembly := CompileExceptions(bundle, l.compileException)
	exceptions = slices.DeleteFunc(exceptions, func(e *exception) bool { return e.ExpiredAt(bundle.Now) })
	for _, d := range bundle.Documents {
		switch d.Kind {
		case ExceptionKind:
		case clusterKind, namespacedKind:
			assembly.Units = append(assembly.Units, l.unit(d, exceptions))
		default:
			assembly.Units = append(assembly.Units, policy.Listing(d, finding.Unsupported, "assay runs only those of Kyverno's policies that validate objects"))
		}
	}
	return assembly
}

func (l *Language) unit(d *document.Document, all []*exception) policy.Unit {
	unit := NewUnit(d, d.Kind == namespacedKind)
	exceptions := slices.DeleteFunc(slices.Clone(all), func(e *exception) bool { return !slices.Contains(e.policies, policyRef{d.Name, d.Kind}) })
	for _, e := range exceptions {
		unit.Documents = append(unit.Documents, e.document)
	}
	unit.Compile = func() (policy.Policy, error) { return l.compile(unit.Documents[0], exceptions) }
	return unit
}
