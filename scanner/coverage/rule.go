package coverage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

// Doubts gives the reasons why having no findings would not prove that the objects in question pass a rule,
// and every other rule for the same purpose. It is empty if there are no such reasons.
func (c Cluster) Doubts(q Question, p finding.Policy, rule finding.Rule) (doubts []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			doubts = append(doubts, fmt.Sprintf(format, args...))
		}
	}
	add(c.Health == Retired, "The cluster had been retired.")
	add(c.Stale, "The cluster was silent: its last scan was stale.")
	for _, gap := range q.unknownNames() {
		add(true, "Nothing on record has the %s.", gap.Subject)
	}
	add(c.PoliciesUnread || slices.ContainsFunc(c.Policies, hasUnknownRules), "Some policies could not be read, and may check it too.")
	add(p.State != finding.Evaluated || rule.State != finding.Evaluated,
		"%s/%s was not evaluated: %s.", p.Name, rule.Name, strings.TrimSuffix(cmp.Or(rule.Reason, p.Reason), "."))
	add(p.Partial, "A gap or an excluded resource hid objects from %s.", p.Name)
	if covered := c.Intake.Vulnerabilities; p.Kind == finding.VulnerabilityKind && covered != nil {
		add(covered.Current < covered.Workloads, "Only %s", Reported{covered.Workloads, covered.Current})
	}
	unscanned := len(q.Namespaces) == 0
	for _, namespace := range q.Namespaces {
		unscanned = unscanned || !slices.Contains(c.Namespaces, namespace)
		add(slices.Contains(p.PassedOver, namespace), "No rule of %s applied to the objects in %s.", p.Name, namespace)
	}
	add(len(c.Namespaces) > 0 && unscanned, "%s was applied only in %s.", p.Name, strings.Join(c.Namespaces, ", "))
	return doubts
}

// hasUnknownRules is true for a policy that has never compiled. A tenant's policy, whose name holds
// its namespace, must not be able to cast doubt on the whole cluster.
func hasUnknownRules(p finding.Policy) bool {
	return p.State == finding.Invalid && len(p.Rules) == 0 && !strings.Contains(p.Name, "/")
}
