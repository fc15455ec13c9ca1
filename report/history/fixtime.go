package history

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// TimeToFix shows how long fixes took since a moment, beside the age of what is still open.
func TimeToFix(times []store.FixTime, by store.Dimension, since time.Time) answer.Answer {
	type group struct {
		Key        string `json:"key"`
		Fixed      int    `json:"fixed"`
		Median     *int64 `json:"medianSeconds"`
		P90        *int64 `json:"p90Seconds"`
		Open       int    `json:"open"`
		OpenMedian *int64 `json:"openMedianSeconds"`
		OpenP90    *int64 `json:"openP90Seconds"`
		Overdue    int    `json:"overdue"`
	}
	groups := []group{}
	for _, t := range times {
		groups = append(groups, group{
			t.Key, t.Fixed, seconds(t.Median, t.Fixed), seconds(t.P90, t.Fixed), t.Open, seconds(t.OpenMedian, t.Open), seconds(t.OpenP90, t.Open), t.Overdue,
		})
	}
	return answer.Answer{
		Value:   map[string]any{"since": since, "by": by, "groups": groups},
		Columns: []string{string(by), "fixed", "median_seconds", "p90_seconds", "open", "open_median_seconds", "open_p90_seconds", "overdue"},
		Rows: func(add func(...string)) {
			for _, g := range groups {
				add(g.Key, strconv.Itoa(g.Fixed), cell(g.Median), cell(g.P90), strconv.Itoa(g.Open), cell(g.OpenMedian), cell(g.OpenP90), strconv.Itoa(g.Overdue))
			}
		},
		Text: func(t *answer.Text) {
			if len(times) == 0 {
				t.Linef("Nothing that matches is open, or was fixed since %s.", report.Moment(since))
				return
			}
			t.Row(strings.ToUpper(string(by)), "FIXED", "MEDIAN", "P90", "OPEN", "MEDIAN AGE", "P90 AGE", "OVERDUE")
			for _, g := range times {
				t.Row(Label(g.Key), report.Number(g.Fixed), dashIf(g.Fixed == 0, report.Age(g.Median)), dashIf(g.Fixed == 0, report.Age(g.P90)),
					report.Number(g.Open), dashIf(g.Open == 0, report.Age(g.OpenMedian)), dashIf(g.Open == 0, report.Age(g.OpenP90)), report.Number(g.Overdue))
			}
			t.Row()
			t.Linef("Fixed since %s. Open leaves out excepted findings.", report.Moment(since))
		},
	}
}

// seconds is nil for a measure of no findings.
func seconds(d time.Duration, findings int) *int64 {
	if findings == 0 {
		return nil
	}
	return new(int64(d / time.Second))
}

// Label names a group whose key may be empty.
func Label(key string) string { return cmp.Or(key, "(none)") }

func dashIf(absent bool, text string) string {
	if absent {
		return "-"
	}
	return text
}

func cell(n *int64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(*n, 10)
}

// Deadlines shows how long a finding of each severity may stay open.
func Deadlines(deadlines store.Deadlines) answer.Answer {
	values := map[finding.Severity]string{}
	for _, severity := range finding.Severities() {
		values[severity] = "none"
		if deadlines[severity] > 0 {
			values[severity] = timetext.FormatDuration(deadlines[severity])
		}
	}
	rows := func(add func(...string)) {
		for _, severity := range finding.Severities() {
			add(string(severity), values[severity])
		}
	}
	return answer.Answer{
		Value: map[string]any{"deadlines": values}, Columns: []string{"severity", "deadline"}, Rows: rows,
		Text: func(t *answer.Text) { t.Row("SEVERITY", "DEADLINE"); rows(t.Row) },
	}
}
