package report

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/kubeassay/assay/internal/text"
)

// What the table shows without --all. Every rule shows at least one finding, and every gap is shown.
const (
	tableFindings = 100
	tableExcepted = 20
	tableRemarks  = 10
	tableMessage  = 400
)

type table struct {
	console
	report *Report
	all    bool
	// hidden counts the findings that were left out for brevity.
	hidden int
}

func writeTable(out *bufio.Writer, r *Report, options Options) error {
	keep := tableFindings
	if options.All {
		keep = math.MaxInt
	}
	d, err := r.digest(keep, nil)
	if err != nil {
		return err
	}
	t := &table{console: console{out, options.Color, min(max(cmp.Or(options.Width, 80), 40), 120)}, report: r, all: options.All}
	limit := t.limit(d.Rules, tableFindings)
	for _, g := range d.Rules {
		t.rule(g, limit)
	}
	limit = t.limit(d.Exceptions, tableExcepted)
	for _, g := range d.Exceptions {
		t.exception(g, limit)
	}
	t.ending(d)
	return nil
}

func (t *table) limit(groups []*group, rows int) int {
	if t.all {
		return math.MaxInt
	}
	return share(groups, rows)
}

func (t *table) rule(g *group, limit int) {
	first := g.First
	t.paragraph(0, 4, span{severityStyle(first.Severity), strings.ToUpper(string(first.Severity))},
		span{bold, ruleID(first)}, span{dim, "(" + Number(g.Count) + ")"})
	shown := g.Entries[:min(limit, len(g.Entries))]
	for _, e := range shown {
		t.object(e, "")
		t.paragraph(6, 6, span{plain, t.shorten(Problem(e.Finding))})
	}
	t.more(g.Count - len(shown))
	if first.Remediation != "" {
		t.paragraph(2, 7, span{remedy, "Fix: " + first.Remediation})
	}
	t.line("")
}

func (t *table) exception(g *group, limit int) {
	exception := g.First.Exception
	t.paragraph(0, 4, span{dim, "EXCEPTED"}, span{bold, exception.Name}, span{dim, "(" + Number(g.Count) + ")"}, span{plain, Terms(exception)})
	shown := g.Entries[:min(limit, len(g.Entries))]
	for _, e := range shown {
		t.object(e, ruleID(e.Finding))
	}
	t.more(g.Count - len(shown))
	if exception.Reason != "" {
		t.paragraph(2, 7, span{dim, "Why: " + exception.Reason})
	}
	t.line("")
}

func (t *table) object(e Entry, rule string) {
	facts := t.report.facts(e)
	if rule != "" {
		facts = append([]string{rule}, facts...)
	}
	aside := ""
	if len(facts) > 0 {
		aside = "(" + strings.Join(facts, ", ") + ")"
	}
	object := e.Resource.String()
	if aside == "" || cellsOf("  "+object+" "+aside) <= t.width {
		t.paragraph(2, 4, span{plain, object}, span{dim, aside})
		return
	}
	t.paragraph(2, 4, span{plain, object})
	t.paragraph(4, 5, span{dim, aside})
}

func (t *table) shorten(message string) string {
	if t.all {
		return message
	}
	return text.Clip(message, tableMessage)
}

func (t *table) more(hidden int) {
	if hidden > 0 {
		t.hidden += hidden
		t.paragraph(2, 2, span{dim, "... and " + Number(hidden) + " more"})
	}
}

// ending is what stays on the screen: what was left out, the counts, and last the verdict.
func (t *table) ending(d *digest) {
	for _, remark := range t.report.remarks() {
		t.paragraph(0, 0, span{bold, remark.Title})
		for i, item := range remark.Items {
			if i == tableRemarks && !t.all {
				t.paragraph(2, 2, span{dim, "... and " + Number(len(remark.Items)-i) + " more (--all)"})
				break
			}
			t.paragraph(2, 4, span{plain, item})
		}
		t.line("")
	}
	verdict := good
	if gaps := t.report.Gaps(); len(gaps) > 0 {
		verdict = alarm
		t.paragraph(0, 0, span{alarm, "NOT CHECKED"})
		for _, g := range gaps {
			t.paragraph(2, 4, span{bold, g.subject() + ":"}, span{plain, g.Reason})
		}
		t.line("")
	}
	t.paragraph(0, 0, span{bold, d.Summary()})
	if t.hidden > 0 {
		t.paragraph(0, 0, span{plain, fmt.Sprintf("%s not listed above: --all or -o json lists every one.", Count(t.hidden, "finding"))})
	}
	t.paragraph(0, 0, span{plain, t.report.covered()})
	t.paragraph(0, 0, span{verdict, t.report.verdict()})
}
