package gatekeeper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// ruleName is the one rule of a constraint. A violation has no identity but its message, which may
// name a pod, so all of an object's violations make one finding.
const ruleName = "violation"

type constraintDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Match             matchSpec      `json:"match"`
		Parameters        any            `json:"parameters"`
		EnforcementAction string         `json:"enforcementAction"`
		ScopedActions     []scopedAction `json:"scopedEnforcementActions"`
	} `json:"spec"`
	Status any `json:"status"`
}

type scopedAction struct {
	Action string `json:"action"`
	Points []struct {
		Name string `json:"name"`
	} `json:"enforcementPoints"`
}

type constraint struct {
	kind, name string
	rule       finding.Rule
	matcher    *matcher
	template   *template
	judge      func(*policy.Input) policy.Verdict
}

func compileConstraint(d *document.Document, t *template, configs []*document.Document) (policy.Policy, error) {
	var given constraintDocument
	if err := policy.Decode(d, &given); err != nil {
		return nil, err
	}
	actions, err := given.auditActions()
	if err != nil {
		return nil, err
	}
	if len(actions) == 0 {
		return policy.Listing(d, finding.NotAuditable, "its scopedEnforcementActions leave out audit.gatekeeper.sh").Compile()
	}
	c := &constraint{kind: d.Kind, name: d.Name, template: t}
	annotations := map[string]string{}
	maps.Copy(annotations, t.annotations)
	maps.Copy(annotations, given.Metadata.Annotations)
	c.rule, err = policy.Annotated(annotations)
	if err != nil {
		return nil, err
	}
	c.rule.Name = ruleName
	c.rule.Severity = cmp.Or(c.rule.Severity, policy.SeverityOfActions(actions...))
	c.matcher, err = compileMatch(given.Spec.Match, configs)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := d.Decode(&content); err != nil {
		return nil, err
	}
	defaults.ApplySchema(content["spec"], t.spec)
	c.judge, err = t.with(content)
	return policy.Bounded(c), err
}

// auditActions returns the enforcement actions that hold in an audit.
func (d *constraintDocument) auditActions() ([]string, error) {
	switch action := cmp.Or(d.Spec.EnforcementAction, "deny"); action {
	case "deny", "dryrun", "warn":
		return []string{action}, nil
	case "scoped":
	default:
		return nil, document.Fieldf("spec.enforcementAction", "%q is none of deny, dryrun, warn and scoped", action)
	}
	var actions []string
	for _, scoped := range d.Spec.ScopedActions {
		for _, point := range scoped.Points {
			if point.Name == "audit.gatekeeper.sh" || point.Name == "*" {
				actions = append(actions, scoped.Action)
			}
		}
	}
	return actions, nil
}

func (c *constraint) Plan(catalog *snapshot.Catalog) policy.Plan {
	lookups, unauditable, never := c.template.plan(catalog)
	rule := c.rule
	rule.Reason = unauditable
	if never {
		rule.State = finding.NotAuditable
	}
	plan := policy.Plan{
		Policy:  finding.Policy{Name: c.name, Kind: c.kind, Rules: []finding.Rule{rule}},
		Lookups: append(lookups, c.matcher.Lookups(catalog)...), Concerns: c.matcher.types.Concerns,
	}
	if unauditable == "" {
		plan.Rules = append(plan.Rules, c.template.LeftOut(c.rule)...)
	}
	plan.Targets = policy.Targets(catalog, c.matcher.types.ReadVersion, func(t *snapshot.Type, version string) policy.Target {
		return c.template.Target(t, version, c.matcher.Reads())
	})
	plan.Settle(catalog.HasRequests)
	return plan
}

func (c *constraint) Judge(in *policy.Input) policy.Verdict {
	if verdict, matched := c.matcher.Check(in); !matched {
		return verdict
	}
	verdict := c.judge(in)
	if len(verdict.Violations) == 0 || verdict.Breaks(policy.WholePolicy) {
		return verdict
	}
	one := policy.Violation{Rule: ruleName, Result: finding.Error}
	var messages []string
	for _, violation := range verdict.Violations {
		messages = append(messages, violation.Message)
		if violation.Result == finding.Fail {
			one.Result = finding.Fail
		}
	}
	one.Message = strings.Join(slices.Compact(messages), "; ")
	verdict.Violations = []policy.Violation{one}
	return verdict
}
