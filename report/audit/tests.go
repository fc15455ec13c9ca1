package audit

import (
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policytest"
)

// Tests shows the expectations that were not met, and a count.
func Tests(outcomes []policytest.Outcome) answer.Answer {
	return answer.Answer{
		Value:   outcomes,
		Columns: []string{"test", "location", "policy", "rule", "kind", "namespace", "name", "want", "fault"},
		Rows: func(add func(...string)) {
			for _, o := range outcomes {
				add(o.Test, document.Where(o.Location), o.Policy, o.Rule, o.Kind, o.Namespace, o.Name, o.Result, o.Fault)
			}
		},
		Text: func(t *answer.Text) {
			failed := 0
			for _, o := range outcomes {
				if o.Fault != "" {
					failed++
					t.Linef("%s: %s on %s %s: %s", document.Where(o.Location), strings.TrimSuffix(o.Policy+"/"+o.Rule, "/"), o.Kind, o.Name, o.Fault)
				}
			}
			t.Linef("%d of %s met", len(outcomes)-failed, report.Count(len(outcomes), "expectation"))
		},
	}
}
