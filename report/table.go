package report

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

// What the table shows without --all. Every gap is shown.
const (
	// tableInFull is the most findings for which each gets its message and remedy.
	tableInFull = 20
	// tableObjects is how many objects get a line, after those to fix first.
	tableObjects  = 25
	tableExcepted = 20
	tableRemarks  = 10
	tableMessage  = 400
)

type table struct {
	console
	report *Report
	all    bool
	// remedied holds the remedy that was last shown for each rule.
	remedied map[groupKey]string
	// shortened is set once something was left out for brevity.
	shortened bool
}

func writeTable(out *bufio.Writer, r *Report, options Options) error {
	keep := max(tableInFull, tableExcepted)
	if options.All {
		keep = math.MaxInt
	}
	d, err := r.digest(keep, nil)
	if err != nil {
		return err
	}
	t := &table{
		console: console{out, options.Color, min(max(cmp.Or(options.Width, 80), 40), 120)},
		report:  r, all: options.All, remedied: map[groupKey]string{},
	}
	objects := d.ranker.Top(math.MaxInt)
	if options.All || d.Open <= tableInFull {
		t.inFull(objects, d)
	} else {
		t.inBrief(objects)
	}
	limit := share(d.Exceptions, tableExcepted)
	if options.All {
		limit = math.MaxInt
	}
	for _, g := range d.Exceptions {
		t.exception(g, limit)
	}
	t.ending(d)
	return nil
}

// inFull shows every finding under its object.
func (t *table) inFull(objects []priority.Priority, d *digest) {
	entries := map[[2]string]Entry{}
	for _, g := range d.Rules {
		for _, e := range g.Entries {
			entries[[2]string{e.Cluster, e.Fingerprint}] = e
		}
	}
	for i, p := range objects {
		t.heading(i, p)
		for _, fingerprint := range p.Fingerprints {
			t.finding(entries[[2]string{p.Cluster, fingerprint}], p)
		}
		t.line("")
	}
}

// inBrief shows the lead of each object to fix first, and a line for each of the next.
func (t *table) inBrief(objects []priority.Priority) {
	t.shortened = true
	first := objects[:min(len(objects), FixFirst)]
	for i, p := range first {
		t.heading(i, p)
		t.finding(leadOf(p), p)
		if len(p.Rules) > 1 {
			t.paragraph(3, 9, span{dim, "Also: " + t.fitted(p.Rules[1:], 2*t.width-20)})
		}
		t.line("")
	}
	rest := objects[len(first):]
	if len(rest) == 0 {
		return
	}
	t.paragraph(0, 0, span{bold, "THEN"})
	for _, p := range rest[:min(len(rest), tableObjects)] {
		name := p.Resource.String()
		if t.report.isFleet() {
			name = p.Cluster + ": " + name
		}
		severity := fmt.Sprintf("%-8s", strings.ToUpper(string(p.Severity)))
		rules := t.fitted(p.Rules, t.width-len(severity)-cellsOf(name)-3)
		t.line(t.paint(severityStyle(p.Severity), severity) + " " + Printable(name) + "  " + t.paint(dim, Printable(rules)))
	}
	if hidden := rest[min(len(rest), tableObjects):]; len(hidden) > 0 {
		bySeverity := map[finding.Severity]int{}
		for _, p := range hidden {
			bySeverity[p.Severity]++
		}
		t.paragraph(0, 4, span{plain, "... and " + Count(len(hidden), "more object") + ", by their worst finding: " + CountsBySeverity(bySeverity) + "."})
	}
	t.line("")
}

// fitted lists as many names as fit in a width, and counts the rest.
func (t *table) fitted(names []string, width int) string {
	distinct := slices.Compact(slices.Clone(names))
	for shown := len(distinct); shown > 0; shown-- {
		list := strings.Join(distinct[:shown], ", ")
		if shown < len(distinct) {
			list += " +" + strconv.Itoa(len(distinct)-shown)
		}
		if cellsOf(list) <= width {
			return list
		}
		shown = min(shown, width)
	}
	return "(" + strconv.Itoa(len(names)) + ")"
}

func (t *table) heading(place int, p priority.Priority) {
	switch place {
	case 0:
		t.paragraph(0, 0, span{bold, "FIX FIRST"})
	case FixFirst:
		t.paragraph(0, 0, span{bold, "THEN"})
	}
	t.object(0, span{bold, strconv.Itoa(place+1) + ". " + p.Resource.String()}, t.report.facts(leadOf(p)))
	// Where there is a risk, it is the reason, and the findings below say the rest.
	reason := span{alarm, priority.Describe(p.Lead.Risk)}
	if reason.text == "" {
		reason = span{dim, p.Why}
	}
	reason.text = strings.ToUpper(reason.text[:1]) + reason.text[1:] + "."
	t.paragraph(3, 3, reason)
}

func (t *table) finding(e Entry, of priority.Priority) {
	spans := []span{{severityStyle(e.Severity), strings.ToUpper(string(e.Severity))}, {bold, t.report.ruleID(e.Finding) + ":"}, {plain, t.shorten(Problem(e.Finding))}}
	if age := Age(t.report.at.Sub(e.FirstOpenedAt)); age != Age(t.report.at.Sub(of.OpenedAt)) {
		spans = append(spans, span{dim, "(open " + age + ")"})
	}
	if images := e.Images(); len(images) > 0 {
		spans = append(spans, span{dim, "(in " + Some(images, len(images)) + ")"})
	}
	t.paragraph(3, 5, spans...)
	if wayIn := WayIn(e.Path); wayIn != "" {
		t.paragraph(5, 5, span{alarm, wayIn})
	}
	advice := e.Remediation
	if e.Path != nil && e.Path.Cut != nil {
		advice = e.Path.Cut.Resource.String() + ": " + e.Path.Cut.Change
	} else if t.remedied[ruleKey(e.Finding)] == advice {
		return
	}
	t.remedied[ruleKey(e.Finding)] = advice
	if advice != "" {
		t.paragraph(5, 10, span{remedy, "Fix: " + advice})
	}
}

func (t *table) exception(g *group, limit int) {
	exception := g.First.Exception
	t.paragraph(0, 4, span{dim, "EXCEPTED"}, span{bold, exception.Name}, span{dim, "(" + Number(g.Count) + ")"}, span{plain, Terms(exception)})
	shown := g.Entries[:min(limit, len(g.Entries))]
	for _, e := range shown {
		t.object(2, span{plain, e.Resource.String()}, append([]string{t.report.ruleID(e.Finding)}, t.report.facts(e)...))
	}
	if hidden := g.Count - len(shown); hidden > 0 {
		t.shortened = true
		t.paragraph(2, 2, span{dim, "... and " + Number(hidden) + " more"})
	}
	if exception.Reason != "" {
		t.paragraph(2, 7, span{dim, "Why: " + exception.Reason})
	}
	t.line("")
}

// object writes a name with facts in brackets, which get a line of their own where both do not fit.
func (t *table) object(indent int, name span, facts []string) {
	aside := ""
	if len(facts) > 0 {
		aside = "(" + strings.Join(facts, ", ") + ")"
	}
	if aside == "" || indent+cellsOf(name.text+" "+aside) <= t.width {
		t.paragraph(indent, indent+3, name, span{dim, aside})
		return
	}
	t.paragraph(indent, indent+3, name)
	t.paragraph(indent+3, indent+4, span{dim, aside})
}

func (t *table) shorten(message string) string {
	if t.all {
		return message
	}
	return text.Clip(message, tableMessage)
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
	covered := t.report.coverage
	verdict := good
	if LeftOut(covered) != "" {
		verdict = plain
	}
	if covered.Partial() {
		verdict = alarm
		t.paragraph(0, 0, span{alarm, "NOT CHECKED"})
		for _, g := range DistinctGaps(covered) {
			t.paragraph(2, 4, span{bold, g.Name() + ":"}, span{plain, g.Reason})
		}
		t.line("")
	}
	t.paragraph(0, 0, span{bold, d.Summary()})
	if t.shortened {
		t.paragraph(0, 0, span{plain, "--all shows every finding, with its message and its fix."})
	}
	t.paragraph(0, 0, span{plain, t.report.covered()})
	t.paragraph(0, 0, span{verdict, Verdict(covered)})
}
