package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/kubeassay/assay/scanner/finding"
)

// ledger is what is open in one cluster. It never changes: advance makes the next one. It spares
// a scanner from reading its findings back, for as long as the cluster's last_key equals key.
type ledger struct {
	key uuid.UUID
	// reported holds the findings that are stored just as the last result gave them, in its order.
	reported []span
	// others holds the rest: those held open without a report, those whose exception is not the
	// result's, and all of them when they were read from the database.
	others []span
	// unreported is how many of others, at the end, the last result lacked.
	unreported int
	// firstExpiry is when the first exception in reported ends, if any does.
	firstExpiry time.Time
}

// span is an open finding, with a digest of its message and detail.
type span struct {
	*finding.Finding
	digest int64
}

// changes is what a commit has to write.
type changes struct {
	opened []described
	closed []closing
	// restated have a new severity, result, controls, team or exception, and reworded a new message or detail.
	restated []restatement
	reworded []described
}

type closing struct {
	*finding.Finding
	reason finding.CloseReason
}

type restatement struct{ before, after *finding.Finding }

func (l *ledger) size() int { return len(l.reported) + len(l.others) }

func (l *ledger) held() []*finding.Finding {
	return mapped(l.others[len(l.others)-l.unreported:], func(s span) *finding.Finding { return s.Finding })
}

// advance works out what a result changes.
func (l *ledger) advance(result *finding.Result, prune bool, at time.Time) (*changes, *ledger, error) {
	a := &advancement{
		next: &ledger{reported: make([]span, 0, len(result.Findings))},
		at:   at, prune: prune, result: result, listed: map[string]*finding.Exception{},
	}
	for i := range result.Exceptions {
		a.listed[storableName(result.Exceptions[i].Name)] = &result.Exceptions[i].Exception
	}
	unchanged, earlier := l.match(result.Findings, at)
	if len(earlier) < l.size() {
		a.next.firstExpiry = l.firstExpiry
	}
	for i, f := range result.Findings {
		if unchanged[i] > 0 {
			a.next.reported = append(a.next.reported, l.reported[unchanged[i]-1])
			continue
		}
		before := earlier[f.Fingerprint]
		delete(earlier, f.Fingerprint)
		if err := a.report(f, before); err != nil {
			return nil, nil, err
		}
	}
	for _, before := range earlier {
		a.miss(before)
	}
	return &a.changes, a.next, nil
}

// match walks the two ordered lists side by side. For each finding that is the very same as last
// time it gives one more than its index in reported, and it returns all other spans by
// fingerprint. Findings out of order only make that second part larger.
func (l *ledger) match(findings []*finding.Finding, at time.Time) (unchanged []int32, earlier map[string]span) {
	unchanged, earlier = make([]int32, len(findings)), make(map[string]span, len(l.others))
	old := 0
	if l.firstExpiry.IsZero() || at.Before(l.firstExpiry) {
		for i := 0; i < len(findings) && old < len(l.reported); {
			switch before := l.reported[old]; {
			case before.Finding == findings[i]:
				old++
				unchanged[i] = int32(old)
				i++
			case finding.Compare(before.Finding, findings[i]) <= 0:
				earlier[before.Fingerprint] = before
				old++
			default:
				i++
			}
		}
	}
	for _, rest := range [][]span{l.reported[old:], l.others} {
		for _, before := range rest {
			earlier[before.Fingerprint] = before
		}
	}
	return unchanged, earlier
}

// advancement is one call of advance.
type advancement struct {
	changes
	next   *ledger
	at     time.Time
	prune  bool
	result *finding.Result
	listed map[string]*finding.Exception
}

// report takes in a finding of the result. If it is new, before is empty.
func (a *advancement) report(f *finding.Finding, before span) error {
	if f.Severity.Rank() == 0 || f.Fingerprint == "" {
		return fmt.Errorf("a finding of %s on %s lacks a severity or a fingerprint", f.Policy, f.Resource)
	}
	exception := a.inForce(f.Exception)
	if exception == nil && before.Finding != nil && a.outsideScan(before.Exception) {
		exception = a.inForce(before.Exception)
	}
	now, err := describe(withException(f, exception))
	if err != nil {
		return err
	}
	if now.Finding != f {
		a.next.others = append(a.next.others, now.span)
	} else {
		a.next.reported = append(a.next.reported, now.span)
		if first := &a.next.firstExpiry; exception != nil && !exception.Expires.IsZero() && (first.IsZero() || exception.Expires.Before(*first)) {
			*first = exception.Expires
		}
	}
	if before.Finding == nil {
		a.opened = append(a.opened, now)
		return nil
	}
	a.restate(before.Finding, now.Finding)
	if before.digest != now.digest {
		a.reworded = append(a.reworded, now)
	}
	return nil
}

// miss takes in an open finding that the result lacks. It closes only with proof.
func (a *advancement) miss(before span) {
	if a.result.Proof != nil {
		if reason := a.result.Proof(before.Key()); reason != finding.Unproved && (a.prune || !reason.Prunes()) {
			a.closed = append(a.closed, closing{before.Finding, reason})
			return
		}
	}
	exception := before.Exception
	if exception != nil && !a.outsideScan(exception) {
		exception = a.listed[storableName(exception.Name)] // renewed, reworded or, if nil, withdrawn
	}
	now := withException(before.Finding, a.inForce(exception))
	a.restate(before.Finding, now)
	a.next.others = append(a.next.others, span{now, before.digest})
	a.next.unreported++
}

// outsideScan reports whether an exception may still exist although the scan did not load it.
func (a *advancement) outsideScan(e *finding.Exception) bool {
	return e != nil && (!a.prune || a.result.ExceptionsUnread) && a.listed[storableName(e.Name)] == nil
}

func (a *advancement) inForce(e *finding.Exception) *finding.Exception {
	if e == nil || e.ExpiredAt(a.at) {
		return nil
	}
	return e
}

func (a *advancement) restate(before, after *finding.Finding) {
	if before.Severity != after.Severity || before.Result != after.Result || !slices.Equal(before.Controls, after.Controls) ||
		storableName(before.Team) != storableName(after.Team) || !sameException(before.Exception, after.Exception) {
		a.restated = append(a.restated, restatement{before, after})
	}
}

func sameException(a, b *finding.Exception) bool {
	return a == b || a != nil && b != nil && storableException(*a) == storableException(*b)
}

// withException returns f itself if it has the exception, and otherwise a copy that has it.
func withException(f *finding.Finding, e *finding.Exception) *finding.Finding {
	if f.Exception == e {
		return f
	}
	changed := *f
	changed.Exception = e
	return &changed
}
