// Package trend writes a trend as a chart for the terminal, as JSON and as CSV.
package trend

import (
	"strconv"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/store"
)

// Document is a trend as JSON.
type Document struct {
	By     store.Dimension `json:"by"`
	Step   string          `json:"step"`
	Series []Series        `json:"series"`
}

// Series is one group's points, oldest first.
type Series struct {
	Key    string  `json:"key"`
	Points []Point `json:"points"`
}

// Point is what was open at a time, and what opened and closed since the point before.
type Point struct {
	Time time.Time `json:"time"`
	store.Point
}

// DocumentOf gives each point its time.
func DocumentOf(t *store.Trend) Document {
	d := Document{By: t.By, Step: timetext.FormatDuration(t.Step), Series: []Series{}}
	for _, series := range t.Series {
		points := make([]Point, len(series.Points))
		for i, p := range series.Points {
			points[i] = Point{t.Times[i], p}
		}
		d.Series = append(d.Series, Series{series.Key, points})
	}
	return d
}

// Answer is the trend in every format. Width and All apply to the chart.
func Answer(t *store.Trend, options report.Options) answer.Answer {
	return answer.Answer{
		Value:   DocumentOf(t),
		Columns: []string{"time", string(t.By), "open", "excepted", "opened", "closed"},
		Rows: func(add func(...string)) {
			for i, at := range t.Times {
				for _, series := range t.Series {
					p := series.Points[i]
					add(report.Timestamp(at), series.Key, strconv.Itoa(p.Open), strconv.Itoa(p.Excepted), strconv.Itoa(p.Opened), strconv.Itoa(p.Closed))
				}
			}
		},
		Text: func(text *answer.Text) { draw(text, t, options) },
	}
}
