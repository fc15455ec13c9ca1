package report

import (
	"bufio"
	"fmt"
	"strings"
	"unicode"

	"github.com/kubeassay/assay/internal/text"
)

// A pull request comment holds 65,536 characters. Each section has its share of them, in bytes.
const (
	markdownGapBytes       = 12_000
	markdownFixFirstBytes  = 4_000
	markdownFindingBytes   = 35_000
	markdownExceptionBytes = 5_000
	markdownRemarkBytes    = 6_000
	markdownFindings       = 100
	markdownText           = 500
)

func writeMarkdown(out *bufio.Writer, r *Report, _ Options) error {
	d, err := r.digest(markdownFindings, nil)
	if err != nil {
		return err
	}
	var first, gaps, rules, exceptions, remarks []string
	for i, p := range d.ranker.Top(FixFirst) {
		line := fmt.Sprintf("%d. %s", i+1, CodeSpan(p.Resource.String()))
		if facts := r.facts(leadOf(p)); len(facts) > 0 {
			line += " (" + Prose(strings.Join(facts, ", ")) + ")"
		}
		first = append(first, line+": "+Prose(p.Why)+"\n")
	}
	for _, g := range DistinctGaps(r.coverage) {
		gaps = append(gaps, "- "+CodeSpan(g.Name())+": "+Prose(g.Reason)+"\n")
	}
	limit := share(d.Rules, markdownFindings)
	for _, g := range d.Rules {
		rules = append(rules, r.markdownRule(g, limit)...)
	}
	for _, g := range d.Exceptions {
		e := g.First.Exception
		exceptions = append(exceptions, fmt.Sprintf("- %s covers %s (%s): %s\n", CodeSpan(e.Name), Count(g.Count, "finding"), Prose(Terms(e)), Prose(e.Reason)))
	}
	for _, remark := range r.remarks() {
		for _, item := range remark.Items {
			remarks = append(remarks, "- "+remark.Title+": "+Prose(item)+"\n")
		}
	}

	fmt.Fprintf(out, "## assay\n\n**%s**\n\n%s **%s**\n", d.Summary(), Prose(r.covered()), Verdict(r.coverage))
	markdownSection(out, "\n### Fix first\n\n", first, "", markdownFixFirstBytes)
	markdownSection(out, "\n### Not checked\n\n", gaps, "", markdownGapBytes)
	markdownSection(out, "\n### Findings\n", rules, "", markdownFindingBytes)
	markdownSection(out, "\n<details><summary>Excepted</summary>\n\n", exceptions, "\n</details>\n", markdownExceptionBytes)
	markdownSection(out, "\n<details><summary>Left out, and worth a look</summary>\n\n", remarks, "\n</details>\n", markdownRemarkBytes)
	return nil
}

func (r *Report) markdownRule(g *group, limit int) []string {
	lines := []string{fmt.Sprintf("\n**%s** %s (%s)\n\n", strings.ToUpper(string(g.First.Severity)), CodeSpan(r.ruleID(g.First)), Number(g.Count))}
	shown := g.Entries[:min(limit, len(g.Entries))]
	for _, e := range shown {
		line := "- " + CodeSpan(e.Resource.String())
		if facts := r.facts(e); len(facts) > 0 {
			line += " (" + Prose(strings.Join(facts, ", ")) + ")"
		}
		lines = append(lines, line+": "+Prose(Problem(e.Finding))+"\n")
	}
	if hidden := g.Count - len(shown); hidden > 0 {
		lines = append(lines, "- and "+Number(hidden)+" more\n")
	}
	if g.First.Remediation != "" {
		lines = append(lines, "\nFix: "+Prose(g.First.Remediation)+"\n")
	}
	return lines
}

func markdownSection(out *bufio.Writer, opening string, lines []string, closing string, budget int) {
	if len(lines) == 0 {
		return
	}
	_, _ = out.WriteString(opening)
	for _, line := range lines {
		budget -= len(line)
		if budget < 0 {
			_, _ = out.WriteString("\n*The rest does not fit in a comment. `-o html` and `-o json` list everything.*\n")
			break
		}
		_, _ = out.WriteString(line)
	}
	_, _ = out.WriteString(closing)
}

// Prose is for Markdown. It leaves plain words alone and puts all others in code spans. Escaping would not do: forges
// find mentions, links and issue numbers after they have undone the escapes.
func Prose(sentence string) string {
	words := strings.Fields(Printable(text.Clip(sentence, markdownText)))
	for i, word := range words {
		core := strings.TrimRight(word, ".,:;")
		if strings.ContainsFunc(strings.Trim(core, `"()`), func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-',", r)
		}) {
			words[i] = CodeSpan(core) + word[len(core):]
		}
	}
	return strings.Join(words, " ")
}

// CodeSpan makes any text one code span of Markdown.
func CodeSpan(code string) string {
	code = Printable(text.Clip(code, markdownText))
	if code != "" && !strings.Contains(code, "`") {
		return "`" + code + "`"
	}
	fence := "`"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	return fence + " " + code + " " + fence
}
