package fix

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

// writeDiff shows the change to each file, which `patch -p1` applies, and to each other object.
func writeDiff(w io.Writer, all []Fix, _ []finding.Gap) ([]string, error) {
	var out strings.Builder
	var warnings []string
	for _, e := range edits(all) {
		diff, err := e.diff()
		out.WriteString(diff)
		if err == nil {
			continue
		}
		margin := ""
		if !errors.Is(err, errNoFile) {
			margin = "# " // So that the other files still apply.
			warnings = append(warnings, fmt.Sprintf("%s: the diff has its fixes only as comments: %v", e.file, err))
		}
		for _, f := range e.fixes {
			diff, err := objectDiff(f, margin)
			if err != nil {
				return nil, err
			}
			out.WriteString(diff)
		}
	}
	stored := slices.DeleteFunc(patched(all), func(f Fix) bool { return f.Location != nil })
	diffs := make([]string, len(stored))
	errs := make([]error, len(stored))
	parallel.For(len(stored), func(i int) { diffs[i], errs[i] = objectDiff(&stored[i], "") })
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	_, err := io.WriteString(w, out.String()+strings.Join(diffs, ""))
	return warnings, err
}

// objectDiff is for reading: it is of no file.
func objectDiff(f *Fix, margin string) (string, error) {
	shown := withoutCredentials(f.Before)
	_, patched, err := patch.Fit(shown, withoutRewrittenCredentials(f.Patch))
	before, beforeErr := yaml.Marshal(shown)
	after, afterErr := yaml.Marshal(patched)
	if errors.Join(err, beforeErr, afterErr) != nil {
		return "", fmt.Errorf("%s cannot be written as YAML", f.Resource)
	}
	hidden := hiddenLines(before)
	diff := compare(before, after).unified(strings.ReplaceAll(f.Resource.String(), " ", "/"), func(i int) bool { return !hidden[i] })
	var out strings.Builder
	for line := range strings.Lines(diff) {
		out.WriteString(margin + report.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String(), nil
}

var (
	namesSecret = regexp.MustCompile(`kind"?:\s*["']?Secret\b`)
	namesValue  = regexp.MustCompile(`\b(value|data|stringData|args|command)\\?"?:|^\s*#.*\s--?\w`)
)

// diff leaves out context lines that could show a credential, and fails where a changed line could.
func (e edit) diff() (string, error) {
	if e.err != nil {
		return "", e.err
	}
	c := compare(e.before, e.after)
	hidden := hiddenLines(e.before)
	for _, d := range c.changes {
		// A new line holds only what the old lines held, and what the patch wrote.
		if slices.Contains(hidden[d.Start:d.End], true) || slices.ContainsFunc(c.after[d.ReplStart:d.ReplEnd], steersTerminal) {
			return "", errors.New("a line that changes may hold a credential or a control character; use --write")
		}
	}
	name, err := diffName(e.file)
	if err != nil {
		return "", err
	}
	// The patterns also catch what is commented out.
	hasSecret := namesSecret.Match(e.before)
	return c.unified(name, func(i int) bool { return !hasSecret && !hidden[i] && !namesValue.MatchString(c.before[i]) }), nil
}

// diffName is the file's path from the working folder, or else from the root: patch and git
// follow neither links nor "..".
func diffName(file string) (string, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		file, err = filepath.EvalSymlinks(file)
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return report.Printable(strings.TrimPrefix(filepath.ToSlash(file), "/")), err
}

// comparison is two texts as lines, and where they differ.
type comparison struct {
	before, after []string
	changes       []lcs.Diff
}

func compare(before, after []byte) comparison {
	c := comparison{before: slices.Collect(strings.Lines(string(before))), after: slices.Collect(strings.Lines(string(after)))}
	c.changes = lcs.DiffLines(c.before, c.after)
	return c
}

// unified writes the diff with only those lines of the old text as context that may be shown.
// The library's own writer has one width of context, and numbers empty ranges wrongly.
func (c comparison) unified(name string, shown func(line int) bool) string {
	if len(c.changes) == 0 {
		return ""
	}
	if strings.Contains(name, " ") {
		name += "\t" // Or patch takes the first word for the name.
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- a/%s\n+++ b/%s\n", name, name)
	write := func(sign string, lines []string) {
		for _, line := range lines {
			out.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	const widest = 3
	done := 0
	for rest := c.changes; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Start-rest[count-1].End <= 2*widest && every(rest[count-1].End, rest[count].Start, shown) {
			count++
		}
		first := rest[0]
		last := rest[count-1]
		limit := len(c.before)
		if count < len(rest) {
			limit = rest[count].Start
		}
		// Context is as wide above as below, since patch reads a short side as the file's edge.
		var start, end int
		for width := widest; width >= 0; width-- {
			start = max(first.Start-width, 0)
			end = min(last.End+width, len(c.before))
			if start >= done && end <= limit && every(start, first.Start, shown) && every(last.End, end, shown) {
				break
			}
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", lineRange(start, end), lineRange(first.ReplStart-(first.Start-start), last.ReplEnd+end-last.End))
		for _, d := range rest[:count] {
			write(" ", c.before[start:d.Start])
			write("-", c.before[d.Start:d.End])
			write("+", c.after[d.ReplStart:d.ReplEnd])
			start = d.End
		}
		write(" ", c.before[start:end])
		rest = rest[count:]
		done = end
	}
	return out.String()
}

func every(start, end int, holds func(int) bool) bool {
	for start < end && holds(start) {
		start++
	}
	return start == end
}

// lineRange names an empty range by the line before it.
func lineRange(start, end int) string {
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}
