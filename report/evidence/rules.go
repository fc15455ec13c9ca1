package evidence

import (
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

// podSecurity is the kind of the one policy whose rules the frameworks know.
const podSecurity = "PodSecurity"

// ruleInForce is a rule of a policy. With the name policy.WholePolicy, it stands for all its rules.
type ruleInForce struct {
	policy *finding.Policy
	rule   finding.Rule
}

func (r ruleInForce) id() store.RuleID {
	return store.RuleID{PolicyKind: r.policy.Kind, Policy: r.policy.Name, Rule: r.rule.Name}
}

// ruleIndex finds a cluster's rules by the controls that they name, and by what a framework may call them.
type ruleIndex struct {
	byControl, byName map[string][]ruleInForce
}

func indexRules(policies []finding.Policy) ruleIndex {
	index := ruleIndex{map[string][]ruleInForce{}, map[string][]ruleInForce{}}
	for i := range policies {
		p := &policies[i]
		var all []ruleInForce
		for _, rule := range p.Rules {
			r := ruleInForce{p, rule}
			all = append(all, r)
			index.name(r, "/"+rule.Name)
			for _, control := range rule.Controls {
				if framework, id := splitControl(control); id != "" {
					index.byControl[framework+":"+id] = append(index.byControl[framework+":"+id], r)
				}
			}
		}
		if p.Kind != podSecurity { // Its rules judge different objects, by their level.
			all = []ruleInForce{wholeOf(p)}
		}
		for _, r := range all {
			index.name(r, "")
		}
	}
	return index
}

func (x ruleIndex) name(r ruleInForce, suffix string) {
	for _, name := range []string{r.policy.Name, finding.QualifiedName(r.policy.Kind, r.policy.Name)} {
		x.byName[name+suffix] = append(x.byName[name+suffix], r)
	}
}

// wholeOf sums a policy up as one rule, which counts as evaluated only if all of them were.
func wholeOf(p *finding.Policy) ruleInForce {
	whole := finding.Rule{Name: policy.WholePolicy, State: p.State, Judged: p.Matched}
	if len(p.Rules) > 0 && !slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool { return rule.Description != p.Rules[0].Description }) {
		whole.Description = p.Rules[0].Description
	}
	if i := slices.IndexFunc(p.Rules, func(rule finding.Rule) bool { return rule.State != finding.Evaluated }); i >= 0 {
		whole.State = p.Rules[i].State
		whole.Reason = p.Rules[i].Reason
	}
	return ruleInForce{p, whole}
}
