package store_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
	"github.com/kubeassay/assay/store"
)

func TestEveryQueryAgreesWithTheModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			url := testdb.URL(t)
			g := &game{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), model: &model{}, current: map[string]*finding.Finding{}}
			g.start = time.Now().UTC().Truncate(day).Add(-60 * day)
			g.playScans(testdb.Open(t, url), testdb.Open(t, url))
			reader := testdb.Open(t, testdb.Reader(t, url))
			for range 25 {
				g.ask(reader, g.start)
			}
			// Retention must change no answer about the days that are kept.
			for _, cluster := range clusters() {
				if removed := must(testdb.Open(t, url).Retain(t.Context(), cluster, 30*day)); removed == 0 {
					t.Fatal("retention removed nothing")
				}
			}
			for range 15 {
				g.ask(reader, time.Now().UTC().Truncate(day).Add(-30*day))
			}
		})
	}
}

func clusters() []string   { return []string{"east", "west"} }
func namespaces() []string { return []string{"shop", "it's", ""} }
func policies() []string   { return []string{"pod-security", `a,"b"`} }
func teams() []string      { return []string{"checkout", "data", ""} }

// game plays random scans into a store and a model, and asks both the same questions.
type game struct {
	*testing.T
	*rand.Rand
	*model
	start   time.Time
	scans   []time.Time
	current map[string]*finding.Finding // what a scanner would still have from its last scan
}

func pick[T any](g *game, choices ...T) T { return choices[g.IntN(len(choices))] }

// some picks a few of the choices, or more often none.
func some[T any](g *game, choices []T) (chosen []T) {
	for g.IntN(3) == 0 {
		chosen = append(chosen, pick(g, choices...))
	}
	return chosen
}

func (g *game) playScans(usual, other *store.Store) {
	var exceptions []*finding.Exception
	for i, days := range []int{5, 20, 21, 45, 90} {
		exceptions = append(exceptions, &finding.Exception{Name: fmt.Sprint("e", i%3), Reason: "why", Owner: "who", Expires: g.start.Add(time.Duration(days) * day)})
	}
	exceptions = append(exceptions, &finding.Exception{Name: "permanent"})
	// Some scans fall on the very midnights that trends have their points at.
	for at := g.start; at.Before(g.start.Add(59 * day)); at = at.Add(pick(g, time.Hour, 5*time.Hour, 18*time.Hour, at.Truncate(day).Add(day).Sub(at))) {
		cluster := pick(g, clusters()...)
		result := g.nextResult(cluster, exceptions)
		g.commit(cluster, at, result)
		receipt := record(g, pick(g, usual, usual, usual, usual, other), cluster, at, result, store.CommitOptions{})
		open := 0
		view{model: g.model, filter: store.Filter{Clusters: []string{cluster}}}.openAt(at, func(*modelSpan, *modelState) { open++ })
		if receipt.Open != open {
			g.Fatalf("the scan at %s leaves %d open, want %d", at, receipt.Open, open)
		}
		g.scans = append(g.scans, at)
	}
}

func (g *game) nextResult(cluster string, exceptions []*finding.Exception) *finding.Result {
	var findings []*finding.Finding
	proofs := map[finding.Key]finding.CloseReason{}
	for i := range 24 {
		fresh := found(cluster, fmt.Sprint("app-", i), func(f *finding.Finding) {
			f.Resource.Namespace, f.Policy = namespaces()[i%3], policies()[i%2]
			f.Severity, f.Team, f.Result = pick(g, finding.Severities()...), pick(g, teams()...), pick(g, finding.Fail, finding.Fail, finding.Error)
			f.Exception = pick(g, nil, pick(g, exceptions...))
		})
		f := g.current[fresh.Fingerprint]
		switch roll := g.IntN(20); {
		case roll < 2:
			f = nil
		case roll < 5:
			f = fresh
		case roll < 7 && f != nil:
			f = new(*f)
			f.Message, f.Pods = fmt.Sprint("message ", g.IntN(2)), g.IntN(2)
		}
		g.current[fresh.Fingerprint] = f
		if f != nil {
			findings = append(findings, f)
		}
		proofs[fresh.Key()] = pick(g, finding.Unproved, finding.Unproved, finding.Fixed, finding.Fixed, finding.Deleted, finding.PolicyRemoved, finding.OutOfScope)
	}
	result := resultOf(findings...)
	result.Proof = func(key finding.Open) finding.CloseReason { return proofs[key.Key] }
	slices.SortStableFunc(result.Exceptions, func(a, b finding.ExceptionUse) int { return cmp.Compare(a.Name, b.Name) })
	result.Exceptions = slices.CompactFunc(result.Exceptions, func(a, b finding.ExceptionUse) bool { return a.Name == b.Name })
	result.UnreadExceptions.AllFiles = g.IntN(5) == 0
	return result
}

// moment picks a time after the earliest, often that of a scan or just before it.
func (g *game) moment(earliest time.Time) time.Time {
	for {
		if t := pick(g, g.scans...).Add(pick(g, 0, -time.Microsecond, 20*time.Minute)); t.After(earliest) {
			return t
		}
	}
}

func (g *game) ask(db *store.Store, earliest time.Time) {
	v := view{model: g.model, allowed: some(g, teams()), filter: store.Filter{
		Clusters: some(g, clusters()), Namespaces: some(g, namespaces()), Policies: some(g, policies()),
		Teams: some(g, teams()), Severities: some(g, finding.Severities()),
	}}
	reader := db.Everything()
	if v.allowed != nil {
		reader = db.ForTeams(v.allowed...)
	}
	if v.allowed != nil && slices.ContainsFunc(v.filter.Teams, func(team string) bool { return !slices.Contains(v.allowed, team) }) {
		_, err := reader.Counts(g.Context(), v.filter, store.Overall)
		g.same("the error for another team", v, err, store.ErrOtherTeam)
		v.filter.Teams = nil
	}
	since, end := g.moment(earliest), time.Now()
	if g.IntN(3) > 0 {
		end = g.moment(since.Add(-2 * time.Microsecond))
		v.filter.At, since = end, slices.MinFunc([]time.Time{since, end}, time.Time.Compare)
	}
	by := pick(g, append(store.Dimensions(), store.Overall)...)
	g.checkFindings(reader, v, end)
	g.checkCounts(reader, v, end, by)
	g.checkPriorities(reader, v, end)
	g.checkChanges(reader, v, since, end)
	g.checkTrend(reader, v, earliest, by)
	g.checkTimeToFix(reader, v, since, end, by)
	if earliest.Equal(g.start) {
		g.checkLife(reader, view{model: g.model, allowed: v.allowed})
	}
}

func (g *game) same(what string, v view, got, want any) {
	g.Helper()
	if !reflect.DeepEqual(got, want) {
		g.Fatalf("%s with %+v for teams %q:\n got %v\nwant %v", what, v.filter, v.allowed, got, want)
	}
}

func line(cluster string, f *finding.Finding, opened, closed time.Time, reason finding.CloseReason, reopened bool) string {
	return fmt.Sprintln(cluster, f.Fingerprint, f.Key(), standingOf(f), f.Message, f.Pods, opened, closed, reason, reopened)
}

func recordLine(r *store.Record) string {
	return line(r.Cluster, r.Finding, r.OpenedAt, r.ClosedAt, r.CloseReason, r.Reopened)
}

func modelLine(span *modelSpan, state *modelState) string {
	return line(span.cluster, &state.Finding, span.opened, span.closed, span.reason, span.reopened)
}

func (g *game) checkFindings(reader store.Reader, v view, at time.Time) {
	type entry struct {
		*modelSpan
		*modelState
	}
	var entries []entry
	v.openAt(at, func(span *modelSpan, state *modelState) { entries = append(entries, entry{span, state}) })
	lead, direction := pick(g, store.Sorts()...), pick(g, 1, -1)
	sort := map[int]store.Sort{1: lead, -1: "-" + lead}[direction]
	slices.SortFunc(entries, func(a, b entry) int {
		byNamespace := cmp.Compare(a.Resource.Namespace, b.Resource.Namespace)
		return cmp.Or(direction*map[store.Sort]int{
			store.Worst: b.Severity.Rank() - a.Severity.Rank(), store.SortAge: b.aged.Compare(a.aged),
			store.Newest: b.opened.Compare(a.opened), store.Oldest: a.opened.Compare(b.opened), store.SortTeam: cmp.Compare(a.Team, b.Team),
			store.SortPolicy: cmp.Compare(a.Policy, b.Policy), store.SortRule: cmp.Or(cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule)),
			store.SortNamespace: byNamespace, store.SortObject: cmp.Or(byNamespace, cmp.Compare(a.Resource.Name, b.Resource.Name)),
		}[lead], finding.Compare(&a.Finding, &b.Finding))
	})
	var want, streamed []string
	for _, e := range entries {
		want = append(want, modelLine(e.modelSpan, e.modelState))
	}
	page := store.Page{Limit: 1 + g.IntN(12)}
	turn := func(cursor string) (store.Paging, []string) {
		page.Cursor = cursor
		found := must(reader.Findings(g.Context(), v.filter, sort, page))
		var lines []string
		for i, r := range found.Findings {
			lines = append(lines, recordLine(r))
			g.same("a row's number by "+string(sort), v, lines[i], want[found.First-1+i])
		}
		return found.Paging, lines
	}
	paging, paged := turn("")
	for paging.Next != "" {
		var lines []string
		paging, lines = turn(paging.Next)
		paged = append(paged, lines...)
	}
	for paging.Previous != "" {
		before := paging.First
		paging, _ = turn(paging.Previous)
		g.same("the end of the previous page", v, paging.Last, before-1)
	}
	g.same("the first row after going back", v, paging.First, min(1, len(want)))
	for r, err := range reader.AllFindings(g.Context(), v.filter, sort) {
		streamed = append(streamed, recordLine(must(r, err)))
	}
	g.same("pages by "+string(sort), v, paged, want)
	g.same("stream by "+string(sort), v, streamed, want)
}

func (g *game) checkPriorities(reader store.Reader, v view, at time.Time) {
	var ranker priority.Ranker
	v.openAt(at, func(span *modelSpan, state *modelState) { ranker.Add(span.cluster, &state.Finding, span.aged) })
	lines := func(priorities []priority.Priority) (lines []string) {
		for _, p := range priorities {
			lines = append(lines, fmt.Sprint(p.Cluster, p.Resource, p.Why, p.Fingerprints, p.OpenedAt))
		}
		return lines
	}
	g.same("priorities", v, lines(must(reader.Priorities(g.Context(), v.filter))), lines(ranker.Top(priority.Most)))
}

func overdue(span *modelSpan, state *modelState, at time.Time) bool {
	deadline := map[finding.Severity]time.Duration{finding.Critical: 7 * day, finding.High: 30 * day, finding.Medium: 90 * day, finding.Low: 180 * day}[state.Severity]
	return state.Exception == nil && deadline > 0 && at.Sub(span.aged) > deadline
}

func (g *game) checkCounts(reader store.Reader, v view, at time.Time, by store.Dimension) {
	got, want := map[string]int{}, map[string]int{}
	v.openAt(at, func(span *modelSpan, state *modelState) {
		key := keyOf(by, span, state)
		want[key+" open"]++
		if state.Exception != nil {
			want[key+" excepted"]++
		} else {
			want[key+" "+string(state.Severity)]++
		}
		if overdue(span, state, at) {
			want[key+" overdue"]++
		}
	})
	for _, c := range must(reader.Counts(g.Context(), v.filter, by)) {
		got[c.Key+" open"], got[c.Key+" excepted"], got[c.Key+" overdue"] = c.Open, c.Excepted, c.Overdue
		for severity, n := range c.BySeverity {
			got[c.Key+" "+string(severity)] = n
		}
	}
	maps.DeleteFunc(got, func(_ string, n int) bool { return n == 0 })
	g.same("counts by "+string(by), v, got, want)
	overall := must(reader.Counts(g.Context(), v.filter, store.Overall))[0]
	g.same("total", v, must(reader.Total(g.Context(), v.filter)), store.Total{Open: overall.Open, Excepted: overall.Excepted, BySeverity: overall.BySeverity})
}

func (g *game) checkChanges(reader store.Reader, v view, since, end time.Time) {
	var got, want []string
	v.changes(since, end, func(change string, at time.Time, span *modelSpan, state *modelState) {
		want = append(want, fmt.Sprint(change, at, modelLine(span, state)))
	})
	for c, err := range reader.Changes(g.Context(), v.filter, since) {
		got = append(got, fmt.Sprint(must(c, err).Change, c.At, recordLine(c.Record)))
	}
	slices.Sort(got)
	slices.Sort(want)
	g.same("changes", v, got, want)
}

func (g *game) checkTrend(reader store.Reader, v view, since time.Time, by store.Dimension) {
	step := pick(g, day, day, 5*time.Hour)
	trend := must(reader.Trend(g.Context(), v.filter, store.TrendOptions{Since: since, Step: step, By: by}))
	got, want := map[string]store.Point{}, map[string]store.Point{}
	if len(trend.Times) > 0 && step == day && since.After(g.start) && !trend.Times[0].Equal(since) {
		g.Fatalf("the trend starts at %s, and not on the first day kept, %s", trend.Times[0], since)
	}
	for i, at := range trend.Times {
		previous := at.Add(-step)
		if i > 0 {
			previous = trend.Times[i-1]
		}
		add := func(span *modelSpan, state *modelState, field func(*store.Point)) {
			key := fmt.Sprint(i, " ", keyOf(by, span, state))
			p := want[key]
			field(&p)
			want[key] = p
		}
		v.openAt(at, func(span *modelSpan, state *modelState) {
			add(span, state, func(p *store.Point) {
				if p.Open++; state.Exception != nil {
					p.Excepted++
				}
			})
		})
		v.changes(previous, at, func(change string, _ time.Time, span *modelSpan, state *modelState) {
			add(span, state, func(p *store.Point) { *map[bool]*int{true: &p.Closed, false: &p.Opened}[change == "closed"]++ })
		})
		for _, series := range trend.Series {
			if series.Points[i] != (store.Point{}) {
				got[fmt.Sprint(i, " ", series.Key)] = series.Points[i]
			}
		}
	}
	g.same("trend by "+string(by), v, got, want)
}

func (g *game) checkTimeToFix(reader store.Reader, v view, since, end time.Time, by store.Dimension) {
	fixed, ages, late := map[string][]time.Duration{}, map[string][]time.Duration{}, map[string]int{}
	v.changes(since, end, func(change string, at time.Time, span *modelSpan, state *modelState) {
		if key := keyOf(by, span, state); change == "closed" && span.reason == finding.Fixed {
			fixed[key] = append(fixed[key], at.Sub(span.aged))
		}
	})
	v.openAt(end, func(span *modelSpan, state *modelState) {
		if key := keyOf(by, span, state); state.Exception == nil {
			ages[key] = append(ages[key], end.Sub(span.aged))
			if overdue(span, state, end) {
				late[key]++
			}
		}
	})
	for _, got := range must(reader.TimeToFix(g.Context(), v.filter, since, by)) {
		g.same("fixed, open and overdue of "+got.Key, v, []int{got.Fixed, got.Open, got.Overdue}, []int{len(fixed[got.Key]), len(ages[got.Key]), late[got.Key]})
		for _, pair := range [][2]time.Duration{
			{got.Median, percentile(fixed[got.Key], 0.5)}, {got.P90, percentile(fixed[got.Key], 0.9)},
			{got.OpenMedian, percentile(ages[got.Key], 0.5)}, {got.OpenP90, percentile(ages[got.Key], 0.9)},
		} {
			if (pair[0] - pair[1]).Abs() > time.Minute { // "now" moves on between the two
				g.Fatalf("time to fix of %q with %+v: got %s, want %s", got.Key, v.filter, pair[0], pair[1])
			}
		}
		delete(fixed, got.Key)
		delete(ages, got.Key)
	}
	g.same("groups missing from time to fix", v, len(fixed)+len(ages), 0)
}

func percentile(values []time.Duration, share float64) time.Duration {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	place := share * float64(len(values)-1)
	below := int(place)
	return values[below] + time.Duration((place-float64(below))*float64(values[min(below+1, len(values)-1)]-values[below]))
}

func (g *game) checkLife(reader store.Reader, v view) {
	fingerprint := pick(g, g.spans...).last().Fingerprint
	var got, want []string
	for _, span := range g.spans {
		for i, state := range span.states {
			if state.Fingerprint != fingerprint || !v.shows(span.cluster, &state) {
				continue
			}
			want = append(want, fmt.Sprint(state.since, modelLine(span, &state)))
			end := cmp.Or(span.closed, time.Now())
			if i+1 < len(span.states) {
				end = span.states[i+1].since
			}
			if e := state.Exception; e != nil && !e.Expires.IsZero() && e.Expires.Before(end) {
				want = append(want, fmt.Sprint(e.Expires, modelLine(span, state.at(end))))
			}
		}
	}
	life, err := reader.Life(g.Context(), strings.ToUpper(fingerprint[:10]))
	for _, state := range life {
		got = append(got, fmt.Sprint(state.Since, recordLine(state.Record)))
	}
	g.same("life", v, got, want)
	if want == nil {
		g.same("error for a life that is not shown", v, err, store.ErrNotFound)
	}
}
