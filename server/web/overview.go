package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

const (
	week         = 7 * 24 * time.Hour
	month        = 30 * 24 * time.Hour
	overviewRows = 6
)

type overviewPage struct {
	Values                      store.Values
	FixFirst                    []store.FleetPriority
	Total                       store.Count
	Teams, Policies, Categories []store.Count
	// LastWeek is nil where the history is shorter than a week.
	LastWeek           map[finding.Severity]int
	OpenChart, Changes *chart
	Changed            store.Point
	FixTimes           []store.FixTime
	Deadlines          map[string]time.Duration
	New, Overdue       []*store.Record
	NewCount           int
}

func (v *visit) overview(ctx context.Context) error {
	var p overviewPage
	filter := v.query.filter
	moment := v.query.Moment()
	recent := filter
	recent.OpenedSince = moment.Add(-week)
	recent.Excepted = new(false)
	overdue := filter
	overdue.Overdue = true
	worst := func(into *[]*store.Record, f store.Filter) func(context.Context) error {
		return func(ctx context.Context) error {
			page, err := v.reader.Findings(ctx, f, store.Worst, store.Page{Limit: overviewRows - 1})
			*into = page.Findings
			return err
		}
	}
	return v.show(ctx, "overview", "Overview", &p,
		func(ctx context.Context) (err error) {
			p.FixFirst, err = v.reader.FleetPriorities(ctx, filter, report.FixFirst)
			return err
		},
		func(ctx context.Context) (err error) {
			p.FixTimes, err = v.reader.TimeToFix(ctx, filter, moment.Add(-month), store.BySeverity)
			return err
		},
		func(ctx context.Context) error {
			return v.drawCharts(ctx, &p, cmp.Or(v.query.since, moment.Add(-month)))
		},
		func(ctx context.Context) error { return v.loadCounts(ctx, &p) },
		func(ctx context.Context) (err error) {
			p.LastWeek, err = v.activeAt(ctx, filter, recent.OpenedSince)
			return err
		},
		func(ctx context.Context) error {
			total, err := v.reader.Total(ctx, recent)
			p.NewCount = total.Open
			return err
		},
		func(ctx context.Context) error {
			deadlines, err := v.reader.Deadlines(ctx, v.query.filter.At)
			p.Deadlines = map[string]time.Duration{}
			for severity, within := range deadlines {
				p.Deadlines[string(severity)] = within
			}
			return err
		},
		worst(&p.New, recent), worst(&p.Overdue, overdue), v.loadValues(&p.Values))
}

func (v *visit) loadCounts(ctx context.Context, p *overviewPage) error {
	filter := v.query.filter
	counts, err := v.reader.CountsBy(ctx, filter, store.Overall, store.ByTeam, store.ByPolicy, store.ByCategory)
	if err != nil {
		return err
	}
	p.Total = counts[store.Overall][0]
	p.Teams = counts[store.ByTeam]
	p.Policies = counts[store.ByPolicy]
	categories := counts[store.ByCategory]
	if filter.Category != "" { // The other category is still shown.
		filter.Category = ""
		categories, err = v.reader.Counts(ctx, filter, store.ByCategory)
	}
	p.Categories = eachCategory(categories)
	return err
}

func (v *visit) drawCharts(ctx context.Context, p *overviewPage, since time.Time) error {
	filter := v.query.filter
	trend, err := v.reader.Trend(ctx, filter, store.TrendOptions{Since: since, By: store.BySeverity})
	if err != nil || len(trend.Times) == 0 {
		return err
	}
	// A trend's first point lies on a whole step, and so does not sum up the start of the period.
	filter.At = trend.Times[0]
	start, err := v.reader.Turnover(ctx, filter, since)
	p.OpenChart = openChart(trend)
	p.Changes, p.Changed = changeChart(trend, since, start)
	return err
}

// activeAt counts the findings without an exception at a past moment, or gives nil where the
// history does not reach. A trend of one point reads running totals, and not every finding.
func (v *visit) activeAt(ctx context.Context, f store.Filter, at time.Time) (map[finding.Severity]int, error) {
	f.At = at.Truncate(time.Second)
	trend, err := v.reader.Trend(ctx, f, store.TrendOptions{Since: f.At, Step: time.Second, By: store.BySeverity})
	if _, unknown := errors.AsType[*store.InputError](err); unknown {
		return nil, nil
	}
	if err != nil || len(trend.Times) == 0 {
		return nil, err
	}
	counts := map[finding.Severity]int{finding.Critical: 0} // Not empty, so that a template takes it as present.
	for _, series := range trend.Series {
		last := series.Points[len(series.Points)-1]
		counts[finding.Severity(series.Key)] = last.Open - last.Excepted
	}
	return counts, nil
}

func (v *visit) loadValues(into *store.Values) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		filter := v.query.filter
		if !v.query.Past() { // A later page of a list is pinned to a moment, but today's choices are far quicker to find.
			filter.At = time.Time{}
		}
		*into, err = v.reader.Values(ctx, filter)
		return err
	}
}

// A template takes one argument. These two pair a table's rows with their frame.
type (
	recordRows struct {
		*frame
		Records []*store.Record
	}
	ranking struct {
		*frame
		By     string
		Counts []store.Count
		// Of is the length of the whole ranking.
		Of int
	}
)

func (f *frame) Rows(records []*store.Record) recordRows { return recordRows{f, records} }

// Ranking shows the worst unless all are asked for. Findings without a team are always shown, as
// nobody else will answer for them.
func (f *frame) Ranking(by string, counts []store.Count) ranking {
	counts = slices.DeleteFunc(slices.Clone(counts), func(c store.Count) bool { return c.Open == c.Excepted })
	r := ranking{frame: f, By: by, Of: len(counts)}
	for i, count := range counts {
		if i < overviewRows || count.Key == "" || f.Query.Get("all") == by {
			r.Counts = append(r.Counts, count)
		}
	}
	return r
}
