package policy

import "github.com/kubeassay/assay/scanner/finding"

// CheckKind is the kind of the built-in checks that are written in Go.
const CheckKind = "Check"

// CheckPlan starts the plan of such a check, with no targets yet.
func CheckPlan(name string, rules ...finding.Rule) Plan {
	for i := range rules {
		rules[i].State = finding.Evaluated
	}
	return Plan{Policy: finding.Policy{Name: name, Kind: CheckKind, State: finding.Evaluated, Rules: rules}}
}
