package coverage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// Question is what an answer is about. The zero value is everything that was scanned.
type Question struct {
	Namespaces, Teams, Policies, Rules []string
	Category                           finding.Category
	// AboutRisk is set for a question on exposure or paths, which only one policy works out.
	AboutRisk bool
	// AboutObjects is set for a question on stored objects, which needs no policy to have run.
	AboutObjects bool
	// UnknownNamespaces and UnknownTeams are those asked about that nothing on record has.
	UnknownNamespaces, UnknownTeams []string
	// WithholdDetails is for someone who is limited to teams. It changes no status.
	WithholdDetails bool
}

func (q Question) unknownNames() (gaps []finding.Gap) {
	const reason = "it is unknown: nothing on record has this name"
	for _, name := range q.UnknownNamespaces {
		gaps = append(gaps, finding.Gap{Subject: fmt.Sprintf("namespace %q", name), Reason: reason})
	}
	for _, name := range q.UnknownTeams {
		gaps = append(gaps, finding.Gap{Subject: fmt.Sprintf("team %q", name), Reason: reason})
	}
	return gaps
}

// MeansNothing reports whether all its namespaces, or all its teams, are unknown.
func (q Question) MeansNothing() bool {
	return len(q.Namespaces) > 0 && len(q.UnknownNamespaces) == len(q.Namespaces) || len(q.Teams) > 0 && len(q.UnknownTeams) == len(q.Teams)
}

func (q Question) asksAbout(p finding.Policy) bool {
	return len(q.Policies) == 0 || slices.ContainsFunc(q.Policies, func(name string) bool { return finding.NamesPolicy(name, p.Kind, p.Name) })
}

func (q Question) limitOf(scan Scan) string {
	if q.WithholdDetails {
		return scan.Cluster + " was scanned only in some namespaces."
	}
	return fmt.Sprintf("%s was scanned only in %s.", scan.Cluster, strings.Join(scan.Namespaces, ", "))
}

// Sweeps reports whether a policy about configuration ran, and passed over no namespace. That
// settles most questions, so a fleet's answer need not read each cluster's policies.
func Sweeps(policies []finding.Policy) bool {
	return slices.ContainsFunc(policies, func(p finding.Policy) bool {
		return ran(&p) && len(p.PassedOver) == 0 && finding.CategoryOf(p.Kind) == finding.Configuration && !hadNoReport(&p)
	})
}

// Needs names the evaluated policies that Assess must see for a scan with Swept set, unless it must see them all.
func (q Question) Needs() (policies []string, all bool) {
	policies = slices.Clone(q.Policies)
	if q.AboutRisk {
		policies = append(policies, finding.PathsPolicy)
	}
	if q.Category == finding.Vulnerabilities {
		policies = append(policies, finding.VulnerabilitiesPolicy)
	}
	return policies, len(q.Rules) > 0 && len(q.Policies) == 0
}

// uncovered lists what the question asks about and the scan did not check. Finding nothing there
// proves nothing.
func (q Question) uncovered(scan Scan) (gaps []finding.Gap) {
	if scan.Swept && len(q.Policies)+len(q.Rules) == 0 { // A policy without a name stands in for the one that swept.
		scan.Policies = append(slices.Clip(scan.Policies), finding.Policy{State: finding.Evaluated})
	}
	// check adds a gap where no policy that ran passes a test, or none did in a namespace.
	check := func(missing finding.Gap, prefix string, test func(*finding.Policy) bool) {
		var checking []*finding.Policy
		for i := range scan.Policies {
			if p := &scan.Policies[i]; ran(p) && test(p) {
				checking = append(checking, p)
			}
		}
		if len(checking) == 0 && !q.AboutObjects && !slices.Contains(scan.Gaps, missing) {
			gaps = append(gaps, missing)
		}
		for _, namespace := range q.Namespaces {
			subject := fmt.Sprintf("%snamespace %q", prefix, namespace)
			appliedThere := func(p *finding.Policy) bool { return !slices.Contains(p.PassedOver, namespace) }
			switch {
			case len(scan.Namespaces) > 0 && !slices.Contains(scan.Namespaces, namespace):
				gaps = append(gaps, finding.Gap{Subject: subject, Reason: "the scans were limited to other namespaces"})
			case len(checking) > 0 && !slices.ContainsFunc(checking, appliedThere):
				gaps = append(gaps, finding.Gap{Subject: subject, Reason: "no rule applied to its objects"})
			}
		}
	}
	for _, team := range q.Teams {
		if len(q.Namespaces) == 0 && slices.Contains(scan.TeamsLeftOut, team) {
			gaps = append(gaps, finding.Gap{Subject: fmt.Sprintf("team %q", team), Reason: "it has a namespace that the scans leave out"})
		}
	}
	for _, name := range q.Policies {
		missing := finding.Gap{Subject: fmt.Sprintf("policy %q", name), Reason: "no policy of this name was evaluated here"}
		check(missing, missing.Subject+" in ", func(p *finding.Policy) bool { return finding.NamesPolicy(name, p.Kind, p.Name) && !hadNoReport(p) })
	}
	if q.Category != "" && len(q.Policies)+len(q.Rules) == 0 {
		missing := finding.Gap{Subject: string(q.Category), Reason: "no policy or current report of this category was taken in here"}
		check(missing, missing.Subject+" in ", func(p *finding.Policy) bool { return finding.CategoryOf(p.Kind) == q.Category && !hadNoReport(p) })
	}
	for _, name := range q.Rules {
		missing := finding.Gap{Subject: fmt.Sprintf("rule %q", name), Reason: "no rule of this name was evaluated here"}
		if advisoryID.MatchString(name) {
			missing.Reason += ", and there is no current vulnerability report"
		}
		check(missing, missing.Subject+" in ", func(p *finding.Policy) bool { return q.asksAbout(*p) && (ranRule(p, name) || coversAdvisory(p, name)) })
	}
	if q.AboutRisk && !slices.Contains(q.Policies, finding.PathsPolicy) {
		missing := finding.Gap{Subject: "exposure and paths", Reason: "the policy " + finding.PathsPolicy + ", which works them out, was not evaluated here"}
		check(missing, missing.Subject+" in ", func(p *finding.Policy) bool { return p.Name == finding.PathsPolicy })
	}
	if len(q.Policies)+len(q.Rules) == 0 && q.Category == "" {
		missing := finding.Gap{Subject: "policies", Reason: "none was evaluated, so nothing was checked"}
		check(missing, "", func(*finding.Policy) bool { return true })
	}
	return gaps
}

func ran(p *finding.Policy) bool {
	return p.State == finding.Evaluated && (len(p.Rules) == 0 || slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool { return applied(p, rule) }))
}

// ranRule takes the name of a rule, or of one instance of it.
func ranRule(p *finding.Policy, name string) bool {
	return name == policy.WholePolicy || slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool {
		return (name == rule.Name || strings.HasPrefix(name, rule.Name+":")) && applied(p, rule)
	})
}

// applied is false for a rule that passed over every object of its policy, as Pod Security's
// restricted ones do where namespaces' labels ask only for the baseline.
func applied(p *finding.Policy, rule finding.Rule) bool {
	return rule.State == finding.Evaluated && (rule.Judged > 0 || p.Matched == 0)
}
