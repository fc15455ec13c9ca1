package finding

// CloseReason says why a finding is no longer reported.
type CloseReason string

// The reasons. Unproved is none: the finding must stay open.
const (
	Unproved      CloseReason = ""
	Fixed         CloseReason = "fixed"
	Deleted       CloseReason = "deleted"
	PolicyRemoved CloseReason = "policy_removed"
	OutOfScope    CloseReason = "out_of_scope"
)

// Prunes reports whether the reason rests on the scan's own choice of policies and namespaces.
// Only a scan that speaks for the whole audit may close a finding for such a reason.
func (r CloseReason) Prunes() bool { return r == PolicyRemoved || r == OutOfScope }

// Proof tells what a scan can prove about an earlier finding that it did not report.
type Proof func(Key) CloseReason
