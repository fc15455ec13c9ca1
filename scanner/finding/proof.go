package finding

import (
	"strings"
	"time"
)

// CloseReason says why a finding is no longer reported.
type CloseReason string

// The reasons for which a finding closes.
const (
	Fixed         CloseReason = "fixed"
	Deleted       CloseReason = "deleted"
	PolicyRemoved CloseReason = "policy_removed"
	OutOfScope    CloseReason = "out_of_scope"
)

// The reasons for which it stays open.
const (
	// Unproved says that something which the finding depends on was not checked.
	Unproved CloseReason = ""
	// AwaitingPod says that only a pod could show the finding fixed, and there is none now.
	AwaitingPod CloseReason = "awaiting_pod"
	// AwaitingReport says that only another scanner's report could show it fixed, and there is none now.
	AwaitingReport CloseReason = "awaiting_report"
)

// Closes reports whether the reason is proof enough to close a finding.
func (r CloseReason) Closes() bool { return r != Unproved && r != AwaitingPod && r != AwaitingReport }

// Open is what a scan needs to know of an earlier finding to say what became of it.
type Open struct {
	Key
	Cause                Cause
	Series, NeedsSecrets bool
	Claimants            []Resource
	Sightings            []Sighting
	NewestPod            int64
	Revision             int
	OpenedAt, IdleSince  time.Time
}

// Proof tells what a scan can prove about an earlier finding that it did not report.
type Proof func(Open) CloseReason

// Cause says where a workload's fault lies, if that is not the reported object itself.
type Cause string

// The causes.
const (
	// InPods says that the template never broke the rule, as with an injected sidecar.
	InPods Cause = "pods"
	// InOldPods says that the template broke the rule, and has been fixed.
	InOldPods Cause = "old-pods"
)

// The ends of messages that name a cause.
const (
	OnlyPodsNote      = " (in its pods, not in its template)"
	templateFixedNote = " (the template is fixed, and older pods remain)"
)

// AfterBrokenTemplate returns a copy of a finding that only pods have now, and that had another
// cause before. A scan sees only that the template passes; the history shows that
// it once failed. A template that was not judged, as when its owner is gone, is not called fixed.
func (f *Finding) AfterBrokenTemplate(earlier Cause) *Finding {
	changed := *f
	changed.Cause = earlier
	if message, passes := strings.CutSuffix(f.Message, OnlyPodsNote); passes {
		changed.Cause = InOldPods
		changed.Message = message + templateFixedNote
	}
	return &changed
}
