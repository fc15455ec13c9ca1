package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// Preview is what a draft would find in stored clusters.
type Preview struct {
	At time.Time
	// Compared is set where the entries are only on the objects on which the draft and the current policies differ.
	Compared bool
	Coverage coverage.Coverage
	Policies []finding.Policy
	Objects  int
	Warnings []string

	clusters []*packedEntries
	// counts has the number of objects with each outcome.
	counts map[previewOutcome]int
	// worst is the highest severity of a finding without an exception.
	worst finding.Severity
}

// previewOutcome is what would become of some objects of a team.
type previewOutcome struct{ cluster, team, outcome string }

// Add takes all the entries of one cluster.
func (p *Preview) Add(entries []Entry) {
	type object struct {
		resource finding.Resource
		team     string
		verdicts VerdictChange
	}
	if p.counts == nil {
		p.counts = map[previewOutcome]int{}
	}
	counted := map[object]bool{}
	for _, e := range entries {
		if e.Exception == nil && e.Severity.AtLeast(p.worst) {
			p.worst = e.Severity
		}
		o := object{e.Resource, e.Team, e.Verdicts}
		if !counted[o] && (e.Exception == nil || p.Compared) {
			counted[o] = true
			p.counts[p.outcomeOf(e)]++
		}
	}
	slices.SortFunc(entries, compareEntries)
	p.clusters = append(p.clusters, pack(entries))
}

func (p *Preview) outcomeOf(e Entry) previewOutcome {
	o := previewOutcome{e.Cluster, "no team", "would fail"}
	if e.Team != "" {
		o.team = "team " + e.Team
	}
	if p.Compared {
		o.outcome = "would go from " + e.Verdicts.Current + " to " + e.Verdicts.Draft
	}
	return o
}

// VerdictChange has an object's verdicts under two sets of policies: pass, excepted, fail or error.
type VerdictChange struct {
	Current string `json:"current"`
	Draft   string `json:"draft"`
}

// FromPreview reports on a preview. In every format but JSON, which has a field for them, the two
// verdicts of a comparison lead each message.
func FromPreview(p *Preview, format Format) *Report {
	r := FromHistory(History{At: p.At, Coverage: p.Coverage, Policies: p.Policies})
	r.preview = p
	r.entries = func(yield func(Entry, error) bool) {
		for e := range merged(p.clusters) {
			if p.Compared && format.Name != "json" {
				e.Message = fmt.Sprintf("[now: %s; draft: %s] %s", e.Verdicts.Current, e.Verdicts.Draft, e.Message)
			}
			if !yield(e, nil) {
				return
			}
		}
	}
	return r
}

// Fails reports whether a finding without an exception is at least as severe as a floor.
func (p *Preview) Fails(floor finding.Severity) bool {
	return p.worst != "" && p.worst.AtLeast(floor)
}

func (p *Preview) sentence() string {
	sentence := "Previewed on " + Count(p.Objects, "stored object")
	if p.Compared {
		sentence = "Only objects whose verdict differs are shown. Compared on " + Count(p.Objects, "stored object")
	}
	return sentence + " as of " + Moment(p.At)
}

// remarks counts the objects for each cluster and team, the most first.
func (p *Preview) remarks() []remark {
	counts := p.counts
	var lines []string
	for _, at := range slices.SortedFunc(maps.Keys(counts), func(a, b previewOutcome) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.team, b.team), cmp.Compare(a.outcome, b.outcome))
	}) {
		lines = append(lines, fmt.Sprintf("%s, %s: %s %s", at.cluster, at.team, Count(counts[at], "object"), at.outcome))
	}
	return slices.DeleteFunc([]remark{{"By cluster and team", lines}, {"Warnings", p.Warnings}}, func(r remark) bool { return len(r.Items) == 0 })
}
