package evidence

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Vulnerabilities sums up what Trivy reported of the images in the scope. Unless a control rests on them,
// they count only here, as they would drown the other findings of a period.
type Vulnerabilities struct {
	// Reported is of the whole cluster.
	coverage.Reported
	LeastSeverity finding.Severity `json:"leastSeverity"`
	// BySeverity leaves out those that are Excepted.
	BySeverity map[finding.Severity]int `json:"bySeverity"`
	Excepted   int                      `json:"excepted"`
	Overdue    int                      `json:"overdue"`
	// Fixed is set in a report for a period.
	Fixed *int `json:"fixed,omitempty"`

	isApart bool
}

// vulnerabilities gives nil for a cluster whose scan took in no vulnerability reports.
func (a *assessment) vulnerabilities(ctx context.Context, reader store.Reader) (*Vulnerabilities, error) {
	covered := a.covered.Intake.Vulnerabilities
	if covered == nil {
		return nil, nil
	}
	filter := a.filterAt(latest(a.at, a.recorded.ScannedAt))
	filter.Namespaces = a.scope.Namespaces
	filter.Category = finding.Vulnerabilities
	counts, err := reader.Counts(ctx, filter, store.Overall)
	if err != nil {
		return nil, err
	}
	v := &Vulnerabilities{
		Reported: coverage.Reported{Workloads: covered.Workloads, Current: covered.Current}, LeastSeverity: covered.LeastSeverity,
		BySeverity: counts[0].BySeverity, Excepted: counts[0].Excepted, Overdue: counts[0].Overdue, isApart: a.category() != "",
	}
	if a.period == nil {
		return v, nil
	}
	times, err := reader.TimeToFix(ctx, filter, a.request.Since, store.Overall)
	v.Fixed = new(0)
	for _, t := range times {
		*v.Fixed += t.Fixed
	}
	return v, err
}

// category is the one that the controls and the period are about. It is empty where the framework
// makes vulnerabilities a check.
func (a *assessment) category() finding.Category {
	if a.checks[policyID{finding.VulnerabilityKind, finding.VulnerabilitiesPolicy}] != nil {
		return ""
	}
	return finding.Configuration
}

func (v *Vulnerabilities) String() string {
	counts := fmt.Sprintf("%s; %s overdue, %s excepted", cmp.Or(report.CountsBySeverity(v.BySeverity), "none open"), report.Number(v.Overdue), report.Number(v.Excepted))
	if v.Fixed != nil {
		counts += ", " + report.Number(*v.Fixed) + " fixed in the period"
	}
	where := "also counted under their controls"
	if v.isApart {
		where = "counted apart"
	}
	return fmt.Sprintf("Vulnerabilities rated %s or worse, %s: %s. In the whole cluster, %s", v.LeastSeverity, where, counts, v.Reported)
}
