package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Slack takes 50 blocks and 150 characters in a header, and refuses a message whose blocks add up
// to about 13,000. These limits, in bytes, keep inside all of that.
const (
	longestHeader = 150
	longestObject = 150
	longestLine   = 280
	longestLink   = 1000
	allLists      = 9000
	linesPerList  = 10
)

type slackMessage struct {
	// Text is what a notification shows.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string         `json:"type"`
	Text     *slackElement  `json:"text,omitempty"`
	Elements []slackElement `json:"elements,omitempty"`
}

type slackElement struct {
	Type     string         `json:"type"`
	Text     string         `json:"text,omitempty"`
	URL      string         `json:"url,omitempty"`
	Emoji    *bool          `json:"emoji,omitempty"`
	Style    string         `json:"style,omitempty"`
	Elements []slackElement `json:"elements,omitempty"`
}

// markedUp is only for assay's own words. What comes from a cluster is plain or rich text, which Slack does not parse.
func markedUp(text string) *slackElement { return &slackElement{Type: "mrkdwn", Text: text} }

// list is one kind of news.
type list struct {
	title string
	// note follows the title.
	note  string
	lines []line
	count int
}

// line is one item of a list. Its object, if it has one, comes first and leads to url.
type line struct{ object, url, text, remedy string }

func slackMessageOf(m message) slackMessage {
	lists := listsOf(m)
	subject := m.Cluster
	if m.Team != nil {
		subject = cmp.Or(*m.Team, "no team") + " in " + subject
	}
	var titles []string
	blocks := []slackBlock{{Type: "header", Text: &slackElement{Type: "plain_text", Text: inert("assay: "+subject, longestHeader), Emoji: new(false)}}}
	room := allLists
	for i, l := range lists {
		titles = append(titles, l.title)
		blocks = append(blocks, slackBlock{Type: "section", Text: markedUp("*" + l.title + "*" + l.note)})
		if len(l.lines) > 0 {
			elements, size := l.fitted(room / (len(lists) - i))
			room -= size
			blocks = append(blocks, slackBlock{Type: "rich_text", Elements: elements})
		}
	}
	footer := report.Moment(m.At)
	if m.Status == finding.Partial {
		footer += " · This scan had gaps, which may hide findings."
	}
	if m.URL != "" && len(m.URL) <= longestLink {
		footer += " · <" + strings.ReplaceAll(m.URL, "&", "&amp;") + "|Open in assay>"
	}
	return slackMessage{
		Text:   inert(subject, longestHeader) + ": " + strings.Join(titles, ", "),
		Blocks: append(blocks, slackBlock{Type: "context", Elements: []slackElement{*markedUp(footer)}}),
	}
}

func listsOf(d message) (lists []list) {
	if d.Test {
		lists = append(lists, list{title: "Test message", note: ": assay can post here."})
	}
	if s := d.Silence; s != nil {
		l := list{title: "No scan since " + report.Moment(s.LastScanAt), note: ". Its findings are out of date: check that its scanner is running."}
		if s.Error != "" {
			l.lines = []line{{text: "The last try failed: " + s.Error}}
		}
		lists = append(lists, l)
	}
	if d.NewGapCount > 0 {
		l := list{title: report.Count(d.NewGapCount, "new gap") + " in coverage", count: d.NewGapCount}
		for _, gap := range d.NewGaps {
			l.lines = append(l.lines, line{text: gap.Subject + ": " + gap.Reason})
		}
		lists = append(lists, l)
	}
	if len(d.Priorities) > 0 {
		l := list{title: "Fix first"}
		for _, p := range d.Priorities[:min(len(d.Priorities), report.FixFirst)] {
			l.lines = append(l.lines, line{object: p.Resource.String(), url: p.URL, text: ": " + p.Why})
		}
		lists = append(lists, l)
	}
	for _, news := range d.Findings {
		lists = append(lists, findingList(news))
	}
	for _, news := range d.Vulnerabilities {
		lists = append(lists, vulnerabilityList(news))
	}
	if d.ExpiringCount > 0 {
		l := list{title: report.Count(d.ExpiringCount, "exception") + " about to expire", count: d.ExpiringCount}
		for _, e := range d.Expiring {
			l.lines = append(l.lines, line{text: e.Name + " (" + report.Terms(&e) + "): " + e.Reason})
		}
		lists = append(lists, l)
	}
	return lists
}

func titleOf(event store.Event, findings int) string {
	count := report.Number(findings)
	return cmp.Or(map[store.Event]string{
		store.EventOpen:          "First scan: " + report.Count(findings, "open finding"),
		store.EventGrew:          count + " with new items",
		store.EventEscalated:     count + " raised in severity",
		store.EventUnexcepted:    count + " no longer excepted",
		store.EventOverdue:       count + " newly overdue",
		store.EventPolicyRemoved: count + " closed without a fix: their policy or rule was removed",
		store.EventOutOfScope:    count + " closed without a fix: the audit no longer covers them",
	}[event], count+" "+string(event))
}

func vulnerabilityList(news linkedVulnerabilities) list {
	l := list{title: "Vulnerabilities · " + titleOf(news.Event, news.Count), note: " (" + report.CountsBySeverity(news.BySeverity) + ")", count: news.GroupCount}
	for _, g := range news.Groups {
		item := line{object: report.Some(g.Advisories, g.AdvisoryCount), url: g.URL}
		item.text = fmt.Sprintf(" · %s · %s · %s", strings.ToUpper(string(g.Severity)), report.Count(g.Workloads, "workload"), report.Some(g.Images, g.ImageCount))
		if !news.Event.Closes() {
			item.remedy = g.Remediation
		}
		l.lines = append(l.lines, item)
	}
	return l
}

func findingList(news linkedNews) list {
	l := list{title: titleOf(news.Event, news.Count), note: " (" + report.CountsBySeverity(news.BySeverity) + ")", count: news.Count}
	for _, f := range news.Worst {
		item := line{object: f.Resource.String(), url: f.URL, text: fmt.Sprintf(" · %s · %s/%s", strings.ToUpper(string(f.Severity)), f.Policy, f.RuleName())}
		if !news.Event.Closes() {
			problem := report.Problem(f.Finding)
			if news.Event == store.EventGrew {
				problem = "now also " + strings.Join(f.Items, ", ")
			}
			item.text += whereToFix(f.Finding) + ": " + problem
			item.remedy = f.Remediation
		}
		l.lines = append(l.lines, item)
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

// fitted gives as many lines as fit, says how many do not, and measures what they take.
func (l list) fitted(room int) (elements []slackElement, size int) {
	bullets := slackElement{Type: "rich_text_list", Style: "bullet"}
	var earlierRemedy string
	for _, item := range l.lines[:min(len(l.lines), linesPerList)] {
		section := item.section(earlierRemedy)
		encoded, _ := json.Marshal(section) // Text always can be.
		if size+len(encoded) > room {
			break
		}
		size += len(encoded)
		earlierRemedy = item.remedy
		bullets.Elements = append(bullets.Elements, section)
	}
	if bullets.Elements != nil {
		elements = append(elements, bullets)
	}
	if more := max(l.count, len(l.lines)) - len(bullets.Elements); more > 0 {
		rest := slackElement{Type: "text", Text: "… and " + report.Number(more) + " more"}
		elements = append(elements, slackElement{Type: "rich_text_section", Elements: []slackElement{rest}})
	}
	return elements, size
}

// section does not repeat the remedy of the line above.
func (l line) section(earlierRemedy string) slackElement {
	section := slackElement{Type: "rich_text_section"}
	words := inert(l.text, longestLine)
	if l.url == "" {
		words = inert(l.object, longestObject) + words
	} else {
		section.Elements = append(section.Elements, slackElement{Type: "link", Text: inert(l.object, longestObject), URL: l.url})
	}
	if l.remedy != "" && l.remedy == earlierRemedy {
		words += "\nFix: as above."
	} else if l.remedy != "" {
		words += "\nFix: " + inert(l.remedy, longestLine)
	}
	section.Elements = append(section.Elements, slackElement{Type: "text", Text: words})
	return section
}

// inert makes one short line that is no mention and no link, even where a Slack-compatible
// receiver reads plain text as markup. A word joiner, which takes no room, parts what belongs together.
func inert(line string, limit int) string {
	parting := strings.NewReplacer("<", "‹", ">", "›", "&", "&\u2060", "@", "@\u2060", "#", "#\u2060", "://", ":\u2060//", "www.", "www\u2060.", "](", "]\u2060(")
	return text.Clip(parting.Replace(report.Printable(line)), limit)
}
