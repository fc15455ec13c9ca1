package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
)

// Status is what the evidence says about a control.
type Status string

// The statuses. The first that applies is given.
const (
	// Failed says that an object breaks a check, and has no exception.
	Failed Status = "failed"
	// NotCovered says that no check, or not all of one, ran on all that it should have.
	NotCovered Status = "not-covered"
	// PartlyCovered says that nothing fails, and that the checks show only a part of the control or of the period.
	PartlyCovered Status = "partly-covered"
	// Excepted says that every object which breaks a check has an exception.
	Excepted Status = "excepted"
	Passed   Status = "passed"
)

// Statuses lists the statuses, the one that most needs attention first.
func Statuses() []Status { return []Status{Failed, NotCovered, PartlyCovered, Excepted, Passed} }

// Label is the status as people read it.
func (s Status) Label() string { return strings.ReplaceAll(string(s), "-", " ") }

func (a *assessment) conclude(c *Control) {
	doubts, limits := a.doubts(c), a.limits(c)
	c.Uncovered = append(c.Uncovered, slices.Concat(doubts, limits)...)
	switch {
	case c.Failed > 0:
		c.Status = Failed
	case len(doubts) > 0:
		c.Status = NotCovered
	case len(limits) > 0:
		c.Status = PartlyCovered
	case c.Excepted > 0:
		c.Status = Excepted
	default:
		c.Status = Passed
	}
}

// doubts lists every reason why finding nothing would not prove that the control's checks pass.
func (a *assessment) doubts(c *Control) (doubts []string) {
	switch {
	case a.covered.ScannedAt.IsZero():
		return []string{"No scan had given a result."}
	case len(c.Checks) == 0 && c.reach == reachNone:
		return []string{"It cannot be checked from API objects."}
	case len(c.Checks) == 0 && len(c.sources) == 1:
		return []string{"No rule in force checks it."}
	}
	add := func(doubt string) {
		if doubt != "" && !slices.Contains(doubts, doubt) {
			doubts = append(doubts, doubt)
		}
	}
	for _, check := range c.Checks {
		for _, doubt := range a.covered.Doubts(a.asked, *check.policy, check.rule) {
			add(doubt)
		}
		if check.Errors > 0 {
			add(fmt.Sprintf("%s could not be evaluated on %s.", check.Name(), report.Count(check.Errors, "object")))
		}
	}
	var missing []string
	for _, s := range c.sources {
		add(s.levelDoubt())
		if len(s.checks) == 0 && !s.isOwn {
			missing = append(missing, s.name)
		}
	}
	if missing != nil {
		add("No rule was in force for " + strings.Join(missing, ", ") + ".")
	}
	if c.clusterWide > 0 {
		add(fmt.Sprintf("The scope leaves out %s on cluster-scoped objects, which may reach into it.", report.Count(c.clusterWide, "finding")))
	}
	if doubts == nil && !slices.ContainsFunc(c.Checks, func(check *Check) bool { return check.Judged > 0 }) {
		add("Its checks judged no object.")
	}
	return doubts
}

// limits lists the reasons why checks that pass would still not prove all of the control.
func (a *assessment) limits(c *Control) (limits []string) {
	if len(c.Checks) == 0 {
		return nil
	}
	if c.reach != reachAll {
		limits = append(limits, "API objects show only a part of what it asks for.")
	}
	readsMoreThanPods := slices.ContainsFunc(c.Checks, func(check *Check) bool { return check.PolicyKind != podSecurity })
	if len(a.scope.Namespaces) > 0 && len(a.covered.Namespaces) > 0 && readsMoreThanPods {
		limits = append(limits, "The scans left out cluster-scoped objects, which may reach into the scope.")
	}
	if a.period != nil {
		limits = append(limits, a.period.limits(c.Checks)...)
	}
	return limits
}

// levelDoubt catches workloads that Pod Security held to too low a level for the control, as it
// does where namespaces' labels choose the level.
func (s *source) levelDoubt() string {
	matched, judged := 0, map[bool]int{}
	for _, check := range s.checks {
		if check.PolicyKind == podSecurity {
			restricted := slices.ContainsFunc(check.rule.Controls, func(id string) bool { return strings.HasPrefix(id, "pod-security:restricted/") })
			matched = check.policy.Matched
			judged[restricted] = max(judged[restricted], check.Judged)
		}
	}
	covered := judged[true]
	if !s.restricted {
		// A control's baseline and restricted rules take each other's place, so their objects add up.
		covered += judged[false]
	}
	if covered >= matched {
		return ""
	}
	return fmt.Sprintf("In the cluster, Pod Security held only %s of %s to a level and version that check it.", report.Number(covered), report.Count(matched, "object"))
}
