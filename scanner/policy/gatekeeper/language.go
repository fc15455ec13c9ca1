// Package gatekeeper runs Gatekeeper's constraints, in CEL and in Rego, as its audit would.
package gatekeeper

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const (
	templateKind    = "ConstraintTemplate"
	constraintGroup = "constraints.gatekeeper.sh"
	configGroup     = "config.gatekeeper.sh"
	expansionGroup  = "expansion.gatekeeper.sh"
)

// Language reads templates, constraints, ExpansionTemplates and Gatekeeper's Config.
type Language struct {
	dialect func() (*celeval.Dialect, error)
}

// New makes the language.
func New() *Language {
	return &Language{dialect: celeval.Lazy(func() celeval.Additions { return celeval.Additions{} })}
}

// Kinds includes those that are only listed as unsupported.
func (*Language) Kinds() []policy.Kind {
	kind := func(group, kind, resource string) policy.Kind {
		return policy.Kind{GroupKind: schema.GroupKind{Group: group, Kind: kind}, Resource: resource, Namespaced: group == configGroup}
	}
	return []policy.Kind{
		kind("templates.gatekeeper.sh", templateKind, "constrainttemplates"), kind(constraintGroup, "*", "*"),
		kind(configGroup, "Config", "configs"), kind(expansionGroup, "ExpansionTemplate", "expansiontemplate"),
		kind("mutations.gatekeeper.sh", "*", "*"),
	}
}

// given is a template's document, compiled at most once for all its constraints.
type given struct {
	*document.Document
	compile func() (*template, error)
	used    bool
}

// Assemble makes a policy of each constraint.
func (l *Language) Assemble(bundle policy.Bundle) policy.Assembly {
	var assembly policy.Assembly
	var constraints, configs, expanding []*document.Document
	templates := map[string]*given{} // by their constraints' kind, in lower case
	for _, d := range bundle.Documents {
		switch d.Group {
		case constraintGroup:
			constraints = append(constraints, d)
		case configGroup:
			// Any other Config is ignored by Gatekeeper, and would let a tenant switch audits off.
			if d.Name == "config" && (d.File != "" || d.Namespace == "gatekeeper-system" || d.Namespace == "openshift-gatekeeper-system") {
				configs = append(configs, d)
			}
		case expansionGroup:
			expanding = append(expanding, d)
		case "mutations.gatekeeper.sh":
			assembly.Units = append(assembly.Units, policy.Listing(d, finding.Unsupported, "assay does not run Gatekeeper's mutators"))
		default:
			var spec templateDocument
			_ = d.Decode(&spec) // Compiling reports what is wrong with it.
			templates[strings.ToLower(cmp.Or(spec.Spec.CRD.Spec.Names.Kind, d.Name))] = &given{
				Document: d, compile: sync.OnceValues(func() (*template, error) { return l.compileTemplate(d) }),
			}
		}
	}
	var expansions []*expansion
	expansions, assembly.Faults = compileExpansions(expanding)
	for _, d := range constraints {
		assembly.Units = append(assembly.Units, constraintUnit(d, templates[strings.ToLower(d.Kind)], configs, expansions))
	}
	for _, t := range templates {
		if !t.used {
			unit := policy.Listing(t.Document, finding.NotAuditable, "no constraint uses this template")
			listed := unit.Compile
			unit.Compile = func() (policy.Policy, error) {
				if _, err := t.compile(); err != nil {
					return nil, err
				}
				return listed()
			}
			assembly.Units = append(assembly.Units, unit)
		}
	}
	return assembly
}

func constraintUnit(d *document.Document, t *given, configs []*document.Document, expansions []*expansion) policy.Unit {
	unit := policy.Unit{Kind: d.Kind, Name: d.Name, Documents: slices.Concat([]*document.Document{d}, configs)}
	if t == nil {
		unit.Compile = func() (policy.Policy, error) {
			return nil, fmt.Errorf("its %s %s: %w", templateKind, strings.ToLower(d.Kind), policy.ErrIncomplete)
		}
		return unit
	}
	t.used = true
	unit.Documents = append(unit.Documents, t.Document)
	for _, e := range expansions {
		unit.Documents = append(unit.Documents, e.document)
	}
	unit.Compile = func() (policy.Policy, error) {
		compiled, err := t.compile()
		if err != nil {
			return nil, policy.InDocument(t.Document, err)
		}
		return compileConstraint(d, compiled, configs, expansions)
	}
	return unit
}
