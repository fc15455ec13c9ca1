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
		Open int `json:"open"`
	}
	entries := []entry{}
	for _, c := range clusters {
		e := entry{Cluster: c}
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
				add(e.Name, e.UID, string(e.Health), report.Timestamp(e.ScannedAt), report.Timestamp(e.LastCompleteAt), strconv.Itoa(len(e.Gaps)), strconv.Itoa(e.Open), e.Error)
			}
		},
		Text: func(t *answer.Text) {
			if len(entries) == 0 {
				t.Row("No scan is on record. Run 'assay serve', or 'assay scan --database-url URL'.")
				return
			}
			t.Row("CLUSTER", "HEALTH", "LAST SCAN", "LAST IN FULL", "GAPS", "OPEN")
			for _, e := range entries {
				t.Row(e.Name, string(e.Health), ago(e.ScannedAt, now), ago(e.LastCompleteAt, now), report.Number(len(e.Gaps)), report.Number(e.Open))
			}
		},
	}
}

// Coverage is Clusters, followed by all that is not being checked.
func Coverage(covered store.Coverage, counts []store.Count, unreported []store.UnreportedImage, now time.Time) answer.Answer {
	unchecked := map[string][]finding.Gap{}
	for _, c := range covered.Clusters {
		unchecked[c.Cluster] = c.Unchecked
	}
	clusters := slices.DeleteFunc(slices.Clone(covered.Recorded), store.Cluster.Retired)
	list := Clusters(clusters, counts, now)
	var malformed []string
	for _, c := range covered.Clusters {
		for _, entry := range c.Intake.Malformed {
			malformed = append(malformed, c.Cluster+": "+entry)
		}
	}
	return answer.Answer{
		Value: struct {
			Clusters   any                     `json:"clusters"`
			Unreported []store.UnreportedImage `json:"unreportedImages,omitempty"`
			Malformed  []string                `json:"malformedReports,omitempty"`
		}{list.Value.(map[string]any)["clusters"], unreported, malformed},
		Columns: []string{"cluster", "standing", "scanned_at", "last_complete_at", "subject", "reason"},
		Rows: func(add func(...string)) {
			for _, c := range clusters {
				gaps := unchecked[c.Name]
				if len(gaps) == 0 {
					gaps = []finding.Gap{{}}
				}
				for _, gap := range gaps {
					add(c.Name, string(c.Health), report.Timestamp(c.ScannedAt), report.Timestamp(c.LastCompleteAt), gap.Subject, gap.Reason)
				}
			}
		},
		Text: func(t *answer.Text) {
			list.Text(t)
			for _, c := range clusters {
				for i, gap := range unchecked[c.Name] {
					if i == 0 {
						t.Row()
						t.Linef("Not checked in %s:", c.Name)
					}
					t.Linef("  %s: %s", gap.Subject, gap.Reason)
				}
			}
			var lacking []string
			for _, image := range unreported {
				lacking = append(lacking, image.Cluster+": "+report.Unreported(image.ImageReport))
			}
			writeFirst(t, "No current vulnerability report:", lacking)
			writeFirst(t, "Malformed reports:", malformed)
		},
	}
}

func writeFirst(t *answer.Text, title string, lines []string) {
	const most = 50
	for i, line := range lines[:min(len(lines), most)] {
		if i == 0 {
			t.Row()
			t.Row(title)
		}
		t.Linef("  %s", line)
	}
	if len(lines) > most {
		t.Linef("  ... and %s more, which -o json lists", report.Number(len(lines)-most))
	}
}
