package audit

import (
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
)

// Explanations shows what each policy says of some objects, violations first.
func Explanations(explanations []scanner.Explanation) answer.Answer {
	return answer.Answer{
		Value:   explanations,
		Columns: []string{"object", "policy", "verdict", "reason"},
		Rows: func(add func(...string)) {
			for _, e := range explanations {
				for _, account := range e.Policies {
					add(e.Resource.String(), account.Name, account.Verdict, account.Reason)
				}
			}
		},
		Text: func(t *answer.Text) {
			for _, e := range explanations {
				explain(t, e)
			}
		},
	}
}

func explain(t *answer.Text, e scanner.Explanation) {
	t.Linef("%s", e.Resource)
	if e.ReportedOn != nil {
		t.Linef("Its findings are reported on %s.", e.ReportedOn)
	}
	for _, verdict := range []string{"fail", "error", "not-checked", "invalid", "not-evaluated", "pass", "not-auditable", "unsupported", "skipped", "not-matched"} {
		headed := false
		for _, account := range e.Policies {
			if account.Verdict != verdict {
				continue
			}
			if !headed {
				heading(t, "%s", strings.ToUpper(strings.ReplaceAll(verdict, "-", " ")))
			}
			headed = true
			if account.Reason == "" {
				t.Row("  " + account.Name)
			} else {
				t.Row("  "+account.Name, strings.NewReplacer("request.kind.kind", "not for this kind", "request.kind.group", "not for this API group").Replace(account.Reason))
			}
			for _, f := range account.Findings {
				t.Linef("    %s (%s%s): %s", f.RuleName(), f.Severity, aside(f, account), report.Problem(f))
			}
		}
	}
	t.Linef("")
}

func aside(f *finding.Finding, account scanner.Account) string {
	switch {
	case f.Exception != nil:
		return ", excepted by " + f.Exception.Name
	case account.Verdict != "fail" && account.Verdict != "error":
		return ", in what it owns"
	}
	return ""
}
