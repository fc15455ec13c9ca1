package evidence

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// briefLapse is how long a rule may have been out of force, as when one scan met a gap, without
// that counting against a period. It is also the longest that a scan may be late.
const briefLapse = time.Hour

// Period is what happened in one cluster between the start of a report and its moment.
type Period struct {
	Scans  store.ScanTally `json:"scans"`
	Breaks []store.Stretch `json:"breaks"`
	// Total, BySeverity and Late are of all findings in the scope, whichever control they bear on.
	Total      Outcomes                       `json:"total"`
	BySeverity map[finding.Severity]*Outcomes `json:"bySeverity"`
	Late       []*Finding                     `json:"fixedLate"`
	FirstLate  Group                          `json:"-"`
	Exceptions []Exception                    `json:"exceptions"`

	lapses map[store.RuleID]store.Stretch
}

// Outcomes counts what became of findings during a period.
type Outcomes struct {
	// Opened includes those that came back.
	Opened int `json:"opened"`
	// Fixed includes the next two, and also those that had no deadline or were past it with an exception.
	Fixed       int `json:"fixed"`
	FixedInTime int `json:"fixedInTime"`
	FixedLate   int `json:"fixedLate"`
	Deleted     int `json:"deleted"`
	// LeftAudit counts those that closed because their policy was removed or the scans were narrowed.
	LeftAudit int `json:"leftAudit"`
	// Overdue counts those that were past their deadline at the end, with no exception.
	Overdue int `json:"overdue"`
}

// Exception is one that was in force during the period.
type Exception struct {
	store.ExceptionTerm
	// Findings counts those in the scope that it covered, under this name and with this end.
	Findings int `json:"findings"`
}

func (a *assessment) addPeriod(ctx context.Context, reader store.Reader) error {
	// The present is rounded down to the second, so it may lie before the last scan.
	filter := a.filterAt(latest(a.at, a.recorded.ScannedAt, a.recorded.FailedAt, a.recorded.RetiredAt))
	scoped := filter
	scoped.Namespaces = a.scope.Namespaces
	recorded, err := reader.Period(ctx, scoped, a.request.Since)
	if err != nil {
		return err
	}
	a.period = &Period{Scans: recorded.Scans, Breaks: recorded.Breaks, BySeverity: map[finding.Severity]*Outcomes{}, Late: []*Finding{}, lapses: recorded.Lapses}
	for _, severity := range finding.Severities() {
		a.period.BySeverity[severity] = &Outcomes{}
	}
	for _, control := range a.controls {
		if len(control.Checks) > 0 {
			control.Period = &Outcomes{}
		}
	}
	since := latest(a.request.Since, a.recorded.KeptFrom) // The time before that is a break.
	for change, err := range reader.Changes(ctx, filter, since) {
		if err != nil {
			return err
		}
		if a.scope.holds(change.Resource) {
			a.addChange(change)
		}
	}
	a.period.Exceptions, err = a.exceptionsInScope(recorded.Exceptions, reader.ExceptedDuring(ctx, filter, since))
	return err
}

func (a *assessment) addChange(c store.Change) {
	_, controls := a.bearing(c.Finding)
	for _, outcomes := range a.outcomesOf(c.Severity, controls) {
		outcomes.add(c)
	}
	if isLateFix(c) && a.lists(c.Finding) {
		late := findingOf(c.Record)
		late.FixedAt = c.At
		a.period.FirstLate.add(late)
		if !a.request.Brief {
			a.period.Late = append(a.period.Late, late)
		}
	}
}

// outcomesOf gives every tally in which a finding counts.
func (a *assessment) outcomesOf(severity finding.Severity, controls []*Control) []*Outcomes {
	all := []*Outcomes{&a.period.Total, a.period.BySeverity[severity]}
	for _, control := range controls {
		all = append(all, control.Period)
	}
	return all
}

func (o *Outcomes) add(c store.Change) {
	switch {
	case c.Change == "opened" || c.Change == "reopened":
		o.Opened++
	case c.Change != "closed":
	case c.CloseReason == finding.Deleted:
		o.Deleted++
	case c.CloseReason != finding.Fixed:
		o.LeftAudit++
	default:
		o.Fixed++
		if isLateFix(c) {
			o.FixedLate++
		} else if !c.At.After(c.DueAt) {
			o.FixedInTime++
		}
	}
}

func isLateFix(c store.Change) bool {
	return c.Change == "closed" && c.CloseReason == finding.Fixed && c.Exception == nil && !c.DueAt.IsZero() && c.At.After(c.DueAt)
}

// exceptionsInScope counts what each exception covered. Under a scope it leaves out those that covered nothing there.
func (a *assessment) exceptionsInScope(terms []store.ExceptionTerm, excepted iter.Seq2[*store.Record, error]) ([]Exception, error) {
	type key struct {
		name    string
		expires int64
	}
	covered := map[key]int{}
	for record, err := range excepted {
		if err != nil {
			return nil, err
		}
		if a.scope.holds(record.Resource) {
			covered[key{record.Exception.Name, record.Exception.Expires.Unix()}]++
		}
	}
	exceptions := []Exception{}
	for _, term := range terms {
		if n := covered[key{term.Name, term.Expires.Unix()}]; n > 0 || a.scope.IsZero() {
			exceptions = append(exceptions, Exception{term, n})
		}
	}
	return exceptions, nil
}

// limits says why a control's checks do not cover all of the period.
func (p *Period) limits(checks []*Check) (limits []string) {
	if len(p.Breaks) > 0 {
		limits = append(limits, "The scans do not cover all of the period.")
	}
	if p.Scans.Limited > 0 {
		limits = append(limits, "During the period, namespaces were left out of "+report.Count(p.Scans.Limited, "scan")+".")
	}
	longest := slices.MaxFunc(checks, func(a, b *Check) int { return cmp.Compare(p.lapses[a.id()].Length(), p.lapses[b.id()].Length()) })
	if lapse := p.lapses[longest.id()]; lapse.Length() > briefLapse {
		limits = append(limits, fmt.Sprintf("%s was not evaluated in full from %s.", longest.Name(), fromTo(lapse)))
	}
	return limits
}
