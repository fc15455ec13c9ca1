package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

// digest counts a report's findings and keeps the first few of each rule and each exception, so
// that the formats for people need little memory however many findings there are.
type digest struct {
	// Rules groups the findings that call for action, worst first.
	Rules []*group
	// Exceptions groups the excepted findings by their exception.
	Exceptions []*group
	// Open and BySeverity leave out the findings that are excepted or known from a baseline.
	Open, Errors, Excepted, Known int
	BySeverity                    map[finding.Severity]int
	// vulnerabilities counts those among Open.
	vulnerabilities int

	ranker   priority.Ranker
	compared bool
	keep     int
	groups   map[groupKey]*group
}

type group struct {
	First   *finding.Finding
	Count   int
	Entries []Entry
}

type groupKey struct {
	severity                 finding.Severity
	policyKind, policy, rule string
	exception                finding.Exception
}

func ruleKey(f *finding.Finding) groupKey {
	return groupKey{severity: f.Severity, policyKind: f.PolicyKind, policy: f.Policy, rule: f.RuleName()}
}

// digest reads all findings, keeping up to keep of each group. If given, visit sees each one.
func (r *Report) digest(keep int, visit func(Entry) error) (*digest, error) {
	d := &digest{BySeverity: map[finding.Severity]int{}, compared: r.baseline != nil, keep: keep, groups: map[groupKey]*group{}}
	err := r.each(func(e Entry) error {
		d.add(e)
		if visit != nil {
			return visit(e)
		}
		return nil
	})
	slices.SortStableFunc(d.Rules, func(a, b *group) int { return finding.Compare(a.First, b.First) })
	slices.SortStableFunc(d.Exceptions, func(a, b *group) int { return cmp.Compare(a.First.Exception.Name, b.First.Exception.Name) })
	return d, err
}

func (d *digest) add(e Entry) {
	rank(&d.ranker, e)
	switch {
	case e.Exception != nil:
		d.Excepted++
		d.file(e, groupKey{exception: *e.Exception}, &d.Exceptions)
	case e.Baseline == Known:
		d.Known++
	default:
		d.Open++
		d.BySeverity[e.Severity]++
		if e.PolicyKind == finding.VulnerabilityKind {
			d.vulnerabilities++
		}
		if e.Result == finding.Error {
			d.Errors++
		}
		d.file(e, ruleKey(e.Finding), &d.Rules)
	}
}

// FixFirst is how many objects the formats for people lead with.
const FixFirst = 5

// rank leaves out what a baseline knows, which a team has chosen to live with for now.
func rank(ranker *priority.Ranker, e Entry) {
	if e.Baseline != Known {
		ranker.Add(e.Cluster, e.Finding, e.FirstOpenedAt)
	}
}

// leadOf is an object's most urgent finding, with the age of its oldest.
func leadOf(p priority.Priority) Entry {
	return Entry{Finding: p.Lead, Cluster: p.Cluster, FirstOpenedAt: p.OpenedAt}
}

func (d *digest) file(e Entry, key groupKey, list *[]*group) {
	g := d.groups[key]
	if g == nil {
		g = &group{First: e.Finding}
		d.groups[key] = g
		*list = append(*list, g)
	}
	g.Count++
	if g.Count <= d.keep {
		g.Entries = append(g.Entries, e)
	}
}

// share is how many findings each group can show, at least one, for all to fit in the given rows.
func share(groups []*group, rows int) int {
	for limit := 1; limit < rows; limit++ {
		shown := 0
		for _, g := range groups {
			shown += min(g.Count, limit+1)
		}
		if shown > rows {
			return limit
		}
	}
	return rows
}

// CountsBySeverity writes counts such as "2 critical, 5 low".
func CountsBySeverity(bySeverity map[finding.Severity]int) string {
	var counts []string
	for _, severity := range finding.Severities() {
		if n := bySeverity[severity]; n > 0 {
			counts = append(counts, Number(n)+" "+string(severity))
		}
	}
	return strings.Join(counts, ", ")
}

// Summary counts the findings in a sentence or two.
func (d *digest) Summary() string {
	noun := "finding"
	if d.compared {
		noun = "new finding"
	}
	summary := Count(d.Open, noun) + ": " + CountsBySeverity(d.BySeverity) + "."
	if d.Open == 0 {
		summary = "No " + noun + "s in what was checked."
	}
	if d.vulnerabilities > 0 && d.vulnerabilities < d.Open {
		summary += fmt.Sprintf(" Configuration: %s; vulnerabilities: %s.", Number(d.Open-d.vulnerabilities), Number(d.vulnerabilities))
	}
	if d.Errors > 0 {
		summary += fmt.Sprintf(" In %s of them the rule could not be evaluated.", Number(d.Errors))
	}
	if d.Known > 0 {
		summary += " " + Number(d.Known) + " known from the baseline."
	}
	if d.Excepted > 0 {
		summary += " " + Number(d.Excepted) + " excepted."
	}
	return summary
}

// facts lists what is known of a finding beside its object and message.
func (r *Report) facts(e Entry) []string {
	var facts []string
	if r.isFleet() {
		facts = append(facts, e.Cluster)
	}
	if e.Team != "" {
		facts = append(facts, "team "+e.Team)
	}
	if source := e.Origin.SourceText(); source != "" {
		facts = append(facts, "from "+source)
	}
	if e.Pods > 0 {
		facts = append(facts, Count(e.Pods, "pod"))
	}
	if !e.FirstOpenedAt.IsZero() {
		facts = append(facts, "open "+Age(r.at.Sub(e.FirstOpenedAt)))
	}
	if !e.IdleSince.IsZero() {
		facts = append(facts, "waiting for a pod to show it fixed")
	}
	if e.Location != nil {
		facts = append(facts, place(e.Location))
	}
	return facts
}

// Problem is a finding's message, marked where the rule could not be evaluated.
func Problem(f *finding.Finding) string {
	if f.Result == finding.Error {
		return "could not be evaluated: " + f.Message
	}
	return f.Message
}

func place(l *finding.Location) string { return l.File + ":" + strconv.Itoa(l.Line) }
