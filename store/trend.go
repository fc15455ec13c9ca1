package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
)

// The limits of a trend.
const (
	mostPoints = 10_000
	// fittingPoints is the most that a step is chosen for.
	fittingPoints = 120
)

// TrendOptions say which trend to draw. It ends at the filter's At.
type TrendOptions struct {
	// Since is zero for 30 days before the end. A trend starts no earlier than the first scan.
	Since time.Time
	// Step is zero for one that suits the period: a day, or less while the history is short.
	Step time.Duration
	By   Dimension
}

// Trend is the number of findings over time.
type Trend struct {
	By   Dimension
	Step time.Duration
	// Times are whole steps, counted from midnight UTC, and then the end. It is empty where
	// nothing had been scanned by then.
	Times []time.Time
	// Series has a point for each of Times. Severities come worst first, and other groups by size.
	Series []Series
}

// Series is the trend of one group.
type Series struct {
	Key    string
	Points []Point
}

// Point is what was open at a moment, and what opened and closed since the point before.
type Point struct {
	// Open includes Excepted.
	Open     int `json:"open"`
	Excepted int `json:"excepted"`
	Opened   int `json:"opened"`
	Closed   int `json:"closed"`
}

// Total sums up the series.
func (t *Trend) Total() []Point {
	total := make([]Point, len(t.Times))
	for _, series := range t.Series {
		for i, p := range series.Points {
			sum := &total[i]
			*sum = Point{sum.Open + p.Open, sum.Excepted + p.Excepted, sum.Opened + p.Opened, sum.Closed + p.Closed}
		}
	}
	return total
}

// Trend counts findings over time.
func (r Reader) Trend(ctx context.Context, f Filter, options TrendOptions) (*Trend, error) {
	t := &Trend{By: options.By, Times: []time.Time{}, Series: []Series{}}
	return t, r.ask(ctx, f, func(q *question) error {
		slice, err := q.sliceArguments(options.By)
		if err != nil {
			return err
		}
		t.Step, t.Times, err = q.trendTimes(options)
		if err != nil || len(t.Times) == 0 {
			return err
		}
		var (
			at     time.Time
			key    string
			p      Point
			series = map[string][]Point{}
		)
		if options.By == Overall {
			series["all"] = make([]Point, len(t.Times))
		}
		err = forEach(ctx, q.tx, `
			SELECT time, key, open, excepted, opened, closed FROM assay_v1.trend_slice($1, $2, $3,
				"by" => $4, clusters => $5, namespaces => $6, policies => $7, severities => $8, teams => $9, category => $10)
			WHERE (open, opened, closed) <> (0, 0, 0)`, append([]any{t.Times[0], q.moment, t.Step}, slice...),
			[]any{&at, &key, &p.Open, &p.Excepted, &p.Opened, &p.Closed},
			func() {
				key = q.keyThen(options.By, key)
				if series[key] == nil {
					series[key] = make([]Point, len(t.Times))
				}
				if i, found := slices.BinarySearchFunc(t.Times, at, time.Time.Compare); found {
					series[key][i] = p
				}
			})
		for key, points := range series {
			t.Series = append(t.Series, Series{key, points})
		}
		last := len(t.Times) - 1
		slices.SortFunc(t.Series, func(a, b Series) int {
			return cmp.Or(options.By.compareKeys(a.Key, b.Key), b.Points[last].Open-a.Points[last].Open, cmp.Compare(a.Key, b.Key))
		})
		return err
	})
}

// trendTimes leaves out the time before the first scan and the time that retention has removed:
// zeros there would read as clean.
func (q *question) trendTimes(options TrendOptions) (step time.Duration, times []time.Time, err error) {
	end := q.moment
	start := cmp.Or(options.Since, end.Add(-30*day))
	if !q.At.IsZero() && start.After(end) {
		return 0, nil, q.period(start)
	}
	var firstScan time.Time
	keptFrom := KeptSince(q.clusters, time.Time{})
	for _, c := range q.clusters {
		if !c.firstScannedAt.IsZero() && (firstScan.IsZero() || c.firstScannedAt.Before(firstScan)) {
			firstScan = c.firstScannedAt
		}
	}
	step = cmp.Or(options.Step, fittingStep(end.Sub(latest(start, firstScan))))
	if step < time.Second || step%time.Microsecond != 0 {
		return 0, nil, badInput("step", "it must be at least a second")
	}
	if firstScan.IsZero() || firstScan.After(end) {
		return step, []time.Time{}, nil
	}
	firstKnown := end
	for _, c := range q.clusters {
		if known := latest(c.firstScannedAt, c.KeptFrom.Add(step)); !c.firstScannedAt.IsZero() && known.Before(firstKnown) {
			firstKnown = known
		}
	}
	start = latest(start, firstKnown)
	if end.Sub(start)/step >= mostPoints {
		return 0, nil, badInput("step", "%s gives over %d points for this period: use a longer one", timetext.FormatDuration(step), mostPoints)
	}
	for at := start.Add(step - 1).Truncate(step); at.Before(end); at = at.Add(step) {
		times = append(times, at.UTC())
	}
	if end.Add(-step).Before(keptFrom) {
		return 0, nil, badInput("step", "%s is longer than the history that is kept", timetext.FormatDuration(step))
	}
	return step, append(times, end), nil
}

func fittingStep(period time.Duration) time.Duration {
	if period < 7*day {
		for _, step := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour} {
			if period/step <= fittingPoints {
				return step
			}
		}
	}
	return day
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
