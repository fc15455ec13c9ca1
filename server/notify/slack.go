package notify

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Slack takes 50 blocks, 150 characters in a header and 3,000 in a section, and refuses a message
// whose blocks add up to about 13,000. These limits, in bytes, keep inside all of that.
const (
	longestHeader  = 150
	longestLine    = 280
	longestSection = 2900
	longestLink    = 1000
	allLists       = 8000
	linesPerList   = 10
)

type slackMessage struct {
	// Text is what a notification shows.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     *slackText  `json:"text,omitempty"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"`
}

// plainText is for all that comes from a cluster, and markedUp only for assay's own words.
func plainText(text string) *slackText { return &slackText{"plain_text", text, new(false)} }
func markedUp(text string) *slackText  { return &slackText{Type: "mrkdwn", Text: text} }

// list is one kind of news.
type list struct {
	title string
	// note follows the title.
	note  string
	lines []string
	count int
}

func slackMessageOf(d store.Digest, link string) slackMessage {
	lists := listsOf(d)
	var titles []string
	blocks := []slackBlock{{Type: "header", Text: plainText(inert("assay: "+d.Cluster, longestHeader))}}
	for _, l := range lists {
		titles = append(titles, l.title)
		blocks = append(blocks, slackBlock{Type: "section", Text: markedUp("*" + l.title + "*" + l.note)})
		if len(l.lines) > 0 {
			blocks = append(blocks, slackBlock{Type: "section", Text: plainText(l.fitted(min(longestSection, allLists/len(lists))))})
		}
	}
	footer := report.Moment(d.At)
	if d.Status == finding.Partial {
		footer += " · This scan had gaps, which may hide findings."
	}
	if link != "" && len(link) <= longestLink {
		footer += " · <" + strings.ReplaceAll(link, "&", "&amp;") + "|Open in assay>"
	}
	return slackMessage{
		Text:   inert(d.Cluster, longestHeader) + ": " + strings.Join(titles, ", "),
		Blocks: append(blocks, slackBlock{Type: "context", Elements: []slackText{*markedUp(footer)}}),
	}
}

func listsOf(d store.Digest) (lists []list) {
	if d.Test {
		lists = append(lists, list{title: "Test message", note: ": assay can post here."})
	}
	if s := d.Silence; s != nil {
		l := list{title: "No scan since " + report.Moment(s.LastScanAt), note: ". Its findings are out of date: check that its scanner is running."}
		if s.Error != "" {
			l.lines = []string{"The last try failed: " + s.Error}
		}
		lists = append(lists, l)
	}
	if d.NewGapCount > 0 {
		l := list{title: report.Count(d.NewGapCount, "new gap") + " in coverage", count: d.NewGapCount}
		for _, gap := range d.NewGaps {
			l.lines = append(l.lines, gap.Subject+": "+gap.Reason)
		}
		lists = append(lists, l)
	}
	if len(d.Priorities) > 0 {
		l := list{title: "Fix first"}
		for _, p := range d.Priorities[:min(len(d.Priorities), report.FixFirst)] {
			l.lines = append(l.lines, p.Resource.String()+": "+p.Why)
		}
		lists = append(lists, l)
	}
	for _, news := range d.Findings {
		lists = append(lists, findingList(news))
	}
	if d.ExpiringCount > 0 {
		l := list{title: report.Count(d.ExpiringCount, "exception") + " about to expire", count: d.ExpiringCount}
		for _, e := range d.Expiring {
			l.lines = append(l.lines, e.Name+" ("+report.Terms(&e)+"): "+e.Reason)
		}
		lists = append(lists, l)
	}
	return lists
}

func findingList(news store.News) list {
	count := report.Number(news.Count)
	title := cmp.Or(map[store.Event]string{
		store.EventOpen:          "First scan: " + report.Count(news.Count, "open finding"),
		store.EventGrew:          count + " with new items",
		store.EventEscalated:     count + " raised in severity",
		store.EventUnexcepted:    count + " no longer excepted",
		store.EventOverdue:       count + " newly overdue",
		store.EventPolicyRemoved: count + " closed without a fix: their policy or rule was removed",
		store.EventOutOfScope:    count + " closed without a fix: the audit no longer covers them",
	}[news.Event], count+" "+string(news.Event))
	l := list{title: title, note: " (" + report.CountsBySeverity(news.BySeverity) + ")", count: news.Count}
	for _, f := range news.Worst {
		line := fmt.Sprintf("%s · %s · %s/%s", strings.ToUpper(string(f.Severity)), f.Resource, f.Policy, f.RuleName())
		switch news.Event {
		case store.EventFixed, store.EventPolicyRemoved, store.EventOutOfScope:
		case store.EventGrew:
			line += whereToFix(f) + ": now also " + strings.Join(f.Items, ", ")
		default:
			line += whereToFix(f) + ": " + report.Problem(f)
		}
		l.lines = append(l.lines, line)
	}
	return l
}

// whereToFix comes before the message, whose end may be cut off.
func whereToFix(f *finding.Finding) string {
	if source := f.Origin.SourceText(); source != "" {
		return " · fix it in " + source
	}
	return ""
}

// fitted gives as many lines as fit, and says how many do not.
func (l list) fitted(limit int) string {
	const roomForCount = 30
	var text strings.Builder
	shown := 0
	for _, line := range l.lines[:min(len(l.lines), linesPerList)] {
		line = "• " + inert(line, longestLine) + "\n"
		if text.Len()+len(line)+roomForCount > limit {
			break
		}
		text.WriteString(line)
		shown++
	}
	if shown < l.count {
		text.WriteString("… and " + report.Number(l.count-shown) + " more")
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// inert makes one short line that is no mention and no link, even where a Slack-compatible
// receiver reads plain text as markup. A word joiner, which takes no room, parts what belongs together.
func inert(line string, limit int) string {
	parting := strings.NewReplacer("<", "‹", ">", "›", "&", "&\u2060", "@", "@\u2060", "#", "#\u2060", "://", ":\u2060//", "www.", "www\u2060.", "](", "]\u2060(")
	return text.Clip(parting.Replace(report.Printable(line)), limit)
}
