package audit

import (
	"cmp"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/readiness"
)

// Readiness shows each namespace's level, what blocks the next, and the commands to run.
func Readiness(r *readiness.Report, all bool) answer.Answer {
	return answer.Answer{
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
		Text: func(t *answer.Text) {
			t.Row("NAMESPACE", "ENFORCES", "COULD ENFORCE", "NEXT LEVEL")
			var commands []string
			for _, n := range r.Namespaces {
				next := "-"
				if n.Next != "" {
					next = n.Next + ", after fixing " + report.Count(len(n.Blockers), "workload")
				}
				t.Row(n.Name, cmp.Or(n.Enforced, "-"), n.Ready, next)
				if n.Command != "" {
					commands = append(commands, n.Command)
				}
			}
			for _, n := range r.Namespaces {
				blockers(t, n, all)
			}
			if len(commands) > 0 {
				heading(t, "To enforce the levels that are met today:")
			}
			for _, command := range commands {
				t.Linef("  %s", command)
			}
		},
	}
}

func blockers(t *answer.Text, n readiness.Namespace, all bool) {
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
