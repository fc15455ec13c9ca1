package finding

import (
	"time"
)

// Status says whether a scan checked all that it should have.
type Status string

// The statuses. A failed scan has no Result; only the store records it.
const (
	Complete Status = "complete"
	Partial  Status = "partial"
	Failed   Status = "failed"
)

// Result is all that one scan found. Its lists are never nil, and their order is stable.
// Later scans share its slices and findings, so readers must not change them.
type Result struct {
	Cluster    string    `json:"cluster"`
	ClusterUID string    `json:"-"`
	Status     Status    `json:"status"`
	Objects    int       `json:"objects"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Namespaces lists the only namespaces that were scanned; it is empty for all of them.
	Namespaces []string `json:"namespaces,omitempty"`
	Policies   []Policy `json:"policies"`
	Gaps       []Gap    `json:"gaps"`
	// Excluded lists the resources that a policy matches but that the user chose not to read.
	Excluded []string `json:"excluded"`
	// Warnings are worth a person's attention but leave nothing unchecked.
	Warnings []string `json:"warnings"`
	// Exceptions lists every exception that was loaded, expired ones too.
	Exceptions       []ExceptionUse   `json:"exceptions"`
	UnreadExceptions UnreadExceptions `json:"-"`
	// PoliciesUnread is set where a source of policies could not be read, so that a policy which is
	// missing from Policies may still exist.
	PoliciesUnread bool  `json:"-"`
	Audit          Audit `json:"-"`
	// SeenNamespaces and SeenTeams let the record tell a clean namespace or team from a misspelt one.
	SeenNamespaces, SeenTeams []string `json:"-"`
	// TeamsLeftOut lists the teams that have a namespace outside Namespaces.
	TeamsLeftOut []string `json:"-"`
	// IgnoredExceptions counts exceptions in the cluster that lie outside the trusted namespaces.
	IgnoredExceptions int `json:"ignoredExceptions,omitempty"`
	// Skipped counts the files and documents that are no Kubernetes objects.
	Skipped int `json:"skipped,omitempty"`
	// Intake is how far other scanners' reports cover what was scanned.
	Intake Intake `json:"reports,omitzero"`
	// Findings are in the order of Compare, with no fingerprint twice. A finding that did not
	// change since the same scanner's previous scan is usually the same pointer.
	Findings []*Finding `json:"findings"`
	Proof    Proof      `json:"-"`
	// Unjudged reports whether a gap kept one of Policies from judging an owner, or an object that it owns.
	Unjudged func(Policy, Resource) bool `json:"-"`
	// Uncleared lists the sightings of an earlier finding that no report has cleared.
	Uncleared func(Open) []Sighting `json:"-"`
	// Predecessors lists the identities that a finding may have had under another owner.
	Predecessors func(*Finding) []Key `json:"-"`
	// Attribute gives the team and the exception for an earlier finding that waits for a pod, in whole or for some items.
	Attribute func(*Finding) (team string, exception *Exception) `json:"-"`
}

// Gap is something that should have been checked and was not. Subjects are unique within a Result.
type Gap struct {
	Subject string `json:"subject"`
	// Reason gives the cause and what to do about it.
	Reason string `json:"reason"`
}

// State says whether a policy or a rule took part in a scan.
type State string

// The states.
const (
	Evaluated    State = "evaluated"
	NotAuditable State = "not-auditable"
	Unsupported  State = "unsupported"
	// Skipped is a policy that the user left out by name.
	Skipped State = "skipped"
	// Invalid is a policy that does not compile, and NotEvaluated one that could not be read, in
	// whole or in part. Both are gaps, and their findings stay open.
	Invalid      State = "invalid"
	NotEvaluated State = "not-evaluated"
)

// Policy describes one policy, and what it did in a scan. Kind and Name together are unique in a Result.
type Policy struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Source is "built-in", "cluster" or "file:line".
	Source string `json:"source,omitempty"`
	// Matched and Failed count objects before roll-up.
	Matched int `json:"matched"`
	Failed  int `json:"failed"`
	// Partial is set when a gap or an excluded resource hid something that the policy should judge.
	Partial bool `json:"partial,omitempty"`
	// PassedOver lists the namespaces in which it matched an object and applied none of its rules.
	PassedOver []string `json:"passedOver,omitempty"`
	Rules      []Rule   `json:"rules,omitempty"`
}

// Rule is one check of a policy. Its name is unique in the policy and stable across edits.
type Rule struct {
	Name        string   `json:"name"`
	Severity    Severity `json:"severity"`
	State       State    `json:"state"`
	Reason      string   `json:"reason,omitempty"`
	Description string   `json:"description,omitempty"`
	Remediation string   `json:"remediation,omitempty"`
	// Caution says how applying the rule's patch can change a workload's behaviour.
	Caution string `json:"caution,omitempty"`
	// Controls name the controls that the rule gives evidence for, as "framework:id".
	Controls []string `json:"controls,omitempty"`
	// FormerName is what version 0.1 called the rule, where that differs. Findings, baselines and
	// exceptions under it carry over.
	FormerName string `json:"-"`
	// Replaces names a laxer rule of the policy, which does not run where this one does.
	Replaces string `json:"-"`
	// Judged counts the objects that the rule judged, before roll-up.
	Judged int `json:"judged"`
}
