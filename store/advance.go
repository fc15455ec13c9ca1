package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// changes is what a commit has to write.
type changes struct {
	// opened can be all of a cluster's findings, so their details are encoded again as they are written.
	opened   []span
	closed   []closing
	restated []restatement
	// annotated are those of which only something changed that no answer shows, so no state starts.
	annotated []described
	// waitingUnder counts, by exception, the findings that wait for a pod or a report. No scan counts them.
	waitingUnder map[string]int
}

type closing struct {
	span
	reason finding.CloseReason
}

// restatement starts a new state. Its detail is nil where the result lacks the finding, which then
// keeps the message and detail that it has.
type restatement struct {
	before *finding.Finding
	described
	newItems []string
}

// advancement works out what a result changes.
type advancement struct {
	changes
	next   *ledger
	at     time.Time
	result *finding.Result
	// listed has the result's exceptions that work, and unread those on record that it could not read.
	listed map[string]*finding.Exception
	unread map[string]bool
	// risksInDoubt is set where the scan could not see all that exposure and paths rest on.
	risksInDoubt bool
	// criticals is what unprovedCriticals gives.
	criticals map[finding.Key][]string
}

func (l *ledger) advance(result *finding.Result, unreadExceptions map[string]bool, at time.Time) (*changes, *ledger, error) {
	a := &advancement{
		changes: changes{waitingUnder: map[string]int{}},
		next:    &ledger{reported: make([]span, 0, len(result.Findings)), storedAs: map[string]string{}},
		at:      at, result: result, listed: map[string]*finding.Exception{}, unread: unreadExceptions,
	}
	a.risksInDoubt = slices.ContainsFunc(result.Policies, func(p finding.Policy) bool { return p.Name == finding.PathsPolicy && p.Partial })
	maps.Copy(a.next.storedAs, l.storedAs)
	for i, use := range result.Exceptions {
		if use.Problem == "" {
			a.listed[storableName(use.Name)] = &result.Exceptions[i].Exception
		}
	}
	unchanged, earlier := l.match(result.Findings, at)
	a.criticals = a.unprovedCriticals(earlier)
	if len(earlier) < l.size() {
		a.next.firstExpiry = l.firstExpiry
	}
	for i, f := range result.Findings {
		if unchanged[i] > 0 {
			a.next.reported = append(a.next.reported, l.reported[unchanged[i]-1])
			continue
		}
		before, found := earlier[f.Fingerprint]
		if !found && f.FormerRule != "" {
			before, found = earlier[f.FormerKey().Fingerprint(result.ClusterUID)]
		}
		if found {
			delete(earlier, before.Fingerprint)
		}
		if err := a.report(f, before); err != nil {
			return nil, nil, err
		}
	}
	unfixed := map[finding.Key]*spanStart{}
	for _, before := range earlier {
		if a.miss(before) == finding.Fixed {
			continue
		}
		unfixed[before.Key()] = before.spanStart
		for _, claimant := range before.Claimants {
			unfixed[before.Key().On(claimant)] = before.spanStart
		}
	}
	a.inheritAges(unfixed)
	return &a.changes, a.next, nil
}

// report takes in a finding of the result. If it is new, before is empty.
func (a *advancement) report(f *finding.Finding, before span) error {
	if f.Severity.Rank() == 0 || f.Fingerprint == "" {
		return fmt.Errorf("a finding of %s on %s lacks a severity or a fingerprint", f.Policy, f.Resource)
	}
	stored := withException(f, a.inForce(f.Exception))
	start := before.spanStart
	if before.Finding == nil {
		start = &spanStart{storedAs: f.Fingerprint, openedAt: a.at}
	} else {
		stored = a.withCriticals(a.withUncleared(a.withHistory(stored, before.Finding), before))
	}
	delete(a.next.storedAs, f.Fingerprint)
	if start.storedAs != f.Fingerprint {
		a.next.storedAs[f.Fingerprint] = start.storedAs
	}
	now, err := describe(stored, start)
	if err != nil {
		return err
	}
	a.keep(now.span, stored == f)
	switch {
	case before.Finding == nil:
		a.opened = append(a.opened, now.span)
	case before.digest != now.digest || !sameState(before.Finding, stored):
		a.restated = append(a.restated, restatement{before.Finding, now, finding.NewItems(before.Items, stored.Items)})
	case !sameAnnotations(before.Finding, stored):
		a.annotated = append(a.annotated, now)
	}
	return nil
}

// withHistory adds what one scan cannot know. It returns f itself where there is nothing to add.
func (a *advancement) withHistory(f, before *finding.Finding) *finding.Finding {
	if f.Exception == nil && a.isUnread(before.Exception) {
		f = withException(f, a.inForce(before.Exception))
	}
	if f.Cause == finding.InPods && before.Cause != finding.InPods {
		f = f.AfterBrokenTemplate(before.Cause)
	}
	if worst := f.With(before.Risk); a.risksInDoubt && worst != f.Risk {
		f = new(*f)
		f.Risk = worst
	}
	// A later write to the object did not bring the finding, unless it added an item.
	if first := before.Origin; first.Manager != "" && finding.NewItems(before.Items, f.Items) == nil {
		first.Source = f.Origin.Source
		if first != f.Origin {
			f = new(*f)
			f.Origin = first
		}
	}
	// An item that the template once had goes with the old pods.
	if podItems := finding.Without(f.PodItems, finding.Without(before.Items, before.PodItems)); len(podItems) < len(f.PodItems) {
		f = new(*f)
		f.PodItems = podItems
	}
	// What only pods had is not gone just because there are no pods, and an error shows no items at all.
	// Dropping them now would make news of them when they are next seen.
	kept := before.PodItems
	if f.Result == finding.Error {
		kept = before.Items
	} else if f.Pods > 0 {
		return f
	}
	if missing := finding.Without(kept, f.Items); len(missing) > 0 {
		f = new(*f)
		f.Items = finding.Union(f.Items, missing)
		f.PodItems = finding.Union(f.PodItems, before.PodItems)
		if f.Exception != nil && a.result.Attribute != nil { // It was matched against fewer items than the finding has.
			_, f.Exception = a.result.Attribute(f)
		}
	}
	return f
}

func (a *advancement) keep(s span, asReported bool) {
	if !asReported {
		a.next.others = append(a.next.others, s)
		return
	}
	a.next.reported = append(a.next.reported, s)
	a.next.noteExpiry(s.Exception)
}

// miss takes in an open finding that the result lacks. It closes only with proof.
func (a *advancement) miss(before span) finding.CloseReason {
	reason := finding.Unproved
	if a.result.Proof != nil {
		reason = a.result.Proof(before.open())
	}
	if reason.Closes() {
		a.closed = append(a.closed, closing{before, reason})
		return reason
	}
	now := before
	now.Finding = a.stillOpen(before.Finding, reason)
	if !now.IdleSince.Equal(before.IdleSince) {
		now.digest = 0
	}
	if !sameState(before.Finding, now.Finding) {
		a.restated = append(a.restated, restatement{before: before.Finding, described: described{span: now}})
	}
	a.keep(now, false)
	return reason
}

// stillOpen returns a copy of a finding that stays open without a report, as it is now.
func (a *advancement) stillOpen(before *finding.Finding, reason finding.CloseReason) *finding.Finding {
	f := new(*before)
	waits := reason == finding.AwaitingPod || reason == finding.AwaitingReport
	if reason == finding.AwaitingPod && f.IdleSince.IsZero() {
		f.IdleSince = a.at
		f.Pods = 0
	}
	if waits && a.result.Attribute != nil {
		f.Team, f.Exception = a.result.Attribute(before)
	}
	if f.Exception != nil && !a.isUnread(f.Exception) {
		f.Exception = a.listed[storableName(f.Exception.Name)] // renewed, reworded or, if nil, withdrawn
	}
	if waits && f.Exception != nil {
		a.waitingUnder[storableName(f.Exception.Name)]++
	}
	f.Exception = a.inForce(f.Exception)
	return f
}

// inheritAges gives a new finding the age of one that it takes over from, as when a pod gains an owner.
func (a *advancement) inheritAges(unfixed map[finding.Key]*spanStart) {
	if len(unfixed) == 0 || a.result.Predecessors == nil {
		return
	}
	for _, opened := range a.opened {
		for _, key := range append(a.result.Predecessors(opened.Finding), opened.Key()) {
			if earlier := unfixed[key]; earlier != nil {
				opened.ageFrom(cmp.Or(earlier.firstOpenedAt, earlier.openedAt))
			}
		}
	}
}

func (s *spanStart) ageFrom(start time.Time) {
	if start.Before(cmp.Or(s.firstOpenedAt, s.openedAt)) {
		s.firstOpenedAt = start
	}
}

func (a *advancement) isUnread(e *finding.Exception) bool {
	return e != nil && a.unread[storableName(e.Name)]
}

func (a *advancement) inForce(e *finding.Exception) *finding.Exception {
	if e == nil || e.ExpiredAt(a.at) {
		return nil
	}
	return e
}

// sameAnnotations compares what can change without starting a state.
func sameAnnotations(a, b *finding.Finding) bool {
	return a.NewestPod == b.NewestPod && a.Revision == b.Revision && slices.Equal(a.Claimants, b.Claimants)
}

// sameState compares what the digest does not cover.
func sameState(a, b *finding.Finding) bool {
	return a.Severity == b.Severity && a.Result == b.Result && storableName(a.Team) == storableName(b.Team) &&
		a.IdleSince.Equal(b.IdleSince) && sameException(a.Exception, b.Exception)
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
