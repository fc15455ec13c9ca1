package access

import (
	"reflect"
	"slices"
	"sync"

	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// The policy's name and kind in reports.
const (
	PolicyName = finding.PathsPolicy
	PolicyKind = "AttackPaths"
)

// Analysis is the policy attack-paths. The zero value is ready.
type Analysis struct {
	mutex  sync.Mutex
	reader inventory.Reader
	// verdicts are those of the inventory last.
	last     *inventory.Inventory
	verdicts map[finding.Resource]*policy.Verdict
}

// Plan targets workloads and bindings.
func (*Analysis) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{
		Policy:  finding.Policy{Name: PolicyName, Kind: PolicyKind, State: finding.Evaluated, Rules: Rules()},
		Lookups: inventory.Lookups(catalog), Concerns: inventory.Concerns,
	}
	for _, t := range slices.Concat(inventory.WorkloadTypes(catalog), inventory.BindingTypes(catalog)) {
		plan.Targets = append(plan.Targets, policy.NothingWithheld(t, t.Versions[0]))
	}
	return plan
}

// Analyse looks for paths again only if a fact has changed that they rest on.
func (a *Analysis) Analyse(world *policy.World) *policy.Conclusion {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	now, gaps := a.reader.Read(world)
	if !now.Equal(a.last) {
		verdicts := NewMap(now).verdicts()
		// The scanner compares old verdicts with new ones at every scan, which is quick for the same pointer.
		for object, verdict := range verdicts {
			if old := a.verdicts[object]; reflect.DeepEqual(old, verdict) {
				verdicts[object] = old
			}
		}
		a.verdicts = verdicts
	}
	a.last = now
	return &policy.Conclusion{Verdicts: a.verdicts, Gaps: gaps}
}

// ruleName is what stored findings are known by.
func ruleName(from Start, to finding.Goal) string {
	if from == Person {
		return "escalates-to-" + string(to)
	}
	return string(from) + "-to-" + string(to)
}

// Rules describes the policy's rules.
func Rules() []finding.Rule {
	starts := []struct {
		kind        Start
		who, remedy string
		controls    []string
	}{
		{Exposed, "A flaw in this exposed workload", "Narrow its account's roles, mount no token, remove its access to the node, or stop exposing it.", nil},
		{Everyone, "This binding, which is for everyone,", "Bind the groups or accounts that need the role.", []string{"nsa:rbac-least-privilege"}},
		{Person, "This binding of a User or Group", "Bind a narrower role, or break a later step. Accept administrators with an exception.", []string{"nsa:rbac-least-privilege"}},
	}
	var rules []finding.Rule
	for _, start := range starts {
		for _, goal := range goals() {
			severity := finding.High
			if goal == finding.ClusterAdmin || start.kind == Everyone {
				severity = finding.Critical
			}
			rules = append(rules, finding.Rule{
				Name: ruleName(start.kind, goal), Severity: severity, State: finding.Evaluated, Controls: start.controls,
				Description: start.who + " leads to " + GoalText(goal) + ".", Remediation: start.remedy,
			})
		}
	}
	return rules
}

// GoalText words a goal for a sentence.
func GoalText(goal finding.Goal) string {
	switch goal {
	case finding.Node:
		return "root on a node"
	case finding.Secrets:
		return "every Secret"
	}
	return string(goal)
}
