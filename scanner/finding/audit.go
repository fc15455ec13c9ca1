package finding

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Audit is what a cluster is checked against, and where. A cluster's history has one at a time.
type Audit struct {
	// PodSecurity is LEVEL[:VERSION], or empty.
	PodSecurity string `json:"podSecurity,omitempty"`
	// PodSecurityConfig is set where the API server's configuration gives the default levels.
	PodSecurityConfig bool     `json:"podSecurityConfig,omitempty"`
	Packs             []string `json:"packs,omitempty"`
	ClusterPolicies   bool     `json:"clusterPolicies,omitempty"`
	// Reports are the kinds of other scanners' reports to take in, and ReportsInUse those among them
	// that the cluster has. Only dropping one of the latter leaves anything out.
	Reports               []string `json:"reports,omitempty"`
	ReportsInUse          []string `json:"reportsInUse,omitempty"`
	VulnerabilitySeverity Severity `json:"vulnerabilitySeverity,omitempty"`
	// TargetVersion is the release that the upgrade pack checks for, if it was named.
	TargetVersion string `json:"targetVersion,omitempty"`
	// FilePolicies has the qualified names of the policies that come from files.
	FilePolicies   []string `json:"filePolicies,omitempty"`
	FileExceptions bool     `json:"fileExceptions,omitempty"`
	// FilesBroken is set where the files have a fault, and so may hold more than those.
	FilesBroken bool     `json:"-"`
	Skipped     []string `json:"skipped,omitempty"`
	// Namespaces is empty for all of them.
	Namespaces []string `json:"namespaces,omitempty"`
}

// LeavesOut names all that an earlier audit checked and this one does not. A policy that was added
// to a source, or removed from it, is not among that.
func (a Audit) LeavesOut(earlier Audit) (missing []string) {
	level, version, _ := strings.Cut(a.PodSecurity, ":")
	earlierLevel, earlierVersion, _ := strings.Cut(earlier.PodSecurity, ":")
	switch levels := []string{"", "baseline", "namespace", "restricted"}; {
	case slices.Index(levels, level) < slices.Index(levels, earlierLevel):
		missing = append(missing, "Pod Security "+earlierLevel)
	case earlierLevel != "" && minorOf(version) < minorOf(earlierVersion):
		missing = append(missing, "Pod Security's checks after "+version)
	case earlier.PodSecurityConfig && !a.PodSecurityConfig && level != "restricted":
		missing = append(missing, "the configuration of Pod Security")
	}
	for _, pack := range earlier.Packs {
		if !slices.Contains(a.Packs, pack) {
			missing = append(missing, "the built-in pack "+pack)
		}
	}
	if earlier.ClusterPolicies && !a.ClusterPolicies {
		missing = append(missing, "the cluster's policies")
	}
	for _, name := range Without(earlier.ReportsInUse, a.Reports) {
		missing = append(missing, "other scanners' results: --reports "+name)
	}
	if least := earlier.VulnerabilitySeverity; least != "" && !least.AtLeast(a.VulnerabilitySeverity) {
		missing = append(missing, "vulnerabilities below "+string(a.VulnerabilitySeverity))
	}
	remains := func(name string) bool { return slices.Contains(a.FilePolicies, name) }
	if len(earlier.FilePolicies) > 0 && !slices.ContainsFunc(earlier.FilePolicies, remains) {
		missing = append(missing, "the policy files, which held "+earlier.FilePolicies[0])
	}
	for _, name := range a.Skipped {
		if !slices.Contains(earlier.Skipped, name) {
			missing = append(missing, "the skipped policy "+name)
		}
	}
	if len(a.Namespaces) > 0 && len(earlier.Namespaces) == 0 {
		missing = append(missing, "all namespaces but "+strings.Join(a.Namespaces, ", "))
	}
	for _, namespace := range earlier.Namespaces {
		if len(a.Namespaces) > 0 && !slices.Contains(a.Namespaces, namespace) {
			missing = append(missing, "the namespace "+namespace)
		}
	}
	return missing
}

// Differences names all that this audit leaves out of another, or adds to it.
func (a Audit) Differences(other Audit) []string {
	differences := slices.Concat(a.LeavesOut(other), other.LeavesOut(a))
	if a.FileExceptions != other.FileExceptions {
		differences = append(differences, "exceptions from files")
	}
	if a.TargetVersion != other.TargetVersion {
		differences = append(differences, "the target version")
	}
	return differences
}

// minorOf reads a version such as v1.34. Anything else means the latest.
func minorOf(version string) int {
	_, digits, _ := strings.Cut(version, ".")
	if minor, err := strconv.Atoi(digits); err == nil {
		return minor
	}
	return math.MaxInt
}
