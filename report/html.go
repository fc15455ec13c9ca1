package report

import (
	"bufio"
	_ "embed"
	"fmt"
	"html"
	"html/template"
	"strings"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

//go:embed document.html
var documentTemplate string

//go:embed report.html
var reportTemplate string

// Document parses a template for one self-contained HTML file. The text may call "head" with a
// title, and the functions that write numbers, times and findings.
func Document(text string) (*template.Template, error) {
	return template.New("document").Funcs(TemplateFuncs()).Parse(documentTemplate + text)
}

// TemplateFuncs gives templates this package's ways of writing things.
func TemplateFuncs() template.FuncMap {
	return template.FuncMap{
		"number": Number, "count": Count, "moment": Moment, "day": Day, "age": Age, "text": Printable,
		"rule": plainRuleID, "problem": Problem, "terms": Terms, "severities": finding.Severities,
	}
}

type htmlPage struct {
	*digest
	Title, Covered, Verdict, Version, At string
	Gaps                                 []coverage.Gap
	FixFirst                             []priority.Priority
	Remarks                              []remark
}

// writeHTML lists every finding in one file that needs no script and no other file.
func writeHTML(out *bufio.Writer, r *Report, options Options) error {
	document, err := Document(reportTemplate)
	if err != nil {
		return err
	}
	document.Funcs(template.FuncMap{"rule": r.ruleID})
	rows := &htmlRows{report: r, out: newSpool()}
	d, err := r.digest(0, rows.add)
	if err != nil {
		return err
	}
	page := htmlPage{d, "Audit report", r.covered(), Verdict(r.coverage), options.Version, Moment(r.at), r.coverage.Gaps, d.ranker.Top(FixFirst), r.remarks()}
	if r.scan != nil && r.scan.Cluster != "" {
		page.Title += ": " + Printable(r.scan.Cluster)
	} else if clusters := r.clusters(); r.scan == nil && len(clusters) == 1 {
		page.Title += ": " + Printable(clusters[0].Cluster)
	}
	if err := document.ExecuteTemplate(out, "opening", page); err != nil {
		return err
	}
	if err := rows.out.release(out); err != nil {
		return err
	}
	return document.ExecuteTemplate(out, "closing", page)
}

// htmlRows writes the rows of findings directly: through a template they take ten times as long.
type htmlRows struct {
	report *Report
	out    *spool
	rule   groupKey
}

func (h *htmlRows) add(e Entry) error {
	if key := ruleKey(e.Finding); key != h.rule {
		h.rule = key
		fmt.Fprintf(h.out, `<tr class="group"><th colspan="2"><span class="tag %[1]s">%[1]s</span> %[2]s`, escape(string(e.Severity)), escape(h.report.ruleID(e.Finding)))
		h.aside("", h.report.description(e.Finding))
		h.aside("Fix: ", e.Remediation)
		_, _ = h.out.WriteString("</th></tr>\n")
	}
	_, _ = h.out.WriteString("<tr><td>" + escape(e.Resource.String()))
	h.aside("", strings.Join(h.report.facts(e), ", "))
	_, _ = h.out.WriteString("</td><td>" + escape(Problem(e.Finding)))
	switch {
	case e.Exception != nil:
		h.aside("", exceptedBy(e.Exception))
	case e.Baseline == Known:
		h.aside("", "Known from the baseline.")
	}
	_, err := h.out.WriteString("</td></tr>\n")
	return err
}

func (h *htmlRows) aside(label, text string) {
	if text != "" {
		_, _ = h.out.WriteString("<small>" + label + escape(text) + "</small>")
	}
}

func escape(text string) string { return html.EscapeString(Printable(text)) }
