package audit

import (
	"fmt"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
)

// Policies lists a policy set.
func Policies(policies []finding.Policy) answer.Answer {
	return answer.Answer{
		Value:   map[string][]finding.Policy{"policies": policies},
		Columns: []string{"name", "kind", "source", "state", "reason"},
		Rows: func(add func(...string)) {
			for _, p := range policies {
				add(p.Name, p.Kind, p.Source, string(p.State), p.Reason)
			}
		},
		Text: func(t *answer.Text) {
			t.Row("NAME", "KIND", "SOURCE", "STATE")
			var notes []string
			for _, p := range policies {
				t.Row(p.Name, p.Kind, p.Source, string(p.State))
				if p.Reason != "" {
					notes = append(notes, p.Name+": "+p.Reason)
				}
				for _, rule := range p.Rules {
					if p.State == finding.Evaluated && rule.State != finding.Evaluated {
						notes = append(notes, fmt.Sprintf("%s, rule %s: %s", p.Name, rule.Name, rule.Reason))
					}
				}
			}
			if len(notes) > 0 {
				heading(t, "Not evaluated")
			}
			for _, note := range notes {
				t.Linef("  %s", note)
			}
		},
	}
}
