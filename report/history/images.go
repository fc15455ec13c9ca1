package history

import (
	"strconv"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/store"
)

// Images lists images, each with where it runs or ran.
func Images(found store.Images) answer.Answer {
	return answer.Answer{
		Value:    found,
		Coverage: &found.Coverage,
		Columns:  []string{"image", "digest", "cluster", "api_version", "kind", "namespace", "name", "container", "team", "first_seen", "last_seen", "in_use"},
		Rows: func(add func(...string)) {
			for _, gap := range found.Coverage.Gaps {
				add("(not checked) "+gap.Gap.Subject+": "+gap.Reason, "", gap.Cluster)
			}
			for _, i := range found.Images {
				r := i.Resource
				add(i.Image.Image, i.Digest, i.Cluster, r.APIVersion, r.Kind, r.Namespace, r.Name, i.Container, i.Team,
					report.Timestamp(i.FirstSeen), report.Timestamp(i.LastSeen), strconv.FormatBool(i.InUse))
			}
		},
		Text: func(t *answer.Text) {
			if len(found.Images) == 0 {
				t.Linef("No image on record matches.")
				return
			}
			t.Row("IMAGE", "DIGEST", "CLUSTER", "WORKLOAD", "CONTAINER", "TEAM", "FIRST SEEN", "LAST SEEN")
			for _, i := range found.Images {
				last := report.Moment(i.LastSeen)
				if !i.InUse {
					last += " (gone)"
				}
				t.Row(i.Image.Image, Label(ShortDigest(i.Digest)), i.Cluster, i.Resource.String(), i.Container, Label(i.Team), report.Moment(i.FirstSeen), last)
			}
		},
	}
}

// ShortDigest keeps as much of a digest as people compare by eye.
func ShortDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }
