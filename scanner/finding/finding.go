// Package finding holds the values that a scan produces and that the store and the reports consume.
package finding

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// Outcome tells a broken rule from a rule that could not be evaluated.
type Outcome string

// The outcomes. Passes are counted, never listed.
const (
	Fail  Outcome = "fail"
	Error Outcome = "error"
)

// Finding is one rule that one object does not pass.
type Finding struct {
	Fingerprint string `json:"fingerprint"`
	Policy      string `json:"policy"`
	PolicyKind  string `json:"policyKind"`
	Rule        string `json:"rule"`
	// Instance tells apart several findings of one rule on one object.
	Instance string `json:"instance,omitempty"`
	// FormerRule is the rule's Rule.FormerName.
	FormerRule string   `json:"-"`
	Result     Outcome  `json:"result"`
	Severity   Severity `json:"severity"`
	Message    string   `json:"message"`
	Resource   Resource `json:"resource"`
	Team       string   `json:"team,omitempty"`
	// Items are what is at fault in the object, sorted: containers, subjects, volumes or rights.
	Items []string `json:"items,omitempty"`
	// PodItems are those among them that only its pods have, and not its template.
	PodItems []string `json:"-"`
	Cause    Cause    `json:"cause,omitempty"`
	// Series is set where Resource stands for all objects whose generated names start with its name.
	Series bool `json:"series,omitempty"`
	// NeedsSecrets is Path.NeedsSecrets, for the store, which does not load paths to compare findings.
	NeedsSecrets bool `json:"-"`
	// Claimants has some of the offending workloads, where it could not be checked that Resource owns them.
	Claimants []Resource `json:"-"`
	// NewestPod is when the last of the offending pods was made, in Unix seconds, where only pods offend.
	NewestPod int64 `json:"-"`
	// Revision is that of the policy when it last reported the finding.
	Revision int `json:"-"`
	// IdleSince is set while a stored finding waits for a pod that could show it fixed.
	IdleSince time.Time `json:"idleSince,omitzero"`
	// Pods counts the pods that break the rule and were rolled up into Resource.
	Pods  int         `json:"pods,omitempty"`
	Field string      `json:"field,omitempty"`
	Patch []Operation `json:"patch,omitempty"`
	// Guards are the tests that make Patch fail on an object that has changed since.
	Guards      []Operation `json:"-"`
	Remediation string      `json:"remediation,omitempty"`
	Controls    []string    `json:"controls,omitempty"`
	Location    *Location   `json:"location,omitempty"`
	Exception   *Exception  `json:"exception,omitempty"`
	Origin      Origin      `json:"origin,omitzero"`
	// MatchedBy names every exception that matches, also one that has expired or was outgrown.
	MatchedBy []string `json:"-"`
	// Risk is that of Resource, and so the same in all its findings.
	Risk
	// Advisory is set for a vulnerability, and Sightings for all that another scanner reported.
	Advisory  *Advisory  `json:"advisory,omitempty"`
	Sightings []Sighting `json:"sightings,omitempty"`
	// Path is set where the finding is a path.
	Path *Path `json:"path,omitempty"`
}

// Resource names the object that a finding is reported on.
type Resource struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Group is the API group, empty for the core group.
func (r Resource) Group() string {
	if group, _, found := strings.Cut(r.APIVersion, "/"); found {
		return group
	}
	return ""
}

// String gives "Kind namespace/name", or "Kind name" for a cluster-scoped object.
func (r Resource) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Operation is one step of an RFC 6902 patch: add, replace or remove.
type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Location is where an object starts in a file. Lines count from 1.
type Location struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Compare orders findings worst first, then by policy, rule and object.
func Compare(a, b *Finding) int {
	if order := b.Severity.Rank() - a.Severity.Rank(); order != 0 {
		return order
	}
	if a.Policy != b.Policy {
		return strings.Compare(a.Policy, b.Policy)
	}
	if a.Rule != b.Rule {
		return strings.Compare(a.Rule, b.Rule)
	}
	if a.Resource.Namespace != b.Resource.Namespace {
		return strings.Compare(a.Resource.Namespace, b.Resource.Namespace)
	}
	return cmp.Or(strings.Compare(a.Resource.Kind, b.Resource.Kind), strings.Compare(a.Resource.Name, b.Resource.Name),
		strings.Compare(a.Fingerprint, b.Fingerprint))
}
