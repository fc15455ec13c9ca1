package history

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Images lists images, each with where it runs or ran.
func Images(found store.Images) answer.Answer {
	return answer.Answer{
		Value:    found,
		Coverage: &found.Coverage,
		Columns: []string{"image", "digest", "cluster", "api_version", "kind", "namespace", "name", "container", "team", "first_seen", "last_seen", "in_use",
			"critical", "high", "medium", "low", "unknown", "report_is_current"},
		Rows: func(add func(...string)) {
			for _, gap := range found.Coverage.Gaps {
				add("(not checked) "+gap.Gap.Subject+": "+gap.Reason, "", gap.Cluster)
			}
			for _, i := range found.Images {
				r := i.Resource
				cells := []string{i.Image.Image, i.Digest, i.Cluster, r.APIVersion, r.Kind, r.Namespace, r.Name, i.Container, i.Team,
					report.Timestamp(i.FirstSeen), report.Timestamp(i.LastSeen), strconv.FormatBool(i.InUse)}
				if v := i.Vulnerabilities; v != nil {
					for _, count := range []int{v.Critical, v.High, v.Medium, v.Low, v.Unknown} {
						cells = append(cells, strconv.Itoa(count))
					}
					cells = append(cells, strconv.FormatBool(v.Current))
				} else {
					cells = append(cells, make([]string, 6)...)
				}
				add(cells...)
			}
		},
		Text: func(t *answer.Text) {
			if len(found.Images) == 0 {
				t.Linef("No image on record matches.")
				return
			}
			t.Row("IMAGE", "DIGEST", "CLUSTER", "WORKLOAD", "CONTAINER", "TEAM", "FIRST SEEN", "LAST SEEN", "VULNERABILITIES")
			for _, i := range found.Images {
				last := report.Moment(i.LastSeen)
				if !i.InUse {
					last += " (gone)"
				}
				name, _, _ := strings.Cut(i.Image.Image, "@") // The digest has its own column.
				t.Row(name, Label(ShortDigest(i.Digest)), i.Cluster, i.Resource.String(), i.Container, Label(i.Team), report.Moment(i.FirstSeen), last, Advisories(i.Vulnerabilities))
			}
		},
	}
}

// Advisories words an image's counts.
func Advisories(v *store.ImageVulnerabilities) string {
	if v == nil {
		return "no report"
	}
	counts := report.CountsBySeverity(map[finding.Severity]int{finding.Critical: v.Critical, finding.High: v.High, finding.Medium: v.Medium, finding.Low: v.Low})
	if v.Unknown > 0 {
		counts = strings.TrimPrefix(counts+", "+report.Number(v.Unknown)+" unrated", ", ")
	}
	counts = cmp.Or(counts, "none")
	if !v.Current {
		counts += " (in an old report)"
	}
	return counts
}

// ShortDigest keeps as much of a digest as people compare by eye.
func ShortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
