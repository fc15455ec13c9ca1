package finding

import (
	"slices"
	"strings"
	"time"
)

// The policies that take in other scanners' reports.
const (
	VulnerabilitiesPolicy = "vulnerabilities"
	VulnerabilityKind     = "VulnerabilityReport"
	// PolicyReportsPolicy stands for all policies of PolicyReportKind, which are named SOURCE:POLICY.
	PolicyReportsPolicy = "policy-reports"
	PolicyReportKind    = "PolicyReport"
)

// Category keeps the many findings about images apart from the rest.
type Category string

// The categories.
const (
	Configuration   Category = "configuration"
	Vulnerabilities Category = "vulnerabilities"
)

// Categories lists every category.
func Categories() []Category { return []Category{Configuration, Vulnerabilities} }

// CategoryOf gives the category of a kind of policy.
func CategoryOf(policyKind string) Category {
	if policyKind == VulnerabilityKind {
		return Vulnerabilities
	}
	return Configuration
}

// Advisory is what a vulnerability's report says beside its id.
type Advisory struct {
	// Link is an http or https address, or empty.
	Link string `json:"link,omitempty"`
	// FixedVersion is empty where no fix has been released.
	FixedVersion string `json:"fixedVersion,omitempty"`
}

// IsFixableCritical reports whether the finding is a critical vulnerability that has a fix.
func (f *Finding) IsFixableCritical() bool {
	return f.Severity == Critical && f.Advisory != nil && f.Advisory.FixedVersion != ""
}

// WithVulnerabilities returns a copy of the path that has some more of them.
func (p *Path) WithVulnerabilities(ids []string) *Path {
	changed := *p
	changed.Vulnerabilities = Union(p.Vulnerabilities, ids)
	return &changed
}

// Sighting is a place where another scanner saw a finding. The finding closes only once reports
// have cleared every such place.
type Sighting struct {
	// Container and Image are set for a vulnerability.
	Container string `json:"container,omitempty"`
	Image     string `json:"image,omitempty"`
	// Kind is that of the objects that a policy report named, and Item what it named within them.
	Kind string `json:"kind,omitempty"`
	Item string `json:"item,omitempty"`
	// ClusterWide is set where a cluster-wide report saw it, which no namespaced one can overrule.
	ClusterWide bool `json:"clusterWide,omitempty"`
	// Contradicted identifies the reports that said otherwise at the same time, and so prove nothing.
	Contradicted []string `json:"contradicted,omitempty"`
}

// SamePlace reports whether two sightings differ at most in the reports that they contradict.
func (s Sighting) SamePlace(other Sighting) bool {
	return s.Container == other.Container && s.Image == other.Image && s.Kind == other.Kind && s.Item == other.Item && s.ClusterWide == other.ClusterWide
}

// Covers reports whether one of a finding's items comes from this place.
func (s Sighting) Covers(item string) bool {
	return item == s.Item || s.Container != "" && strings.HasPrefix(item, s.Container+": ")
}

// Images lists the images that have a vulnerability.
func (f *Finding) Images() []string {
	var images []string
	for _, s := range f.Sightings {
		if s.Image != "" && !slices.Contains(images, s.Image) {
			images = append(images, s.Image)
		}
	}
	return images
}

// Intake is how far other scanners' reports cover a cluster. Each scan is given the last one's,
// since only the record can tell a scanner that has stopped from one that was never there.
type Intake struct {
	// Vulnerabilities is nil where they are not taken in.
	Vulnerabilities *VulnerabilityCoverage `json:"vulnerabilities,omitempty"`
	// Sources are the scanners that write policy reports.
	Sources []ReportSource `json:"sources,omitempty"`
	// Malformed lists the first reports that could not be taken in whole, each with the reason.
	Malformed []string `json:"malformed,omitempty"`
}

// VulnerabilityCoverage counts the workloads, and those whose images all have a current report.
type VulnerabilityCoverage struct {
	Workloads int `json:"workloads"`
	Current   int `json:"current"`
	// LeastSeverity is the lowest that becomes a finding.
	LeastSeverity Severity `json:"leastSeverity"`
	// DueAt is when the scanner has to write its next report. It is zero if it has never written one.
	DueAt time.Time `json:"dueAt,omitzero"`
	// GoneSince is the first of the latest scans that all found no report, although there had been some.
	GoneSince time.Time `json:"goneSince,omitzero"`
	// Images has every container of every workload, in order.
	Images []ImageReport `json:"-"`
	// Lacking has those among Images that keep a workload from counting as current.
	Lacking []ImageReport `json:"lacking,omitempty"`
}

// ImageReport is what is known of the image of one container.
type ImageReport struct {
	Resource  Resource `json:"resource"`
	Team      string   `json:"team,omitempty"`
	Container string   `json:"container"`
	Image     string   `json:"image"`
	// Injected is set for a container that only pods have. Trivy scans templates, and never sees it.
	Injected bool `json:"injected,omitempty"`
	// Reason says why there is no current report, and is empty where there is one.
	Reason string `json:"reason,omitempty"`
	// Counts is nil where there is no report at all.
	Counts *AdvisoryCounts `json:"counts,omitempty"`
}

// AdvisoryCounts counts the advisories of an image, whether or not they become findings.
type AdvisoryCounts struct {
	Critical int `json:"critical"`
	High     int `json:"high"`
	Medium   int `json:"medium"`
	Low      int `json:"low"`
	Unknown  int `json:"unknown"`
}

// ReportSource is a scanner that writes policy reports.
type ReportSource struct {
	Name string `json:"name"`
	// ClusterWide is set where it reports on more than one namespace, and so is no tenant's own.
	ClusterWide bool `json:"clusterWide,omitempty"`
	// Examples has a few objects that it reported on. While one exists, its reports should too.
	Examples []Resource `json:"examples"`
}
