package intake

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/zeebo/xxh3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/scanner/finding"
)

// What Trivy Operator calls things.
const (
	trivyGroup     = "aquasecurity.github.io"
	kindLabel      = "trivy-operator.resource.kind"
	namespaceLabel = "trivy-operator.resource.namespace"
	// nameLabel is an annotation where the name is too long for a label.
	nameLabel     = "trivy-operator.resource.name"
	ttlAnnotation = "trivy-operator.aquasecurity.github.io/report-ttl"
)

// lifeWithoutTTL is how long a report counts where the operator is set never to renew it.
const lifeWithoutTTL = 7 * 24 * time.Hour

// writtenImageReport is the part of a VulnerabilityReport that is used.
type writtenImageReport struct {
	envelope
	Report struct {
		Updated  metav1.Time `json:"updateTimestamp"`
		Registry struct {
			Server string `json:"server"`
		} `json:"registry"`
		Artifact struct {
			Repository string `json:"repository"`
			Tag        string `json:"tag"`
			Digest     string `json:"digest"`
		} `json:"artifact"`
		Summary struct {
			Critical int `json:"criticalCount"`
			High     int `json:"highCount"`
		} `json:"summary"`
		Vulnerabilities []writtenVulnerability `json:"vulnerabilities"`
	} `json:"report"`
}

type writtenVulnerability struct {
	ID        string `json:"vulnerabilityID"`
	Package   string `json:"resource"`
	Installed string `json:"installedVersion"`
	Fixed     string `json:"fixedVersion"`
	Severity  string `json:"severity"`
	Title     string `json:"title"`
	Link      string `json:"primaryLink"`
}

// imageReport is the summary of a VulnerabilityReport: one image of one workload.
type imageReport struct {
	header
	// id changes when the image is scanned again.
	id string
	// The workload, in the report's own namespace. The UID is empty where the report does not give it.
	kind, name string
	uid        types.UID

	image              image
	scannedAt, expires time.Time
	counts             finding.AdvisoryCounts
	// taken has the vulnerabilities that become findings, by id. Images on one base share them in memory.
	taken []unique.Handle[vulnerability]
	// lesser has the sorted hashes of the less severe advisories, so that one whose rating drops is not taken for fixed.
	lesser []uint32
}

// vulnerability is one advisory in one package.
type vulnerability struct {
	id, pkg, installed, title string
	severity                  finding.Severity
	finding.Advisory
}

// imageSummarizer reduces VulnerabilityReports.
type imageSummarizer struct{ leastSeverity finding.Severity }

func (s imageSummarizer) Summarize(object []byte) (*metav1.ObjectMeta, any) {
	var written writtenImageReport
	// Growing the list as it is read would allocate more than all the rest.
	if entries := bytes.Count(object, []byte(`"vulnerabilityID"`)); entries > 0 {
		written.Report.Vulnerabilities = make([]writtenVulnerability, 0, entries)
	}
	metadata, h := decode(object, &written, &written.envelope)
	r := &imageReport{header: h}
	r.readWorkload(&written.envelope)
	if h.problem != "" {
		return metadata, r
	}
	artifact := written.Report.Artifact
	if artifact.Repository == "" {
		r.note("it names no image")
		return metadata, r
	}
	r.image = image{clipped(repositoryOf(written.Report.Registry.Server, artifact.Repository), longestMessage), clipped(artifact.Tag, longestName), clipped(artifact.Digest, longestName)}
	r.readTimes(&written)
	r.id = identify(r.resource.Name, r.scannedAt.String())
	r.readVulnerabilities(written.Report.Vulnerabilities, s.leastSeverity)
	if summary := written.Report.Summary; written.Report.Vulnerabilities == nil || summary.Critical+summary.High > len(written.Report.Vulnerabilities) {
		r.note("its list of vulnerabilities is missing, or shorter than its summary says")
	}
	return metadata, r
}

func (r *imageReport) readWorkload(e *envelope) {
	labels := e.Metadata.Labels
	r.kind = labels[kindLabel]
	r.name = clipped(cmp.Or(labels[nameLabel], e.Metadata.Annotations[nameLabel]), longestName)
	for _, owner := range e.Metadata.OwnerReferences {
		// The operator drops the annotation when it marks a report for deletion.
		if r.name == "" || owner.Kind == r.kind && owner.Name == r.name {
			r.kind = owner.Kind
			r.name = owner.Name
			r.uid = owner.UID
		}
	}
	if namespace := labels[namespaceLabel]; namespace != "" && namespace != e.Metadata.Namespace {
		r.name = ""
		r.note("it is about the namespace %s, which is not its own", namespace)
	}
	if r.kind == "" || r.name == "" {
		r.note("it names no workload")
	}
}

func (r *imageReport) readTimes(written *writtenImageReport) {
	created := written.Metadata.Created.Time
	r.scannedAt = cmp.Or(written.Report.Updated.Time, created).UTC()
	// The API server's own time cannot be forged, and it is the one that the operator counts from.
	start := r.scannedAt
	if !created.IsZero() && created.Before(start) {
		start = created.UTC()
	}
	ttl, err := time.ParseDuration(written.Metadata.Annotations[ttlAnnotation])
	// The operator sets it to zero to delete an old revision's report, which says nothing of its own health.
	if err != nil || ttl <= 0 {
		ttl = lifeWithoutTTL
	}
	r.expires = start.Add(ttl)
	if r.scannedAt.IsZero() {
		r.note("it does not say when the image was scanned")
	}
}

func (r *imageReport) readVulnerabilities(written []writtenVulnerability, least finding.Severity) {
	worst := make(map[string]finding.Severity, len(written))
	for i := range written {
		v := &written[i]
		if v.ID == "" || len(v.ID) > longestName {
			r.note("vulnerability %d has no valid id", i+1)
			continue
		}
		severity := severityOf(v.Severity)
		if severity.AtLeast(worst[v.ID]) {
			worst[v.ID] = severity
		}
		if !severity.AtLeast(least) {
			r.lesser = append(r.lesser, hashOfID(v.ID))
			continue
		}
		r.taken = append(r.taken, unique.Make(vulnerability{
			id: v.ID, pkg: clipped(v.Package, longestName), installed: clipped(v.Installed, longestName), title: clipped(v.Title, longestName),
			severity: severity, Advisory: finding.Advisory{Link: safeLink(v.Link), FixedVersion: clipped(v.Fixed, longestName)},
		}))
	}
	slices.SortStableFunc(r.taken, func(a, b unique.Handle[vulnerability]) int { return strings.Compare(a.Value().id, b.Value().id) })
	slices.Sort(r.lesser)
	r.taken = slices.Clone(r.taken)
	r.lesser = slices.Clone(slices.Compact(r.lesser))
	counts := map[finding.Severity]int{}
	for _, severity := range worst {
		counts[severity]++
	}
	r.counts = finding.AdvisoryCounts{
		Critical: counts[finding.Critical], High: counts[finding.High], Medium: counts[finding.Medium], Low: counts[finding.Low], Unknown: counts[finding.Info],
	}
}

// severityOf gives info for an advisory that nobody has rated, which Trivy calls UNKNOWN.
func severityOf(written string) finding.Severity {
	for _, severity := range [...]finding.Severity{finding.Critical, finding.High, finding.Medium, finding.Low} {
		if strings.EqualFold(written, string(severity)) {
			return severity
		}
	}
	return finding.Info
}

func hashOfID(id string) uint32 { return uint32(xxh3.HashString(id)) }

// takes reports whether the advisory is among those that become findings.
func (r *imageReport) takes(id string) bool {
	_, found := slices.BinarySearchFunc(r.taken, id, func(v unique.Handle[vulnerability], id string) int { return strings.Compare(v.Value().id, id) })
	return found
}

// listsAsLesser reports whether the advisory is there, below the severity that is taken in.
func (r *imageReport) listsAsLesser(id string) bool {
	_, found := slices.BinarySearch(r.lesser, hashOfID(id))
	return found
}
