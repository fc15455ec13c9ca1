package evidence

import (
	"context"
	"slices"
	"strings"
	"time"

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

func newAssessment(name string, catalogue *framework, policies []store.Policy) *assessment {
	a := &assessment{framework: name, checks: map[ruleKey][]*Check{}}
	direct, replaced := map[string]*Control{}, map[string]*Control{}
	for _, section := range catalogue.Sections {
		for _, d := range section.Controls {
			control := newControl(section.Title, d)
			a.controls, direct[d.ID] = append(a.controls, control), control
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
					if policies[i].Kind == podSecurity && !slices.Contains(policies[i].LeftOut, rule.Name) {
						a.addCheck(replaced[id], &policies[i], rule, true)
					}
				}
			}
		}
	}
	return a
}

func (a *assessment) addCheck(control *Control, p *store.Policy, rule finding.Rule, standsIn bool) {
	key, whole := ruleKey{p.Kind, p.Name, rule.Name}, ruleKey{p.Kind, p.Name, policy.WholePolicy}
	if control == nil || slices.ContainsFunc(a.checks[key], func(c *Check) bool { return c.control == control }) {
		return
	}
	check := &Check{
		Policy: p.Name, PolicyKind: p.Kind, Rule: rule.Name, Description: rule.Description, Judged: rule.Judged, StandsIn: standsIn,
		control: control, policy: p, rule: rule,
	}
	control.Checks, a.checks[key] = append(control.Checks, check), append(a.checks[key], check)
	a.checks[whole] = append(a.checks[whole], check)
}

// checksOf finds the checks that a finding counts for. Its rule may be written "rule:instance".
func (a *assessment) checksOf(f *finding.Finding) []*Check {
	if checks, found := a.checks[ruleKey{f.PolicyKind, f.Policy, f.Rule}]; found {
		return checks
	}
	rule, _, _ := strings.Cut(f.Rule, ":")
	return a.checks[ruleKey{f.PolicyKind, f.Policy, rule}]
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
			Fingerprint: record.Fingerprint, Policy: record.Policy, Rule: record.Rule, Result: record.Result, Severity: record.Severity,
			Resource: record.Resource, Team: record.Team, Message: record.Message, OpenedAt: record.OpenedAt, Exception: record.Exception,
		}
		if f.Exception != nil && f.Exception.ExpiredAt(at) {
			f.Exception = nil // It ended between the scan and the moment that is asked about.
		}
		for _, check := range a.checksOf(record.Finding) {
			if check.bears(record.Finding, a.framework) {
				check.add(f, listed(show, record.Finding))
			}
		}
	}
	return nil
}

func (a *assessment) conclude(c store.Cluster) Cluster {
	summary := map[Status]int{Failed: 0, NotCovered: 0, Excepted: 0, Passed: 0}
	for _, control := range a.controls {
		control.conclude(c)
		summary[control.Status]++
	}
	return Cluster{c, summary, a.controls}
}
