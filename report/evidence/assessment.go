package evidence

import (
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

type ruleKey struct{ policyKind, policy, rule string }

// assessment sorts one cluster's rules and findings under a framework's controls.
type assessment struct {
	framework string
	controls  []*Control
	// checks holds each rule's place under every control that it bears on. Under the rule
	// policy.WholePolicy it holds all of a policy's.
	checks map[ruleKey][]*Check
}

func newAssessment(name string, catalogue *framework, policies []finding.Policy) *assessment {
	a := &assessment{framework: name, checks: map[ruleKey][]*Check{}}
	direct, replaced := map[string]*Control{}, map[string]*Control{}
	for _, section := range catalogue.Sections {
		for _, d := range section.Controls {
			control := newControl(section.Title, d)
			a.controls = append(a.controls, control)
			direct[d.ID] = control
			if d.ReplacedBy != "" {
				replaced[d.ReplacedBy] = control
			}
		}
	}
	for i := range policies {
		for _, rule := range policies[i].Rules {
			for _, named := range rule.Controls {
				if framework, id := splitControl(named); framework == name {
					a.addCheck(direct[id], &policies[i], rule, false)
					if policies[i].Kind == podSecurity {
						a.addCheck(replaced[id], &policies[i], rule, true)
					}
				}
			}
		}
	}
	return a
}

func (a *assessment) addCheck(control *Control, p *finding.Policy, rule finding.Rule, standsIn bool) {
	key, whole := ruleKey{p.Kind, p.Name, rule.Name}, ruleKey{p.Kind, p.Name, policy.WholePolicy}
	if control == nil || slices.ContainsFunc(a.checks[key], func(c *Check) bool { return c.control == control }) {
		return
	}
	check := &Check{
		Policy: p.Name, PolicyKind: p.Kind, Rule: rule.Name, Description: rule.Description, Judged: rule.Judged, StandsIn: standsIn,
		control: control, policy: p, rule: rule,
	}
	control.Checks = append(control.Checks, check)
	a.checks[key] = append(a.checks[key], check)
	a.checks[whole] = append(a.checks[whole], check)
}

// addFindings counts the findings of the cluster's last scan, and lists those that pass the filter.
func (a *assessment) addFindings(ctx context.Context, reader store.Reader, c store.Cluster, at time.Time, show store.Filter) error {
	if len(a.checks) == 0 {
		return nil
	}
	filter := lastScanOf(c)
	for key := range a.checks {
		filter.Policies = append(filter.Policies, key.policy)
	}
	filter.Policies = slices.Compact(slices.Sorted(slices.Values(filter.Policies)))
	for record, err := range reader.AllFindings(ctx, filter, store.Worst) {
		if err != nil {
			return err
		}
		f := &Finding{
			Fingerprint: record.Fingerprint, Policy: record.Policy, Rule: record.Rule, Instance: record.Instance, Items: record.Items, Result: record.Result, Severity: record.Severity,
			Resource: record.Resource, Team: record.Team, Message: record.Message, OpenedAt: record.FirstOpenedAt, Exception: record.Exception,
		}
		if f.Exception != nil && f.Exception.ExpiredAt(at) {
			f.Exception = nil // It ended between the scan and the moment that is asked about.
		}
		for _, check := range a.checks[ruleKey{record.PolicyKind, record.Policy, record.Rule}] {
			if check.bears(record.Finding, a.framework) {
				check.add(f, listed(show, record.Finding))
			}
		}
	}
	return nil
}

func (a *assessment) conclude(c store.Cluster, covered coverage.Cluster) Cluster {
	summary := map[Status]int{Failed: 0, NotCovered: 0, Excepted: 0, Passed: 0}
	for _, control := range a.controls {
		control.conclude(covered)
		summary[control.Status]++
	}
	return Cluster{c, summary, a.controls, covered.Unchecked}
}
