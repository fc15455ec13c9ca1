package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/store"
)

// This file has the sentences that several formats share.

func (r *Report) warnings() []string {
	warnings := []string{}
	for _, doubt := range report.Doubts(r.Coverage) {
		warnings = append(warnings, doubt.String())
	}
	for _, c := range r.Clusters {
		if c.Retired() {
			warnings = append(warnings, fmt.Sprintf("%s was retired on %s, and its findings were closed without a fix", c.Name, report.Day(c.RetiredAt)))
		}
		if c.Period == nil {
			continue
		}
		if s := c.Period.Scans; s.Failed+s.Partial > 0 {
			warnings = append(warnings, fmt.Sprintf("%s had %s and %s in the period", c.Name, report.Count(s.Failed, "failed scan"), report.Count(s.Partial, "partial one")))
		}
		if len(c.Period.Breaks) > 0 {
			longest := slices.MaxFunc(c.Period.Breaks, func(a, b store.Stretch) int { return cmp.Compare(a.Length(), b.Length()) })
			warnings = append(warnings, fmt.Sprintf("%s has %s in its scans; the longest is from %s", c.Name, report.Count(len(c.Period.Breaks), "break"), fromTo(longest)))
		}
	}
	return warnings
}

func fromTo(s store.Stretch) string { return report.Moment(s.Since) + " to " + report.Moment(s.Until) }

// When names the moment or the period.
func (r *Report) When() string {
	if r.Since.IsZero() {
		return "as of " + report.Moment(r.At)
	}
	return "from " + fromTo(store.Stretch{Since: r.Since, Until: r.At})
}

// ScopeNote says what the report leaves out by choice. It is empty without a scope.
func (r *Report) ScopeNote() string {
	if r.Scope.IsZero() {
		return ""
	}
	note := "Statuses and findings stand only for " + r.Scope.String() + ", and say nothing of the rest of a cluster."
	if len(r.OutOfScope) > 0 {
		note += " Nothing of that is in " + strings.Join(r.OutOfScope, ", ") + "."
	}
	return note
}

// Verdict says whether the last scans were whole.
func (r *Report) Verdict() string {
	if r.Since.IsZero() {
		return report.Verdict(r.Coverage)
	}
	verdict := report.Verdict(r.Coverage)
	return "At the end, the scans were " + strings.ToLower(verdict[:1]) + verdict[1:]
}

// ScanUsed names the scan that the evidence rests on.
func (c Cluster) ScanUsed() string {
	if c.ScanID == 0 {
		return "no scan had given a result"
	}
	used := fmt.Sprintf("scan %d of %s, %s", c.ScanID, report.Moment(c.ScannedAt), c.Status)
	if c.Stale {
		used += "; silent since, so it is stale"
	}
	if !c.FailedAt.IsZero() {
		used += "; a later scan failed"
	}
	return used
}

// Continuity says whether scans ran without a break, and how they ended.
func (p *Period) Continuity() string {
	s := p.Scans
	breaks := "without a break"
	if len(p.Breaks) > 0 {
		breaks = "with " + report.Count(len(p.Breaks), "break")
	}
	return fmt.Sprintf("%s ran, %s: %s complete, %s partial, %s failed.",
		report.Count(s.Complete+s.Partial+s.Failed, "scan"), breaks, report.Number(s.Complete), report.Number(s.Partial), report.Number(s.Failed))
}

func (o Outcomes) String() string {
	if o == (Outcomes{}) {
		return "none opened or closed, and none is overdue."
	}
	n := report.Number
	return fmt.Sprintf("%s opened, %s fixed (%s in time, %s late), %s deleted, %s left the audit; %s overdue at the end.",
		n(o.Opened), n(o.Fixed), n(o.FixedInTime), n(o.FixedLate), n(o.Deleted), n(o.LeftAudit), n(o.Overdue))
}
