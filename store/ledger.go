package store

import (
	"time"

	"github.com/google/uuid"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// ledger is what is open in one cluster. It never changes: advance makes the next one. It spares
// a scanner from reading its findings back, for as long as the cluster's last_key equals key.
type ledger struct {
	key uuid.UUID
	// reported holds the findings that are stored just as the last result gave them, in its order.
	reported []span
	// others holds the rest: those held open without a report, and those that the history has added something to.
	others []span
	// firstExpiry is when the first exception in reported ends, if any does.
	firstExpiry time.Time
	// contents are the objects that are stored, if this process wrote them.
	contents *stored.Contents
	// storedAs has spanStart.storedAs by fingerprint, for the few reported findings where they differ.
	storedAs map[string]string
}

// span is an open finding. One that was read from the database has no message.
type span struct {
	*finding.Finding
	*spanStart
	// digest is of its message and detail.
	digest int64
}

// spanStart is what a span keeps through all its states.
type spanStart struct {
	// storedAs is the fingerprint in the database. It differs from the finding's where the rule was renamed.
	storedAs string
	openedAt time.Time
	// firstOpenedAt is when its age began, if that was before it opened.
	firstOpenedAt time.Time
	reopened      bool
}

// open is what a scan needs to prove what became of the finding.
func (s span) open() finding.Open {
	return finding.Open{
		Key: s.Key(), Cause: s.Cause, Series: s.Series, Claimants: s.Claimants, Revision: s.Revision, Sightings: s.Sightings,
		NeedsSecrets: s.NeedsSecrets, NewestPod: s.NewestPod, OpenedAt: s.openedAt, IdleSince: s.IdleSince,
	}
}

// noteExpiry takes the exception, or nil, of a finding that is added to reported.
func (l *ledger) noteExpiry(e *finding.Exception) {
	if e != nil && !e.Expires.IsZero() && (l.firstExpiry.IsZero() || e.Expires.Before(l.firstExpiry)) {
		l.firstExpiry = e.Expires
	}
}

func (l *ledger) size() int { return len(l.reported) + len(l.others) }

func (l *ledger) each(visit func(span)) {
	for _, spans := range [][]span{l.reported, l.others} {
		for _, s := range spans {
			visit(s)
		}
	}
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
