package policy

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Relay is set in the plan of an Analysis that passes on what other scanners found. It has no
// targets and no rules, since only their reports tell which objects and rules there are.
type Relay struct {
	// Source is the name by which --reports chooses it.
	Source string
	// Idle is set where no such reports are served.
	Idle bool
	// Kinds names what the reports speak of. The scan reads the metadata of those where it may. It can be nil.
	Kinds func(*World) []schema.GroupKind
}

// Relayed is the Conclusion of such an Analysis.
type Relayed struct {
	Owners []RelayedOwner
	// Policies take the place of the plan's own in the result.
	Policies []finding.Policy
	Warnings []string
	Intake   finding.Intake
	// Prove says what the reports show of an earlier finding, and which of its sightings they have not
	// cleared. It gives finding.Unproved where it knows nothing of the object, which may be gone.
	Prove func(finding.Open) (finding.CloseReason, []finding.Sighting)
}

// RelayedOwner is what the reports hold against one top owner.
type RelayedOwner struct {
	Owner finding.Resource
	// Members are objects that roll up into it. There is none where the owner was not read.
	Members []*snapshot.Object
	// Version changes whenever Findings would give something else under the same plan.
	Version uint64
	// Findings makes them anew. The scanner adds the resource, team, risk, exception and fingerprint.
	Findings func() []*finding.Finding
}

// Record is what a scan knows beyond its snapshot, for a Relay.
type Record struct {
	// Namespaces are the only ones that are scanned, and Skipped the policies that the user left out.
	Namespaces, Skipped []string
	// Policies are the scan's own.
	Policies []finding.Policy
	// Intake is that of the last recorded scan, and OpenKinds are the kinds that findings are open on.
	Intake    finding.Intake
	OpenKinds []schema.GroupKind
}

// Conclusion runs a policy that FromAnalysis made, once a scan.
func (w *World) Conclusion(p Policy) *Conclusion {
	type key struct{ *analysed }
	a := p.(*analysed)
	return Shared(w, key{a}, func() *Conclusion { return a.conclude(w) })
}

// Need is what a lookup asks for in one namespace, or in all of them.
func (l Lookup) Need(namespace string) snapshot.Need {
	need := l.Type.Need(l.Version, namespace)
	need.Summarizer = l.Summarizer
	return need
}
