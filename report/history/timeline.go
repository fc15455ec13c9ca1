package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Event is one step in a finding's life.
type Event struct {
	At time.Time `json:"at"`
	// Event is "opened", "reopened", "grew", "changed" or "closed".
	Event  string `json:"event"`
	Detail string `json:"detail"`
	// Object is how the object had changed, where the finding opened, grew or closed.
	Object *store.ObjectChange `json:"object,omitempty"`
}

// Events tells a finding's life, oldest first.
func Events(life []store.State) (events []Event) {
	for i, s := range life {
		switch {
		case s.Since.Equal(s.OpenedAt) && s.Reopened:
			events = append(events, Event{s.Since, "reopened", describe(s.Finding) + broughtBy(s.Finding), s.Brought})
		case s.Since.Equal(s.OpenedAt):
			events = append(events, Event{s.Since, "opened", describe(s.Finding) + broughtBy(s.Finding), s.Brought})
		case i > 0 && life[i-1].Until.Equal(s.Since):
			if len(s.NewItems) > 0 {
				events = append(events, Event{s.Since, "grew", "now also " + strings.Join(s.NewItems, ", ") + broughtBy(s.Finding), s.Brought})
			}
			if changed := differences(life[i-1].Finding, s.Finding, s.Since); changed != "" {
				events = append(events, Event{s.Since, "changed", changed, nil})
			}
		default: // the state before is no longer kept, or is another team's
			events = append(events, Event{s.Since, "changed", "open since " + report.Day(s.OpenedAt) + ", now " + describe(s.Finding), nil})
		}
		if !s.Until.IsZero() && s.Until.Equal(s.ClosedAt) {
			reason := strings.ReplaceAll(string(s.CloseReason), "_", " ")
			events = append(events, Event{s.Until, "closed", reason + ", after " + report.Age(s.ClosedAt.Sub(s.FirstOpenedAt)), s.Ended})
		}
	}
	return events
}

func describe(f *finding.Finding) string {
	parts := []string{string(f.Severity)}
	if f.Result == finding.Error {
		parts = append(parts, "could not be evaluated")
	}
	if f.Team != "" {
		parts = append(parts, "team "+f.Team)
	}
	if len(f.Items) > 0 {
		parts = append(parts, "for "+strings.Join(f.Items, ", "))
	}
	if f.Exception != nil {
		parts = append(parts, exceptedBy(f.Exception))
	}
	return strings.Join(parts, ", ")
}

func broughtBy(f *finding.Finding) string {
	return strings.TrimSuffix("; "+report.Manager(f.Origin), "; ")
}

// changeLines words the change of an object, a line for each field.
func changeLines(change *store.ObjectChange) (lines []string) {
	switch {
	case change == nil:
		return nil
	case change.Created:
		return []string{"the object was created"}
	case change.Withheld:
		return []string{"the object was changed in a value that is not stored, such as an environment variable"}
	}
	for _, field := range change.Fields {
		lines = append(lines, field.Field+": "+cmp.Or(field.Old, "(absent)")+" -> "+cmp.Or(field.New, "(absent)"))
	}
	return lines
}

func exceptedBy(e *finding.Exception) string {
	return fmt.Sprintf("excepted by %s (%s): %s", e.Name, report.Terms(e), e.Reason)
}

// differences leaves out what changes in the ordinary run of things, such as the number of pods.
func differences(before, after *finding.Finding, at time.Time) string {
	var parts []string
	for _, field := range [][3]string{
		{"severity", string(before.Severity), string(after.Severity)},
		{"result", string(before.Result), string(after.Result)},
		{"team", Label(before.Team), Label(after.Team)},
		{"rule", before.Rule, after.Rule},
		{"exposure", Label(string(before.Exposure)), Label(string(after.Exposure))},
		{"reach", Label(string(before.Reaches)), Label(string(after.Reaches))},
	} {
		if field[1] != field[2] {
			parts = append(parts, fmt.Sprintf("%s from %s to %s", field[0], field[1], field[2]))
		}
	}
	if gone := finding.Without(before.Items, after.Items); len(gone) > 0 {
		parts = append(parts, "no longer "+strings.Join(gone, ", "))
	}
	switch {
	case after.Cause == finding.InOldPods && before.Cause != finding.InOldPods:
		parts = append(parts, "the template is fixed, and older pods remain")
	case before.Message != after.Message && slices.Equal(before.Items, after.Items):
		parts = append(parts, "now says: "+after.Message)
	}
	switch was, is := before.Exception, after.Exception; {
	case is != nil && (was == nil || *was != *is):
		parts = append(parts, exceptedBy(is))
	case is == nil && was != nil && was.ExpiredAt(at):
		parts = append(parts, "exception "+was.Name+" expired")
	case is == nil && was != nil:
		parts = append(parts, "exception "+was.Name+" no longer applies")
	}
	return strings.Join(parts, ", ")
}

// Timelines tells the lives of findings.
func Timelines(lives [][]store.State, now time.Time) answer.Answer {
	type timeline struct {
		*store.Record
		Events []Event       `json:"events"`
		States []store.State `json:"states"`
	}
	var timelines []timeline
	for _, life := range lives {
		timelines = append(timelines, timeline{life[len(life)-1].Record, Events(life), life})
	}
	return answer.Answer{
		Value:   map[string]any{"findings": timelines},
		Columns: []string{"fingerprint", "cluster", "policy", "rule", "kind", "namespace", "name", "at", "event", "detail", "changed_fields"},
		Rows: func(add func(...string)) {
			for _, f := range timelines {
				for _, e := range f.Events {
					add(f.Fingerprint, f.Cluster, f.Policy, f.RuleName(), f.Resource.Kind, f.Resource.Namespace, f.Resource.Name, report.Timestamp(e.At), e.Event, e.Detail,
						strings.Join(changeLines(e.Object), "; "))
				}
			}
		},
		Text: func(t *answer.Text) {
			for i, f := range timelines {
				if i > 0 {
					t.Row()
				}
				t.Linef("%s %s/%s: %s", strings.ToUpper(string(f.Severity)), f.Policy, f.RuleName(), present(f.Record, now))
				t.Linef("  %s in %s (%s)", f.Resource, f.Cluster, f.Fingerprint[:8])
				t.Row("  " + report.Problem(f.Finding))
				if where := report.WhereToFix(f.Origin); where != "" {
					t.Row("  " + where)
				}
				for _, e := range f.Events {
					t.Row("    "+report.Moment(e.At), e.Event, e.Detail)
					for _, line := range changeLines(e.Object) {
						t.Row("", "", "  "+line)
					}
				}
			}
		},
	}
}

func present(r *store.Record, now time.Time) string {
	open := "open for " + report.Age(now.Sub(r.FirstOpenedAt))
	if !r.IdleSince.IsZero() {
		open += ", without a pod since " + report.Day(r.IdleSince)
	}
	switch {
	case !r.ClosedAt.IsZero():
		return "closed"
	case r.Exception != nil:
		return open + ", excepted"
	case r.Overdue:
		return open + ", overdue since " + report.Day(r.DueAt)
	case !r.DueAt.IsZero():
		return open + ", due " + report.Day(r.DueAt)
	}
	return open
}
