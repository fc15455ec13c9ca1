// Package upgrade checks what would break in a later release of Kubernetes.
package upgrade

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Target is the minor number of the release to upgrade to. Zero is the default.
type Target int

// ParseTarget reads a version such as 1.36 or v1.36.2. An empty one is the default.
func ParseTarget(text string) (Target, error) {
	if text == "" {
		return 0, nil
	}
	const latestPlausible = 999
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 || parsed.Minor() == 0 || parsed.Minor() > latestPlausible {
		return 0, fmt.Errorf("%q is not a release of Kubernetes; write it like 1.%d", text, snapshot.LibraryMinor)
	}
	return Target(parsed.Minor()), nil
}

// String is empty for the default.
func (t Target) String() string {
	if t == 0 {
		return ""
	}
	return fmt.Sprintf("1.%d", int(t))
}

// minorFor is by default the release after a cluster's, and for files the newest that assay knows.
func (t Target) minorFor(catalog *snapshot.Catalog) int {
	switch {
	case t != 0:
		return int(t)
	case catalog.Minor != 0:
		return catalog.Minor + 1
	}
	return snapshot.LibraryMinor
}

// Checks gives removed-api and node-version.
func Checks(target Target) []policy.Policy {
	return []policy.Policy{nodeVersion{target}, newRemovedAPI(target)}
}

// plan has the target as its revision: an object that passes for another release has not been fixed.
func (t Target) plan(catalog *snapshot.Catalog, name string, rule finding.Rule) policy.Plan {
	rule.Severity = finding.Medium
	rule.Controls = []string{"nsa:patching"}
	plan := policy.CheckPlan(name, rule)
	plan.Revision = t.minorFor(catalog)
	return plan
}
