package fix

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

// Summarise says what the fixes clear, how they can change behaviour, and what they leave and why.
func Summarise(w io.Writer, all []Fix, written bool) {
	cautions := map[Remedy][]string{}
	left := map[Remedy][]string{}
	fixed, unfixed := 0, 0
	for _, f := range all {
		fixed += len(f.Fixed)
		unfixed += len(f.Left)
		for _, remedy := range f.Fixed {
			if remedy.Note != "" {
				cautions[remedy] = append(cautions[remedy], f.Resource.String())
			}
		}
		for _, remedy := range f.Left {
			if remedy.Note == reportedByAnother { // An image can have hundreds of advisories, which share one line.
				remedy = Remedy{Policy: remedy.Policy, Note: remedy.Note}
			}
			if objects := left[remedy]; len(objects) == 0 || objects[len(objects)-1] != f.Resource.String() {
				left[remedy] = append(objects, f.Resource.String())
			}
		}
	}
	list(w, "These fixes can change how a workload behaves", cautions)
	list(w, "Left as they are", left)
	listSources(w, patched(all))
	verb := "The patches clear"
	if written {
		verb = "The edits cleared"
	}
	fmt.Fprintf(w, "\n%s %s on %s, and %s left.\n", verb, report.Count(fixed, "finding"), report.Count(len(patched(all)), "object"), leftOver(unfixed))
}

// listSources names what would undo the patches of live objects.
func listSources(w io.Writer, fixes []Fix) {
	objects := map[string][]string{}
	for _, f := range fixes {
		if source := (finding.Origin{Source: f.Source}).SourceText(); source != "" && f.Location == nil {
			objects[source] = append(objects[source], f.Resource.String())
		}
	}
	if len(objects) > 0 {
		fmt.Fprint(w, "\nMake these changes in what applies the objects, or they will be undone:\n")
	}
	for _, source := range slices.Sorted(maps.Keys(objects)) {
		fmt.Fprintf(w, "  %s\n    %s\n", report.Printable(source), firstNames(objects[source]))
	}
}

func firstNames(names []string) string {
	const named = 3
	if len(names) > named {
		names = append(names[:named:named], fmt.Sprintf("and %d more (-o json lists them)", len(names)-named))
	}
	return report.Printable(strings.Join(names, ", "))
}

func leftOver(n int) string {
	if n == 1 {
		return "1 is"
	}
	return report.Number(n) + " are"
}

func list(w io.Writer, title string, objects map[Remedy][]string) {
	if len(objects) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, remedy := range slices.SortedFunc(maps.Keys(objects), func(a, b Remedy) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Note, b.Note))
	}) {
		fmt.Fprintf(w, "  %s\n    %s\n", report.Printable(strings.TrimSuffix(remedy.Policy+"/"+remedy.Rule, "/")+": "+remedy.Note), firstNames(objects[remedy]))
	}
}
