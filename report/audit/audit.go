// Package audit words the answers of the commands that help with policies: explain, readiness,
// policy list and policy test.
package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policytest"
	"github.com/kubeassay/assay/scanner/readiness"
)

// Explanations shows what each policy says of some objects, violations first.
func Explanations(explanations []scanner.Explanation) history.Answer {
	return history.Answer{
		Value:   explanations,
		Columns: []string{"object", "policy", "verdict", "reason"},
		Rows: func(add func(...string)) {
			for _, e := range explanations {
				for _, account := range e.Policies {
					add(e.Resource.String(), account.Name, account.Verdict, account.Reason)
				}
			}
		},
		Text: func(t *history.Text) {
			for _, e := range explanations {
				explain(t, e)
			}
		},
	}
}

func explain(t *history.Text, e scanner.Explanation) {
	if t.Linef("%s", e.Resource); e.ReportedOn != nil {
		t.Linef("Its findings are reported on %s.", e.ReportedOn)
	}
	for _, verdict := range []string{"fail", "error", "not-checked", "invalid", "pass", "not-auditable", "unsupported", "not-matched"} {
		headed := false
		for _, account := range e.Policies {
			if account.Verdict != verdict {
				continue
			}
			if !headed {
				heading(t, "%s", strings.ToUpper(strings.ReplaceAll(verdict, "-", " ")))
			}
			if headed = true; account.Reason == "" {
				t.Row("  " + account.Name)
			} else {
				t.Row("  "+account.Name, account.Reason)
			}
			for _, f := range account.Findings {
				t.Linef("    %s (%s%s): %s", f.Rule, f.Severity, aside(f, account), report.Problem(f))
			}
		}
	}
	t.Linef("")
}

func heading(t *history.Text, format string, args ...any) {
	t.Linef("")
	t.Linef(format, args...)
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

// Policies lists a policy set.
func Policies(policies []finding.Policy) history.Answer {
	return history.Answer{
		Value:   map[string][]finding.Policy{"policies": policies},
		Columns: []string{"name", "kind", "source", "state", "reason"},
		Rows: func(add func(...string)) {
			for _, p := range policies {
				add(p.Name, p.Kind, p.Source, string(p.State), p.Reason)
			}
		},
		Text: func(t *history.Text) {
			t.Row("NAME", "KIND", "SOURCE", "STATE")
			var notes []string
			for _, p := range policies {
				if t.Row(p.Name, p.Kind, p.Source, string(p.State)); p.Reason != "" {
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

// Tests shows the expectations that were not met, and a count.
func Tests(outcomes []policytest.Outcome) history.Answer {
	return history.Answer{
		Value:   outcomes,
		Columns: []string{"test", "location", "policy", "rule", "kind", "namespace", "name", "want", "fault"},
		Rows: func(add func(...string)) {
			for _, o := range outcomes {
				add(o.Test, document.Where(o.Location), o.Policy, o.Rule, o.Kind, o.Namespace, o.Name, o.Result, o.Fault)
			}
		},
		Text: func(t *history.Text) {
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

// Readiness shows each namespace's level, what blocks the next, and the commands to run.
func Readiness(r *readiness.Report, all bool) history.Answer {
	return history.Answer{
		Value:   r,
		Columns: []string{"namespace", "enforced", "ready", "next", "blockers", "command"},
		Rows: func(add func(...string)) {
			for _, n := range r.Namespaces {
				var blockers []string
				for _, b := range n.Blockers {
					blockers = append(blockers, b.Resource.Kind+"/"+b.Resource.Name)
				}
				add(n.Name, n.Enforced, n.Ready, n.Next, strings.Join(blockers, " "), n.Command)
			}
		},
		Text: func(t *history.Text) {
			t.Row("NAMESPACE", "ENFORCES", "COULD ENFORCE", "NEXT LEVEL")
			var commands []string
			for _, n := range r.Namespaces {
				next := "-"
				if n.Next != "" {
					next = n.Next + ", after fixing " + report.Count(len(n.Blockers), "workload")
				}
				if t.Row(n.Name, cmp.Or(n.Enforced, "-"), n.Ready, next); n.Command != "" {
					commands = append(commands, n.Command)
				}
			}
			for _, n := range r.Namespaces {
				blockers(t, n, all)
			}
			if len(commands) > 0 {
				heading(t, "To enforce what is met today:")
			}
			for _, command := range commands {
				t.Linef("  %s", command)
			}
		},
	}
}

func blockers(t *history.Text, n readiness.Namespace, all bool) {
	const shown = 5
	for i, b := range n.Blockers {
		if i == 0 {
			heading(t, "%s cannot enforce %s because of", n.Name, n.Next)
		}
		if i == shown && !all {
			t.Linef("  and %d more (--all lists them)", len(n.Blockers)-shown)
			return
		}
		t.Row("  "+b.Resource.Kind+" "+b.Resource.Name, strings.Join(b.Rules, ", "))
	}
}
