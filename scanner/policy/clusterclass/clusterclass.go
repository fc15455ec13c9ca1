// Package clusterclass checks the patches of Cluster API's ClusterClass as its admission webhook does.
//
// It differs from the webhook in these ways:
//   - An object does not show the RuntimeSDK feature gate, which "external" needs, so the gate is taken to be on.
//   - Every malformed worker name is reported, where the webhook stops at the first.
//   - A variable of only "." or "[" is a finding, where the webhook panics.
//   - The path /specx is a finding, although the webhook for v1beta2 lets it through.
//
// It keeps two oddities, since the webhook would refuse such a class: a numeric map key counts as a
// position in a list, and "builtin" alone is not a variable.
package clusterclass

import (
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const group = "cluster.x-k8s.io"

// The rules. Stored findings are known by these names.
const (
	ruleShape    = "well-formed"
	ruleName     = "patch-name"
	ruleSource   = "patch-source"
	ruleTemplate = "template"
	ruleSelector = "selector"
	ruleOp       = "operation"
	rulePath     = "path"
	ruleValue    = "value"
	ruleVariable = "variable"
)

// Rules lists the policy's rules.
func Rules() []finding.Rule {
	rule := func(name, description, remediation string) finding.Rule {
		return finding.Rule{Name: name, Severity: finding.Medium, State: finding.Evaluated, Description: description, Remediation: remediation}
	}
	return []finding.Rule{
		rule(ruleShape, "The fields that patches depend on have the types that the CRD gives them.",
			"Give the field the type that the message names."),
		rule(ruleName, "Every patch has a name of its own.",
			"Give the patch a unique name other than \"inline\"."),
		rule(ruleSource, "A patch is either defined inline or comes from a runtime extension.",
			"Set exactly one of definitions and external, and name an extension in external."),
		rule(ruleTemplate, "enabledIf and valueFrom.template are Go templates that use only repeatable functions.",
			"Correct the template. Functions such as now, env and randAlpha are not available."),
		rule(ruleSelector, "Every selector matches a template that the class refers to.",
			"Give the selector the apiVersion and kind of a template reference, and name the place of that reference in matchResources."),
		rule(ruleOp, "JSON patches only add, replace and remove.",
			"Use add, replace or remove."),
		rule(rulePath, "JSON patches stay inside spec, and do not depend on positions in a list.",
			"Start the path with /spec/. Add to a list with 0 or -, and replace or remove a list as a whole."),
		rule(ruleValue, "An add or a replace has exactly one source for its value.",
			"Set exactly one of value, valueFrom.template and valueFrom.variable."),
		rule(ruleVariable, "valueFrom.variable names a variable that exists.",
			"Declare the variable in spec.variables, or correct its name."),
	}
}

type patches struct{}

// New returns the policy clusterclass-patches.
func New() policy.Policy { return patches{} }

// Plan has no target where ClusterClass is not served, which is no gap: there is nothing to judge.
func (patches) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{
		Policy:   finding.Policy{Name: "clusterclass-patches", Kind: "ClusterClass", State: finding.Evaluated, Source: "built-in", Rules: Rules()},
		Concerns: func(g string) bool { return g == group },
	}
	if class := catalog.Kind(group, "ClusterClass"); class != nil {
		reads := &fields.Set{}
		reads.Field("apiVersion")
		reads.Field("spec").Whole()
		plan.Targets = []policy.Target{{Type: class, Version: class.Versions[0], VerdictFields: reads}}
	}
	return plan
}

// Judge gives a violation for each field at fault.
func (patches) Judge(in *policy.Input) policy.Verdict {
	return policy.Verdict{Violations: validate(in.Content())}
}
