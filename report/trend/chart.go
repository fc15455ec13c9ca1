package trend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

const (
	chartRows = 8
	// groupsShown is how many groups get a row, unless all are asked for.
	groupsShown = 15
	longestKey  = 28
	// blocks are the heights of a cell, in eighths.
	blocks = " ▁▂▃▄▅▆▇█"
)

// draw writes a bar chart of all open findings, and below it a row with a small chart for each group.
func draw(text *answer.Text, t *store.Trend, options report.Options) {
	if len(t.Times) == 0 {
		text.Row("No scan is on record for this period.")
		return
	}
	width := min(max(cmp.Or(options.Width, 80), 60), 140)
	total := t.Total()
	text.Linef("Open findings, a point every %s (times in UTC)", timetext.FormatDuration(t.Step))
	text.Row()
	drawBars(text, t, total, width)
	text.Row()

	shown := t.Series
	if !options.All && len(shown) > groupsShown {
		shown = shown[:groupsShown]
	}
	rows := [][]string{{strings.ToUpper(string(t.By)), "OPEN", "CHANGE", "OPENED", "CLOSED"}}
	for _, series := range shown {
		rows = append(rows, summary(shorten(history.Label(series.Key)), series.Points))
	}
	rows = append(rows, summary("total", total))
	width -= alignNumbers(rows)
	text.Row(rows[0]...)
	for i, series := range shown {
		text.Row(append(rows[i+1], sparkline(series.Points, min(width, 30)))...)
	}
	text.Row(rows[len(rows)-1]...)
	if more := len(t.Series) - len(shown); more > 0 {
		text.Linef("The total includes %s; --all lists them.", report.Count(more, "more group"))
	}
	if excepted := total[len(total)-1].Excepted; excepted > 0 {
		text.Linef("Open includes %s excepted.", report.Number(excepted))
	}
}

// drawBars starts its scale at zero, so that the heights compare truly.
func drawBars(text *answer.Text, t *store.Trend, total []store.Point, width int) {
	highest := slices.MaxFunc(total, func(a, b store.Point) int { return a.Open - b.Open }).Open
	margin := len(report.Number(highest))
	room := width - margin - 2
	values := sample(total, min(room, max(len(total), 36)*max(1, room/max(len(total), 36))))
	for row := chartRows - 1; row >= 0; row-- {
		label, axis := "", "│"
		if row == chartRows-1 {
			label, axis = report.Number(highest), "┤"
		}
		var bars strings.Builder
		for _, value := range values {
			bars.WriteRune([]rune(blocks)[min(max(eighths(value, highest, chartRows)-8*row, 0), 8)])
		}
		text.Row(strings.TrimRight(fmt.Sprintf("%*s %s%s", margin, label, axis, bars.String()), " "))
	}
	text.Linef("%*d └%s", margin, 0, strings.Repeat("─", len(values)))
	layout := time.DateOnly
	if t.Step < time.Minute {
		layout = time.TimeOnly
	} else if t.Step < 24*time.Hour {
		layout = "2006-01-02 15:04"
	}
	first, last := t.Times[0].Format(layout), t.Times[len(t.Times)-1].Format(layout)
	text.Linef("%*s  %s%*s", margin, "", first, len(values)-len(first), last)
}

// eighths rounds up, so that one finding is never drawn as none.
func eighths(value, highest, rows int) int {
	return (8*rows*value + highest - 1) / max(highest, 1)
}

// sample stretches or squeezes points to columns. Where several share a column it takes their
// highest, so that no peak is lost, except that the last column is the last point.
func sample(points []store.Point, columns int) []int {
	values := make([]int, columns)
	for column := range values {
		from := column * len(points) / columns
		for _, p := range points[from:max(from+1, (column+1)*len(points)/columns)] {
			values[column] = max(values[column], p.Open)
		}
	}
	values[columns-1] = points[len(points)-1].Open
	return values
}

func sparkline(points []store.Point, width int) string {
	values := sample(points, max(1, min(width, len(points))))
	highest := slices.Max(values)
	var line strings.Builder
	for _, value := range values {
		line.WriteRune([]rune(blocks)[max(0, eighths(value, highest, 1))])
	}
	return strings.TrimRight(line.String(), " ")
}

// summary covers the time from the first point to the last, as the chart does.
func summary(label string, points []store.Point) []string {
	var opened, closed int
	for _, p := range points[1:] {
		opened, closed = opened+p.Opened, closed+p.Closed
	}
	open := points[len(points)-1].Open
	change := report.Number(open - points[0].Open)
	if open > points[0].Open {
		change = "+" + change
	}
	return []string{label, report.Number(open), change, report.Number(opened), report.Number(closed)}
}

// alignNumbers pads all cells but the first of each row on the left, and returns the rows' width.
func alignNumbers(rows [][]string) (width int) {
	for column := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, utf8.RuneCountInString(row[column]))
		}
		for _, row := range rows {
			if column > 0 {
				row[column] = fmt.Sprintf("%*s", widest, row[column])
			}
		}
		width += widest + 2
	}
	return width
}

// shorten cuts out the middle, since long names tend to differ at their ends.
func shorten(key string) string {
	runes := []rune(report.Printable(key))
	if len(runes) <= longestKey {
		return string(runes)
	}
	return string(runes[:longestKey/2]) + "…" + string(runes[len(runes)-longestKey/2+1:])
}
