package history

import (
	"strconv"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Exceptions lists exceptions, each with its state at a moment. If toReview is set, it
// leaves the active ones out.
func Exceptions(exceptions []store.Exception, at time.Time, toReview bool) answer.Answer {
	type entry struct {
		store.Exception
		State finding.ExceptionState `json:"standing"`
	}
	entries := []entry{}
	for _, e := range exceptions {
		if state := e.StateAt(at); state != finding.Active || !toReview {
			entries = append(entries, entry{e, state})
		}
	}
	return answer.Answer{
		Value:   map[string]any{"exceptions": entries},
		Columns: []string{"cluster", "name", "standing", "expires", "matched", "owner", "reason", "source", "problem"},
		Rows: func(add func(...string)) {
			for _, e := range entries {
				add(e.Cluster, e.Name, string(e.State), report.Timestamp(e.Expires), strconv.Itoa(e.Matched), e.Owner, e.Reason, e.Source, e.Problem)
			}
		},
		Text: func(t *answer.Text) {
			if len(entries) == 0 {
				t.Row("No such exceptions.")
				return
			}
			t.Row("EXCEPTION", "CLUSTER", "STATE", "EXPIRES", "MATCHES", "OWNER")
			for _, e := range entries {
				expires := "never"
				if !e.Expires.IsZero() {
					expires = report.Day(e.Expires)
				}
				t.Row(e.Name, e.Cluster, string(e.State), dashIf(e.Problem != "", expires), report.Number(e.Matched), dashIf(e.Owner == "", e.Owner))
			}
			for _, e := range entries {
				if e.Problem != "" {
					t.Linef("%s in %s is broken, and covers nothing: %s", e.Name, e.Cluster, e.Problem)
				}
			}
		},
	}
}
