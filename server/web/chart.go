package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/store"
)

// A chart is drawn in a box of this size, which the page stretches.
const chartWidth, chartHeight = 1000.0, 400.0

// mostBars is how many periods the chart of changes can tell apart.
const mostBars = 46

// chart is all that a template needs to draw one.
type chart struct {
	// Summary stands in for the picture in a screen reader.
	Summary string
	// YLabels run from the top, and XLabels from the left, at even distances.
	YLabels, XLabels []string
	Shapes           []shape
	Columns          []column
}

type shape struct{ Class, Path string }

// column is a strip that shows its figures when it is pointed at.
type column struct {
	X, Width string
	Text     string
}

// scale sets the axis to four round steps that hold the highest value, and returns a value's y.
func (c *chart) scale(highest int) func(int) float64 {
	step := roundUp((highest + 3) / 4)
	for i := 4; i >= 0; i-- {
		c.YLabels = append(c.YLabels, report.Number(i*step))
	}
	return func(value int) float64 { return chartHeight * (1 - float64(value)/float64(4*step)) }
}

func roundUp(n int) int {
	for power := 1; ; power *= 10 {
		for _, tenths := range []int{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			if round := power * tenths / 10; round >= n {
				return round
			}
		}
	}
}

func (c *chart) addColumn(left, right float64, text string) {
	c.Columns = append(c.Columns, column{fmt.Sprintf("%.1f", left), fmt.Sprintf("%.1f", right-left), text})
}

func (c *chart) labelTimes(first, last time.Time, count int) {
	layout, period := "2 Jan", last.Sub(first)
	switch {
	case period < 10*time.Minute:
		layout = "15:04:05"
	case period < 24*time.Hour:
		layout = "15:04"
	case period < 7*24*time.Hour:
		layout = "2 Jan 15:04"
	case period > 200*24*time.Hour:
		layout = "Jan 2006"
	}
	for i := range count {
		c.XLabels = append(c.XLabels, first.Add(period/time.Duration(count-1)*time.Duration(i)).UTC().Format(layout))
	}
}

// openChart stacks the findings that have no exception, the worst at the bottom.
func openChart(t *store.Trend) *chart {
	if len(t.Times) < 2 {
		return nil
	}
	first, last := t.Times[0], t.Times[len(t.Times)-1]
	x := func(i int) float64 {
		return chartWidth * t.Times[min(max(i, 0), len(t.Times)-1)].Sub(first).Seconds() / last.Sub(first).Seconds()
	}
	var totals []int
	for _, p := range t.Total() {
		totals = append(totals, p.Open-p.Excepted)
	}
	c := &chart{Summary: fmt.Sprintf("Open findings went from %s on %s to %s on %s.",
		report.Number(totals[0]), report.Day(first), report.Number(totals[len(totals)-1]), report.Day(last))}
	y := c.scale(slices.Max(totals))
	c.labelTimes(first, last, 5)

	floor := make([]int, len(t.Times))
	figures := make([]string, len(t.Times))
	for _, series := range t.Series {
		var upper, lower []string
		for i, p := range series.Points {
			lower = append(lower, fmt.Sprintf("%.1f %.1f", x(i), y(floor[i])))
			floor[i] += p.Open - p.Excepted
			upper = append(upper, fmt.Sprintf("%.1f %.1f", x(i), y(floor[i])))
			figures[i] += "\n" + report.Number(p.Open-p.Excepted) + " " + series.Key
		}
		slices.Reverse(lower)
		c.Shapes = append(c.Shapes, shape{"area " + series.Key, "M" + strings.Join(append(upper, lower...), "L") + "Z"})
	}
	for i, at := range t.Times {
		c.addColumn((x(i-1)+x(i))/2, (x(i)+x(i+1))/2, report.Moment(at)+figures[i])
	}
	return c
}

// changeChart sets what opened beside what closed, period by period, and gives the totals. start is
// what changed from since up to the trend's first point.
func changeChart(t *store.Trend, since time.Time, start store.Point) (c *chart, total store.Point) {
	points := t.Total()
	points[0] = start
	// Where the history is shorter than the period, the chart starts with it.
	edges := slices.Insert(slices.Clone(t.Times), 0, slices.MaxFunc([]time.Time{since, t.Times[0].Add(-t.Step)}, time.Time.Compare))
	stride := (len(points) + mostBars - 1) / mostBars
	var bars []store.Point
	highest := 0
	for period := range slices.Chunk(points, stride) {
		var bar store.Point
		for _, p := range period {
			bar.Opened += p.Opened
			bar.Closed += p.Closed
		}
		total.Opened += bar.Opened
		total.Closed += bar.Closed
		bars = append(bars, bar)
		highest = max(highest, bar.Opened, bar.Closed)
	}
	c = &chart{Summary: fmt.Sprintf("%s opened and %s closed.", report.Number(total.Opened), report.Number(total.Closed))}
	y := c.scale(highest)
	c.labelTimes(edges[0], edges[len(points)], 3)

	var opened, closed strings.Builder
	width := chartWidth / float64(len(bars))
	for i, bar := range bars {
		left := width * float64(i)
		fmt.Fprintf(&opened, "M%.1f %.0fV%.1fh%.1fV%.0[2]fZ", left+0.12*width, chartHeight, y(bar.Opened), 0.38*width)
		fmt.Fprintf(&closed, "M%.1f %.0fV%.1fh%.1fV%.0[2]fZ", left+0.5*width, chartHeight, y(bar.Closed), 0.38*width)
		c.addColumn(left, left+width, fmt.Sprintf("%s to %s\n%s opened\n%s closed",
			report.Moment(edges[i*stride]), report.Moment(edges[min((i+1)*stride, len(points))]), report.Number(bar.Opened), report.Number(bar.Closed)))
	}
	c.Shapes = []shape{{"opened", opened.String()}, {"closed", closed.String()}}
	return c, total
}
