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
	exceptionKind  = "PolicyException"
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
		kinds = append(kinds, policy.Kind{GroupKind: schema.GroupKind{Group: group, Kind: kind}, Resource: resource, Namespaced: namespaced, Exception: kind == exceptionKind})
	}
	for _, kind := range []string{clusterKind, "MutatingPolicy", "GeneratingPolicy", "DeletingPolicy", "ImageValidatingPolicy"} {
		add(kind, false)
		add("Namespaced"+kind, true)
	}
	add(exceptionKind, true)
	return kinds
}

// Assemble gives each ValidatingPolicy the exceptions that name it and are in force.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	var assembly policy.Assembly
	var exceptions []*exception
	for _, d := range bundle.Of(exceptionKind) {
		if !bundle.Trusts(d) {
			assembly.Ignored++
			continue
		}
		e, err := l.compileException(d)
		if err != nil {
			assembly.Faults = append(assembly.Faults, policy.Fault{Document: d, Err: err})
			continue
		}
		assembly.Listed = append(assembly.Listed, finding.ExceptionUse{Exception: e.Exception, Source: policy.SourceOf(d)})
		if !e.ExpiredAt(bundle.Now) {
			exceptions = append(exceptions, e)
		}
	}
	for _, d := range bundle.Documents {
		switch d.Kind {
		case exceptionKind:
		case clusterKind, namespacedKind:
			assembly.Units = append(assembly.Units, l.unit(d, exceptions))
		default:
			assembly.Units = append(assembly.Units, policy.Listing(d, finding.Unsupported, "assay runs only those of Kyverno's policies that validate objects"))
		}
	}
	return assembly
}

func (l *Language) unit(d *document.Document, all []*exception) policy.Unit {
	if d.Kind == namespacedKind && d.Namespace == "" {
		d = new(*d)
		d.Namespace = "default"
	}
	unit := policy.Unit{Kind: d.Kind, Name: policy.NameOf(d), Documents: []*document.Document{d}, Tenant: d.Kind == namespacedKind && d.File == ""}
	exceptions := slices.DeleteFunc(slices.Clone(all), func(e *exception) bool { return !slices.Contains(e.policies, policyRef{d.Name, d.Kind}) })
	for _, e := range exceptions {
		unit.Documents = append(unit.Documents, e.document)
	}
	unit.Compile = func() (policy.Policy, error) { return l.compile(d, exceptions) }
	return unit
}
