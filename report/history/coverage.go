package history

import (
	"slices"
	"strconv"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// standing says in a word how far a cluster's findings can be relied on.
func standing(c store.Cluster) string {
	switch {
	case c.Retired():
		return "retired"
	case !c.FailedAt.IsZero():
		return "failing"
	case c.Status == "":
		return "unscanned"
	case c.Stale:
		return "silent"
	}
	return string(c.Status)
}

func ago(t, now time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return report.Age(now.Sub(t)) + " ago"
}

// Clusters lists clusters with the age of their scans and their open findings, counted by cluster.
func Clusters(clusters []store.Cluster, counts []store.Count, now time.Time) answer.Answer {
	type entry struct {
		store.Cluster
		Standing string `json:"standing"`
		Open     int    `json:"open"`
	}
	entries := []entry{}
	for _, c := range clusters {
		e := entry{Cluster: c, Standing: standing(c)}
		if i := slices.IndexFunc(counts, func(count store.Count) bool { return count.Key == c.Name }); i >= 0 {
			e.Open = counts[i].Open
		}
		entries = append(entries, e)
	}
	return answer.Answer{
		Value:   map[string]any{"clusters": entries},
		Columns: []string{"cluster", "uid", "standing", "scanned_at", "last_complete_at", "gaps", "open", "error"},
		Rows: func(add func(...string)) {
			for _, e := range entries {
				add(e.Name, e.UID, e.Standing, report.Timestamp(e.ScannedAt), report.Timestamp(e.LastCompleteAt), strconv.Itoa(e.GapCount), strconv.Itoa(e.Open), e.Error)
			}
		},
		Text: func(t *answer.Text) {
			if len(entries) == 0 {
				t.Row("No scan is on record. Run 'assay serve', or 'assay scan --database-url URL'.")
				return
			}
			t.Row("CLUSTER", "STANDING", "LAST SCAN", "LAST IN FULL", "GAPS", "OPEN")
			for _, e := range entries {
				t.Row(e.Name, e.Standing, ago(e.ScannedAt, now), ago(e.LastCompleteAt, now), report.Number(e.GapCount), report.Number(e.Open))
			}
		},
	}
}

// Coverage is Clusters, followed by all that is not being checked.
func Coverage(b Basis, counts []store.Count, now time.Time) answer.Answer {
	clusters := slices.DeleteFunc(slices.Clone(b.Clusters), store.Cluster.Retired)
	list := Clusters(clusters, counts, now)
	return answer.Answer{
		Value:   list.Value,
		Columns: []string{"cluster", "standing", "scanned_at", "last_complete_at", "subject", "reason"},
		Rows: func(add func(...string)) {
			for _, c := range clusters {
				gaps := coverageOf(c).Unchecked()
				if len(gaps) == 0 {
					gaps = []finding.Gap{{}}
				}
				for _, gap := range gaps {
					add(c.Name, standing(c), report.Timestamp(c.ScannedAt), report.Timestamp(c.LastCompleteAt), gap.Subject, gap.Reason)
				}
			}
		},
		Text: func(t *answer.Text) {
			list.Text(t)
			for _, c := range clusters {
				for i, gap := range coverageOf(c).Unchecked() {
					if i == 0 {
						t.Row()
						t.Linef("Not checked in %s:", c.Name)
					}
					t.Linef("  %s: %s", gap.Subject, gap.Reason)
				}
			}
		},
	}
}
