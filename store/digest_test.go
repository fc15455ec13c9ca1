package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// drain empties a sink's outbox, and sums up each digest.
func drain(t *testing.T, db *store.Store, sink string) string {
	t.Helper()
	var digests []string
	for {
		delivery := must(db.Claim(t.Context(), sink, time.Minute))
		if delivery == nil {
			return strings.Join(digests, " | ")
		}
		var parts []string
		for _, news := range delivery.Digest.Findings {
			parts = append(parts, fmt.Sprintf("%d %s %s", news.Count, news.Event, news.Worst[0].Resource.Name))
		}
		for _, e := range delivery.Digest.Expiring {
			parts = append(parts, "expiring "+e.Name)
		}
		for _, gap := range delivery.Digest.NewGaps {
			parts = append(parts, "gap "+gap.Subject)
		}
		if delivery.Digest.Silence != nil {
			parts = append(parts, "silent "+delivery.Digest.Cluster)
		}
		digests = append(digests, strings.Join(parts, ", "))
		must(0, db.Delivered(t.Context(), delivery))
	}
}

func TestDigestsTellEachPieceOfNewsOnceToThoseWhoWantIt(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	start := time.Now().Add(-100 * day)
	options := store.CommitOptions{Prune: true, Sinks: []store.Sink{
		{Name: "all", Coverage: true}, {Name: "data", Teams: []string{"data"}, MinSeverity: finding.High},
	}}
	data := func(f *finding.Finding) { f.Team = "data" }
	mild := func(f *finding.Finding) { f.Severity = finding.Info }
	accepted := func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "e", Expires: start.Add(25 * day)} }
	cart, etl, note, agent := found("c", "cart"), found("c", "etl", data), found("c", "note", data, mild), found("c", "agent", data, accepted)
	worse := found("c", "note", data)
	for _, step := range []struct {
		day         int
		findings    []*finding.Finding
		gap, oneOff bool
		all, data   string
	}{
		{day: 0, findings: []*finding.Finding{cart, etl}, all: "2 open cart", data: "1 open etl"},
		{day: 1, findings: []*finding.Finding{cart, etl, agent}},
		{day: 2, findings: []*finding.Finding{cart, note, agent}, all: "1 opened note, 1 fixed etl", data: "1 fixed etl"},
		{day: 3, findings: []*finding.Finding{cart, note, agent, etl}, oneOff: true},
		{day: 4, findings: []*finding.Finding{cart, note, agent, etl}, gap: true, all: "1 reopened etl, gap jobs", data: "1 reopened etl"},
		{day: 5, findings: []*finding.Finding{cart, worse, agent, etl}, gap: true, all: "1 escalated note", data: "1 escalated note"},
		{day: 12, findings: []*finding.Finding{cart, worse, agent, etl}, all: "expiring e", data: "expiring e"},
		{day: 13, findings: []*finding.Finding{cart, worse, agent, etl}},
		{day: 26, findings: []*finding.Finding{cart, worse, agent, etl}, all: "1 unexcepted agent", data: "1 unexcepted agent"},
		{day: 31, findings: []*finding.Finding{cart, worse, agent, etl}, all: "1 overdue cart"},
		{day: 40, findings: []*finding.Finding{cart, worse, agent, etl}, all: "3 overdue agent", data: "3 overdue agent"},
		{day: 41, findings: []*finding.Finding{cart, worse, agent, etl}},
	} {
		result, options := resultOf(step.findings...), options
		if step.gap {
			result.Status, result.Gaps = finding.Partial, []finding.Gap{{Subject: "jobs"}}
		}
		if step.oneOff {
			options = store.CommitOptions{}
		}
		record(t, db, "c", start.Add(time.Duration(step.day)*day), result, options)
		if all, data := drain(t, db, "all"), drain(t, db, "data"); all != step.all || data != step.data {
			t.Errorf("day %d: %q and %q, want %q and %q", step.day, all, data, step.all, step.data)
		}
	}
}

func TestFirstScanSendsOneShortSummary(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	record(t, db, "c", time.Time{}, resultOf(manyFindings("c", 0, 3000)...), busyOptions())
	backlog := must(db.Backlog(t.Context(), busyOptions().Sinks))
	news := must(db.Claim(t.Context(), "security", time.Minute)).Digest.Findings
	if backlog.Depth != 1 || len(news) != 1 || news[0].Count != 3000 || news[0].BySeverity[finding.Critical] != 600 ||
		len(news[0].Worst) != 50 || news[0].Worst[49].Severity != finding.Critical {
		t.Fatalf("backlog %+v, news %+v", backlog, news)
	}
}

func TestSilenceIsToldOnceHoweverManyNoticeIt(t *testing.T) {
	t.Parallel()
	east, url := openStore(t)
	west, pages := testdb.Open(t, url), testdb.Open(t, url)
	quarterly := store.CommitOptions{NextScan: time.Now().Add(15 * time.Minute)}
	record(t, east, "east", time.Now().Add(-20*time.Minute), resultOf(), quarterly) // late, but not silent
	record(t, west, "west", time.Time{}, resultOf(), quarterly)
	gone := testdb.Open(t, url)
	for round := range 2 {
		record(t, gone, "gone", time.Now().Add(time.Duration(round-3)*time.Hour), resultOf(), quarterly)
		for _, db := range []*store.Store{east, west, east} {
			must(0, db.NoticeSilences(t.Context(), "security", "the same channel"))
		}
		must(0, pages.NoticeSilences(t.Context(), "on-call", "another"))
		namesake := testdb.Open(t, url)
		if got := drain(t, namesake, "on-call"); got != "" {
			t.Fatalf("a sink of the same name, which may lead elsewhere, took %q", got)
		}
		if got := [3]string{drain(t, west, "security"), drain(t, east, "security"), drain(t, pages, "on-call")}; got != [3]string{"", "silent gone", "silent gone"} {
			t.Fatalf("round %d: %q", round, got)
		}
	}
}

func TestEachSinkHearsTheNewsWhateverOthersWereTold(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	cart, web := found("c", "cart"), found("c", "web")
	agent := found("c", "agent", func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "e", Expires: time.Now().Add(day)} })
	record(t, db, "c", time.Time{}, resultOf(cart), store.CommitOptions{Sinks: []store.Sink{{Name: "serve"}}})
	record(t, db, "c", time.Time{}, resultOf(cart, web, agent), store.CommitOptions{Sinks: []store.Sink{{Name: "other"}}})
	record(t, db, "c", time.Time{}, resultOf(cart, web, agent), store.CommitOptions{Sinks: []store.Sink{{Name: "serve"}, {Name: "other"}, {Name: "later"}}})
	for sink, want := range map[string]string{
		"serve": "1 open cart | 1 opened web, expiring e", "other": "2 open cart, expiring e", "later": "2 open cart, expiring e",
	} {
		if got := drain(t, db, sink); got != want {
			t.Errorf("%s heard %q, want %q", sink, got, want)
		}
	}
}

func TestAChangeOfStateCanMakeAFindingOverdue(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	at := func(severity finding.Severity) func(*finding.Finding) {
		return func(f *finding.Finding) { f.Severity = severity }
	}
	accepted := func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "e"} }
	for cluster, test := range map[string]struct {
		before, after func(*finding.Finding)
		want          string
	}{
		"raised":          {at(finding.Low), at(finding.High), "1 escalated a, 1 overdue a"},
		"had no deadline": {at(finding.Info), at(finding.High), "1 escalated a, 1 overdue a"},
		"unexcepted":      {accepted, at(finding.High), "1 unexcepted a, 1 overdue a"},
		"still in time":   {at(finding.Low), at(finding.Medium), "1 escalated a"},
		"already overdue": {at(finding.High), at(finding.Critical), "1 escalated a"},
	} {
		for _, age := range []time.Duration{50 * day, day} {
			record(t, db, cluster, time.Now().Add(-age), resultOf(found(cluster, "a", test.before)), busyOptions())
		}
		drain(t, db, "security")
		record(t, db, cluster, time.Time{}, resultOf(found(cluster, "a", test.after)), busyOptions())
		if got := drain(t, db, "security"); got != test.want {
			t.Errorf("%s: %q, want %q", cluster, got, test.want)
		}
	}
}

func TestDigestsTellOfNewItemsAndOfClosingsWithoutAFix(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	options := store.CommitOptions{Prune: true, Sinks: []store.Sink{{Name: "all"}}}
	with := func(items ...string) *finding.Finding {
		return found("c", "cart", func(f *finding.Finding) { f.Items = items })
	}
	etl := found("c", "etl")
	for i, step := range []struct {
		findings []*finding.Finding
		absent   finding.CloseReason
		want     string
	}{
		{findings: []*finding.Finding{with(), etl}, want: "2 open cart"},
		{findings: []*finding.Finding{with("app"), etl}},
		{findings: []*finding.Finding{with("app", "debug"), etl}, want: "1 grew cart"},
		{findings: []*finding.Finding{with("debug"), etl}},
		{findings: []*finding.Finding{etl}, absent: finding.OutOfScope, want: "1 out_of_scope cart"},
		{absent: finding.PolicyRemoved, want: "1 policy_removed etl"},
	} {
		result := resultOf(step.findings...)
		result.Proof = func(finding.Open) finding.CloseReason { return step.absent }
		record(t, db, "c", time.Time{}, result, options)
		if got := drain(t, db, "all"); got != step.want {
			t.Errorf("scan %d: %q, want %q", i, got, step.want)
		}
	}
}

func TestAFirstDigestLeadsWithWhatItsSinkShouldFixFirst(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	exposed := found("c", "web", func(f *finding.Finding) { f.Exposure = finding.Internet })
	etl := found("c", "etl", func(f *finding.Finding) { f.Team = "data" })
	sinks := []store.Sink{{Name: "all"}, {Name: "data", Teams: []string{"data"}}}
	record(t, db, "c", time.Time{}, resultOf(found("c", "cart"), etl, exposed), store.CommitOptions{Sinks: sinks})
	for sink, want := range map[string]string{"all": "web cart etl", "data": "etl"} {
		var names []string
		for _, p := range must(db.Claim(t.Context(), sink, time.Minute)).Digest.Priorities {
			names = append(names, p.Resource.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s is told to fix %q, want %q", sink, got, want)
		}
	}
}
