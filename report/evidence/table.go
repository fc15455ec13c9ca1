package evidence

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
)

// writeTable gives a line a control: enough to see where things stand before making the document.
func writeTable(out *bufio.Writer, r *Report) error {
	return answer.Answer{Text: func(t *answer.Text) {
		t.Linef("%s, %s", r.Title, r.When())
		if note := r.ScopeNote(); note != "" {
			t.Linef("Scope: %s", note)
		}
		for _, warning := range r.Warnings {
			t.Linef("Warning: %s", warning)
		}
		for _, cluster := range r.Clusters {
			t.Row()
			t.Linef("%s: %s", cluster.Name, cluster.ScanUsed())
			t.Row()
			writeControls(t, cluster)
			if cluster.Vulnerabilities != nil {
				t.Row(cluster.Vulnerabilities.String())
			}
			if cluster.Period != nil {
				t.Row()
				writePeriod(t, cluster.Period)
			}
		}
		t.Row()
		t.Row(r.Verdict())
		t.Row("For the checks, findings and reasons, add -o html, -o csv or -o json.")
	}}.Write(out, answer.Table)
}

func writeControls(t *answer.Text, cluster Cluster) {
	t.Row("STATUS", "FAILING", "CONTROL")
	for _, c := range cluster.Controls {
		failing, name := "", c.ID
		if c.Failed > 0 {
			failing = report.Number(c.Failed)
		}
		if !strings.ContainsFunc(c.ID, unicode.IsLower) {
			name += " " + c.Title // A number says nothing by itself.
		}
		t.Row(c.Status.Label(), cmp.Or(failing, "-"), name)
	}
	var summary []string
	for _, status := range Statuses() {
		summary = append(summary, fmt.Sprintf("%d %s", cluster.Summary[status], status.Label()))
	}
	t.Row()
	t.Row(strings.Join(summary, ", ") + ".")
}

func writePeriod(t *answer.Text, p *Period) {
	t.Linef("In the period, %s", p.Continuity())
	for _, b := range p.Breaks {
		t.Linef("  Break from %s", fromTo(b))
	}
	t.Linef("Findings: %s", p.Total)
	if len(p.Exceptions) == 0 {
		t.Row("No exception covered any of them.")
		return
	}
	t.Row("Exceptions in force:")
	for _, e := range p.Exceptions {
		t.Linef("  %s (%s) covered %s, from %s", e.Name, report.Terms(&e.Exception), report.Count(e.Findings, "finding"), fromTo(e.Stretch))
	}
}
