package coverage

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
)

// advisoryID matches ids such as CVE-2021-44228, GHSA-jfh8-c2jp-5v3q and openSUSE-SU-2024:1234-1.
var advisoryID = regexp.MustCompile(`^(open)?[A-Z][A-Z0-9]+-[A-Za-z0-9:._-]+$`)

// coversAdvisory reports whether a policy would have found an advisory. Such a policy lists no rules.
func coversAdvisory(p *finding.Policy, id string) bool {
	return p.Kind == finding.VulnerabilityKind && !hadNoReport(p) && advisoryID.MatchString(id)
}

// hadNoReport is true for a policy that takes in reports, and had no current one.
func hadNoReport(p *finding.Policy) bool {
	return p.Kind == finding.VulnerabilityKind && p.Matched == 0 || p.Kind == finding.PolicyReportKind && p.Name == finding.PolicyReportsPolicy
}

// namesVulnerabilities reports whether the question is about them in particular.
func (q Question) namesVulnerabilities() bool {
	return q.Category == finding.Vulnerabilities || slices.ContainsFunc(q.Rules, advisoryID.MatchString) ||
		slices.ContainsFunc(q.Policies, func(name string) bool {
			return finding.NamesPolicy(name, finding.VulnerabilityKind, finding.VulnerabilitiesPolicy)
		})
}

// Reported counts the clusters' workloads, and those whose images all have a current vulnerability report.
type Reported struct {
	Workloads int `json:"workloads"`
	Current   int `json:"current"`
}

func (r Reported) String() string {
	return fmt.Sprintf("%d of %d workloads have a current vulnerability report.", r.Current, r.Workloads)
}

// addReports says what the clusters' vulnerability reports leave out. A workload without a report is
// no gap, since every report is missing for a while each day.
func (c *Coverage) addReports(q Question) {
	named := q.namesVulnerabilities()
	if !named && (q.AboutObjects || q.Category == finding.Configuration || len(q.Policies)+len(q.Rules) > 0) {
		return
	}
	var sum Reported
	var least finding.Severity
	for _, cluster := range c.Clusters {
		if covered := cluster.Intake.Vulnerabilities; covered != nil && cluster.Health != Retired {
			sum.Workloads += covered.Workloads
			sum.Current += covered.Current
			if covered.LeastSeverity.AtLeast(least) {
				least = covered.LeastSeverity
			}
		}
	}
	if least == "" {
		return
	}
	lacking := "Not every workload has a current vulnerability report."
	if !q.WithholdDetails {
		c.Reported = &sum
		lacking = sum.String()
	}
	if sum.Current < sum.Workloads {
		c.Limits = append(c.Limits, lacking)
	}
	if named && least != finding.Info {
		c.Limits = append(c.Limits, fmt.Sprintf("Vulnerabilities below %s are not taken in.", least))
	}
}
