package history

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/store"
)

// markdownRows is how many findings of each kind of change a team's section shows, unless asked for all.
const markdownRows = 10

// writeMarkdown goes team by team, as a review does. It has the gaps too, since it is read apart from stderr.
func (d *Diff) writeMarkdown(w io.Writer) error {
	all, teams, err := d.tally(0, markdownRows)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	fmt.Fprintf(out, "## Changes from %s to %s\n\n%s. **%s**\n", report.Moment(d.Since), report.Moment(d.Until), all.summary(), report.Verdict(d.Coverage))
	doubts := slices.Clone(d.Coverage.Limits)
	for _, doubt := range report.Doubts(d.Coverage) {
		doubts = append(doubts, doubt.String())
	}
	if d.missing != nil {
		doubts = append(doubts, d.missing.Error())
	}
	for _, doubt := range doubts {
		fmt.Fprintf(out, "\n> %s\n", report.Prose(doubt))
	}
	if len(teams) > 0 {
		fmt.Fprintf(out, "\n| %s |\n|---|--:|--:|--:|--:|--:|\n", strings.ReplaceAll(teamColumns, ",", " | "))
	}
	for _, t := range teams {
		// In a table, a bar ends the cell even within a code span.
		fmt.Fprintf(out, "| %s | %s |\n", strings.ReplaceAll(t.title(), "|", `\|`), strings.Join(t.cells(), " | "))
	}
	for _, t := range teams {
		fmt.Fprintf(out, "\n### %s\n", t.title())
		for _, kind := range changeKinds() {
			d.writeMarkdownChanges(out, kind.title, t.shown[kind.name], t.counts[kind.name])
		}
	}
	return out.Flush()
}

func (t *changeTally) title() string {
	if t.team == "" {
		return "No team"
	}
	return report.Prose(t.team)
}

func (d *Diff) writeMarkdownChanges(out *bufio.Writer, title string, changes []store.Change, count int) {
	if count == 0 {
		return
	}
	fmt.Fprintf(out, "\n**%s (%s)**\n\n", title, report.Number(count))
	for _, c := range changes {
		object := report.CodeSpan(d.objectOf(c))
		if d.Pages != nil {
			object = fmt.Sprintf("[%s](%s)", object, d.Pages.JoinPath("findings", c.Fingerprint))
		}
		fmt.Fprintf(out, "- %s %s on %s, %s", strings.ToUpper(string(c.Severity)), report.CodeSpan(c.Policy+"/"+c.RuleName()), object, report.Day(c.At))
		if notes := notesOn(c); notes != "" {
			fmt.Fprintf(out, " (%s)", report.Prose(notes))
		}
		fmt.Fprintln(out)
	}
	if more := count - len(changes); more > 0 {
		fmt.Fprintf(out, "- and %s more; `--all` lists them\n", report.Number(more))
	}
}
