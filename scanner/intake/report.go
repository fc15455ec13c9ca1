package intake

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// The longest texts that are taken from a report, in bytes.
const (
	longestName    = 253
	longestMessage = 1024
)

// envelope is what all reports have in common, as they are written.
type envelope struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string                  `json:"name"`
		Namespace       string                  `json:"namespace"`
		UID             types.UID               `json:"uid"`
		Created         metav1.Time             `json:"creationTimestamp"`
		Labels          map[string]string       `json:"labels"`
		Annotations     map[string]string       `json:"annotations"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
}

// header is what all summaries have in common.
type header struct {
	resource finding.Resource
	// hash covers the report's whole content.
	hash uint64
	// problem says why the report is malformed. What it reports may still be taken in, but it clears nothing.
	problem string
}

// decode fills in a written report and its envelope. One that does not fit has only its envelope.
func decode(object []byte, written any, e *envelope) (*metav1.ObjectMeta, header) {
	h := header{hash: xxh3.Hash(object)}
	err := json.Unmarshal(object, written, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		// The library's own error would quote the value.
		h.problem = "it does not have the shape of its kind"
		if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
			h.problem = "the value at " + text.Clip(string(mismatch.JSONPointer), longestName) + " is not of the right type"
		}
		_ = json.Unmarshal(object, e, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // The API server has checked the metadata.
	}
	h.resource = finding.Resource{APIVersion: e.APIVersion, Kind: e.Kind, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}
	return &metav1.ObjectMeta{Namespace: e.Metadata.Namespace, Name: e.Metadata.Name, UID: e.Metadata.UID}, h
}

// note keeps the first problem.
func (h *header) note(format string, args ...any) {
	if h.problem == "" {
		h.problem = fmt.Sprintf(format, args...)
	}
}

// identify gives a short name for Sighting.Contradicted.
func identify(parts ...string) string {
	return strconv.FormatUint(xxh3.HashString(strings.Join(parts, "\x00")), 36)
}

// clipped shortens a text from a report, and puts it on one line.
func clipped(given string, limit int) string {
	return policy.Detach(strings.Join(strings.Fields(text.Clip(given, 2*limit)), " "), limit)
}

// safeLink returns an address only if a browser would fetch it over HTTP, and it holds no credential.
func safeLink(given string) string {
	address, err := url.Parse(given)
	if err != nil || len(given) > longestMessage || address.Host == "" || address.User != nil || address.Scheme != "http" && address.Scheme != "https" {
		return ""
	}
	return address.String()
}

// malformed lists the reports that could not be taken in whole.
type malformed struct {
	listed []string
	count  int
	gaps   []finding.Gap
	// inNamespace counts by namespace, so that one tenant's reports cannot fill the list.
	inNamespace map[string]int
}

// add notes a report's problem. That of a cluster-wide one is a gap. A tenant may be able to write a
// namespaced one, and must not be able to make the cluster's scans partial.
func (m *malformed) add(report finding.Resource, problem string) {
	const mostListed, mostInNamespace = 50, 5
	if m.inNamespace == nil {
		m.inNamespace = map[string]int{}
	}
	m.count++
	m.inNamespace[report.Namespace]++
	if len(m.listed) == mostListed || m.inNamespace[report.Namespace] > mostInNamespace {
		return
	}
	m.listed = append(m.listed, report.String()+": "+problem)
	if report.Namespace == "" {
		m.gaps = append(m.gaps, finding.Gap{Subject: report.String(), Reason: "it is malformed: " + problem})
	}
}

// conclude adds the list to a conclusion.
func (m *malformed) conclude(c *policy.Conclusion) {
	slices.Sort(m.listed)
	if more := m.count - len(m.listed); more > 0 {
		m.listed = append(m.listed, fmt.Sprintf("and %d more", more))
	}
	c.Relayed.Intake.Malformed = m.listed
	c.Gaps = append(c.Gaps, m.gaps...)
	for _, entry := range m.listed {
		c.Relayed.Warnings = append(c.Relayed.Warnings, "malformed report: "+entry)
	}
}
