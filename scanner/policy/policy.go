// Package policy is what every policy language is compiled to. The scanner knows only this.
package policy

import (
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Policy judges objects one at a time.
type Policy interface {
	// Plan says what the policy judges and needs among the types that a source holds.
	Plan(catalog *snapshot.Catalog) Plan
	// Judge may run on many goroutines at once. It must depend on nothing but what it gets from
	// the input, since its verdicts are reused.
	Judge(in *Input) Verdict
}

// Plan is a policy's part in a scan.
type Plan struct {
	// Policy has the name, kind, state and rules. The scanner fills in the counts.
	finding.Policy
	// Namespace is set for a policy that judges only the objects of one namespace, and causes reads nowhere else.
	Namespace string
	Targets   []Target
	Lookups   []Lookup
	// Revision changes when the policy comes to let more objects pass. A finding that another revision
	// last reported then closes as out of scope, and not as fixed.
	Revision int
	// Dormant names rules that the policy has but that its settings switch off.
	Dormant []string
	// Warnings are for the policy's author.
	Warnings []string
	// Concerns reports whether the policy could match anything in an API group. It decides
	// whether a group that cannot be discovered is a gap.
	Concerns func(group string) bool
	// Relay is set for a policy that passes on what other scanners found.
	Relay *Relay
}

// Target is a type whose objects a policy judges.
type Target struct {
	Type    *snapshot.Type
	Version string
	// VerdictFields is all that the verdict depends on in the object, its namespace and name included.
	// Objects that agree on it share a verdict. Nil means that the policy reads Input.Typed or
	// Input.Object as it likes, and is run on every object.
	VerdictFields *fields.Set
	// MessageFields is what only the messages of violations depend on.
	MessageFields *fields.Set
	// MayRead stands in for VerdictFields where a stored object lacks some values, and LookupFields
	// is what is read of looked-up objects besides their labels. Without them, everything may be read.
	MayRead, LookupFields *fields.Set
	// MayReadKey, if set, adds to MayRead the keys of VerdictFields that the policy picks by a wildcard.
	MayReadKey func(key string) bool
	// Implies is set where some of the reads are of another object, which the policy makes from a part
	// of this one. That part need not have all the fields of a whole object.
	Implies bool
	// MetadataOnly is set where the verdict is the same on what Need.MetadataOnly leaves of an object.
	MetadataOnly bool
	// Discreet is set where no violation repeats a value of a Secret, so that none has to be withheld.
	Discreet bool
}

// Lookup is a type that a policy reads while it judges other objects.
type Lookup struct {
	Type    *snapshot.Type
	Version string
	// Namespace is the one namespace that is read, or empty for all.
	Namespace string
	// Local is set where only the judged object's own namespace is read.
	Local bool
	// Summarizer is set where the objects are too large to keep, and only their summaries are needed.
	Summarizer snapshot.Summarizer
}

// WholePolicy is the rule of an error that kept all of a policy's rules from being evaluated.
const WholePolicy = "(policy)"

// Verdict is what one policy says of one object. The zero value is a pass.
type Verdict struct {
	// Miss names the criterion that the object does not meet. It is empty for a match.
	Miss string
	// Skipped names the rules that were not applied to this object.
	Skipped    []string
	Violations []Violation
	// Risk is what the object exposes and reaches. All findings of its top owner carry it.
	Risk finding.Risk
	// Overrun is the time that an evaluation took before a limit stopped it.
	Overrun time.Duration
}

// Violation is a rule that an object breaks, or that could not be evaluated on it.
type Violation struct {
	Rule string
	// Instance tells apart several violations of one rule that each deserve their own finding.
	Instance string
	Result   finding.Outcome
	// Items are what is at fault in the object: containers, subjects, volumes or rights. They hold
	// no pod's name, nor anything else that a rollout changes.
	Items []string
	// Severity overrides the rule's.
	Severity finding.Severity
	// Controls overrides the rule's, where a violation need not break them all or may break more.
	Controls []string
	Message  string
	Field    string
	// Patch proposes a fix. Its parents need not exist, and the scanner proves it before use.
	Patch []finding.Operation
	// Path is set where the violation is a path.
	Path *finding.Path
	// Exception is set where the policy's own language exempts the object.
	Exception *finding.Exception
}

// Miss is the verdict on an object that the policy does not match.
func Miss(criterion string) Verdict { return Verdict{Miss: criterion} }

// Failed is the verdict where an error kept every rule from being evaluated.
func Failed(err error) Verdict {
	return Verdict{Violations: []Violation{{Rule: WholePolicy, Result: finding.Error, Message: err.Error()}}}
}

// Breaks reports whether the verdict holds a violation of the rule.
func (v *Verdict) Breaks(rule string) bool {
	return slices.ContainsFunc(v.Violations, func(violation Violation) bool { return violation.Rule == rule })
}

// Judged reports whether the rule was evaluated, whatever came of it.
func (v *Verdict) Judged(rule string) bool {
	return v.Miss == "" && !slices.Contains(v.Skipped, rule) && (rule == WholePolicy || !v.Breaks(WholePolicy))
}

// Inert is a policy that is listed but judges nothing: unsupported, invalid or not auditable.
type Inert struct{ finding.Policy }

// Plan lists the policy.
func (i *Inert) Plan(*snapshot.Catalog) Plan { return Plan{Policy: i.Policy} }

// Judge is never called, as the plan has no targets.
func (i *Inert) Judge(*Input) Verdict { return Miss(i.Reason) }

// Exception accepts findings of any policy.
type Exception interface {
	Describe() finding.ExceptionUse
	// Policies lists the policies that it is for, each with or without its kind.
	Policies() []string
	// Clusters names the only clusters that it is for, and is empty for all.
	Clusters() []string
	// NamesRule reports whether it is for the rule of a finding of these policies.
	NamesRule(*finding.Finding) bool
	// Accepts reports whether it is for all that offends in a finding.
	Accepts(*finding.Finding) bool
	// Reads is what Covers reads of the content.
	Reads() *fields.Set
	// Covers reports whether it is for the object that a finding is reported on.
	Covers(in *Input) bool
}
