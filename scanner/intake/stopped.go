package intake

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// renewal is how long Trivy may take to replace a report that has expired.
const renewal = time.Hour

func (r *imageReport) isOverdue(now time.Time) bool { return now.After(r.expires.Add(renewal)) }

// stopped gives a gap where Trivy has stopped, and notes what the next scan needs to tell. An operator
// that is down leaves its reports to expire. One whose scans fail deletes them, and writes no new ones.
func stopped(covered *finding.VulnerabilityCoverage, reports []*imageReport, unserved bool, now time.Time) []finding.Gap {
	dueAt, lateSince := expiries(reports, now)
	if dueAt.IsZero() && !covered.DueAt.IsZero() {
		covered.GoneSince = cmp.Or(covered.GoneSince, now.UTC())
	} else {
		covered.DueAt = dueAt
		covered.GoneSince = time.Time{}
	}
	const layout = "2006-01-02 15:04 UTC"
	var symptom string
	switch {
	case !lateSince.IsZero():
		symptom = "they expired by " + lateSince.Format(layout) + " and were not renewed"
	case unserved:
		symptom = "the cluster had them, and no longer serves their kind"
	case covered.GoneSince.IsZero():
		return nil
	case covered.GoneSince.Before(covered.DueAt) || now.After(covered.DueAt.Add(renewal)):
		symptom = "there has been none since " + covered.GoneSince.Format(layout)
	default: // The last ones have only just expired, as all do together in a small cluster.
		return nil
	}
	reason := symptom + ", so Trivy Operator seems to have stopped. " + howToDrop(finding.VulnerabilitiesPolicy)
	return []finding.Gap{{Subject: "vulnerability reports", Reason: reason}}
}

// expiries gives the latest expiry of any report. If most namespaces have only overdue reports, it also gives
// the latest of those. Namespaces are counted so that no one tenant's reports outvote the others.
func expiries(reports []*imageReport, now time.Time) (last, lastOverdue time.Time) {
	renewed := map[string]bool{}
	for _, r := range reports {
		if r.expires.IsZero() {
			continue
		}
		renewed[r.resource.Namespace] = renewed[r.resource.Namespace] || !r.isOverdue(now)
		if r.expires.After(last) {
			last = r.expires
		}
		if r.isOverdue(now) && r.expires.After(lastOverdue) {
			lastOverdue = r.expires
		}
	}
	late := 0
	for _, isRenewed := range renewed {
		if !isRenewed {
			late++
		}
	}
	if 2*late <= len(renewed) {
		return last, time.Time{}
	}
	return last, lastOverdue
}

func howToDrop(name string) string {
	return fmt.Sprintf("If it was removed, add --skip-policy '%s' (in the chart, policies.skip), and --prune once to close its findings", name)
}
