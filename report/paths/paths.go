// Package paths words the answers of the commands paths and who-can.
package paths

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func ifGaps(gaps []finding.Gap, text string) string {
	if len(gaps) == 0 {
		return ""
	}
	return text
}

// Options say how to word paths.
type Options struct {
	// All makes the table show the steps of every path. It otherwise shows those that are findings.
	All bool
	// SecretsRead is set where the token Secrets that exist are known.
	SecretsRead bool
}

// Paths shows what is exposed, each path, and the best cuts.
func Paths(r *access.Report, gaps []finding.Gap, options Options) answer.Answer {
	covered := coverage.OfGaps(gaps)
	if !options.SecretsRead {
		covered.Limits = append(covered.Limits, "Secrets are not read, so a path through a token Secret that already exists, or a named one that is missing, is not shown.")
	}
	return answer.Answer{
		Value:    r,
		Coverage: &covered,
		Columns:  []string{"kind", "namespace", "name", "start", "to", "steps", "text", "cut", "change"},
		Rows:     func(add func(...string)) { addRows(add, r.Paths) },
		Text: func(t *answer.Text) {
			t.Linef("%s, and %s%s.", report.Count(len(r.Exposed), "exposed workload"), report.Count(len(r.Paths), "path"), ifGaps(gaps, ", in what could be read"))
			writeExposed(t, r.Exposed)
			writePaths(t, r.Paths, options.All)
			writeCuts(t, r.Cuts)
			for _, limit := range covered.Limits {
				heading(t, limit)
			}
		},
	}
}

func addRows(add func(...string), paths []access.Path) {
	for _, p := range paths {
		var texts []string
		for _, step := range p.Steps {
			texts = append(texts, step.Text)
		}
		var object, change string
		if p.Cut != nil {
			object = p.Cut.Resource.String()
			change = p.Cut.Change
		}
		add(p.From.Kind, p.From.Namespace, p.From.Name, string(p.Start), string(p.To), p.StepNames(), strings.Join(texts, " "), object, change)
	}
}

func heading(t *answer.Text, text string) {
	t.Row("")
	t.Row(text)
}

func writeExposed(t *answer.Text, exposed []access.ExposedWorkload) {
	for i, workload := range exposed {
		if i == 0 {
			t.Row("")
			t.Row("EXPOSED", "TO", "BY")
		}
		by := workload.Through[0].String()
		if workload.Through[0] == workload.Resource {
			by = "a port on its node"
		}
		if more := len(workload.Through) - 1; more > 0 {
			by += " and " + strconv.Itoa(more) + " more"
		}
		t.Row(workload.Resource.String(), string(workload.Exposure), by)
	}
}

func writePaths(t *answer.Text, paths []access.Path, all bool) {
	var brief []access.Path
	own := 0
	for _, p := range paths {
		switch {
		case all || slices.Contains([]access.Start{access.Exposed, access.Everyone, access.Person}, p.Start):
			writeSteps(t, p)
		case p.Start == access.Kubernetes:
			own++
		default:
			brief = append(brief, p)
		}
	}
	for i, p := range brief {
		if i == 0 {
			heading(t, "From inside the cluster (--from KIND/NAME or --all shows the steps):")
		}
		t.Row("  "+p.From.String(), string(p.To), p.StepNames())
	}
	if own > 0 {
		heading(t, "Kubernetes' own components have "+report.Count(own, "more path")+", which --all shows.")
	}
}

func writeSteps(t *answer.Text, p access.Path) {
	heading(t, p.From.String()+" reaches "+access.GoalText(p.To))
	if wayIn := report.WayIn(&p.Path); wayIn != "" {
		t.Row("  Way in", wayIn)
	}
	for i, step := range p.Steps {
		label := "  " + strconv.Itoa(i+1) + ". " + step.Step
		for _, sentence := range strings.SplitAfter(step.Text, ". ") {
			t.Row(label, strings.TrimSpace(sentence))
			label = ""
		}
	}
	if p.Cut != nil {
		t.Row("  Cut", p.Cut.Resource.String()+": "+p.Cut.Change+".")
	} else {
		t.Row("  Cut", "assay knows of no single change that removes this path.")
	}
}

func writeCuts(t *answer.Text, cuts []access.Cut) {
	const shown = 5
	for i, cut := range cuts[:min(len(cuts), shown)] {
		if i == 0 {
			heading(t, "The changes that remove the most paths:")
		}
		t.Row("  "+report.Count(cut.Paths, "path"), cut.Resource.String(), cut.Change)
	}
}
