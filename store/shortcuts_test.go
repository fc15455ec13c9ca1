package store_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// sampleWithCommits adds a cluster "c" to the sample, with scans at and around a midnight, and exceptions that lapse.
func sampleWithCommits(t *testing.T) (*store.Store, *pgx.Conn) {
	url := testdb.Seeded(t, seed.Sample())
	db := testdb.Open(t, url)
	lapsing := found("c", "lapses", func(f *finding.Finding) {
		f.Exception = &finding.Exception{Name: "e", Expires: time.Now().Add(-5 * day)}
	})
	at := time.Now().Truncate(day).Add(-12*day - 2*time.Hour)
	for _, result := range []*finding.Result{firstScan("c"), busyScan("c"), firstScan("c"), busyScan("c"), resultOf(lapsing)} {
		record(t, db, "c", at, result, store.CommitOptions{Prune: true})
		at = at.Add(time.Hour)
	}
	record(t, db, "c", time.Now().Add(-2*day), resultOf(lapsing, found("c", "late")), store.CommitOptions{Prune: true})
	return db, testdb.Connect(t, url)
}

// A trend with many points adds up the steps of scans or of whole days, where a short one looks each total up.
func TestALongTrendAgreesWithTheRunningTotals(t *testing.T) {
	t.Parallel()
	db, conn := sampleWithCommits(t)
	now, midnight := time.Now(), time.Now().Truncate(day)
	for _, keep := range []time.Duration{100 * day, 20 * day} {
		for _, cluster := range append(seed.Sample().Clusters, "c") {
			must(db.Retain(t.Context(), cluster, keep))
		}
		if keep == 100*day { // So many clusters always have their steps added up.
			must(conn.Exec(t.Context(), `INSERT INTO assay.cluster (name) SELECT generate_series(1, 100)`))
		} else {
			must(conn.Exec(t.Context(), `UPDATE assay.cluster SET kept_from = (SELECT max(kept_from) FROM assay.cluster)`))
		}
		for _, period := range []struct {
			from, to time.Time
			step     string
		}{
			{now.Add(-30 * day), now, "5h"},
			{now.Add(-30 * day), now, "1d"},
			{midnight.Add(-30 * day), now, "1d"},
			{midnight.Add(-30 * day), now, "36h"},
			{midnight.Add(-30 * day), midnight.Add(-12 * day), "1d"},
			{midnight.Add(-28 * day), now.Add(-day), "7d"},
		} {
			var points, differing int
			must(0, conn.QueryRow(t.Context(), `
				SELECT count(*), count(*) FILTER (WHERE (a.open, a.opened, a.closed, a.excepted) IS DISTINCT FROM (b.open, b.opened, b.closed, b.excepted))
				FROM assay_v1.trend_slice($1, $2, $3::text::interval, "by" => 'severity') a FULL JOIN (
					SELECT time, severity AS key, sum(open) AS open, sum(opened) AS opened, sum(closed) AS closed, sum(excepted) AS excepted
					FROM assay_v1.trend($1, $2, $3::text::interval) GROUP BY 1, 2) b USING (time, key)`,
				period.from, period.to, period.step).Scan(&points, &differing))
			if points < 10 || differing > 0 {
				t.Errorf("keeping %s, over %v, %d of %d points differ", keep, period, differing, points)
			}
		}
	}
}

// The whole fleet's percentiles are counted off along indexes, and those of named clusters are sorted.
func TestTimeToFixIsTheSameWithEveryClusterNamed(t *testing.T) {
	t.Parallel()
	db, _ := sampleWithCommits(t)
	r := db.Everything()
	for _, ago := range []time.Duration{0, 3 * day, 7 * day, 12 * day, 35 * day} {
		for _, period := range []time.Duration{0, day, 100 * day} {
			for _, severities := range [][]finding.Severity{nil, {finding.High, finding.Info}} {
				f := store.Filter{At: time.Now().Add(-ago), Severities: severities}
				got := must(r.TimeToFix(t.Context(), f, f.At.Add(-period), store.BySeverity))
				f.Clusters = slices.Concat(seed.Sample().Clusters, []string{"c"})
				if want := must(r.TimeToFix(t.Context(), f, f.At.Add(-period), store.BySeverity)); len(got) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s ago, over %s, it is\n%v, want\n%v", ago, period, got, want)
				}
			}
		}
	}
}

// The present and the past choose among equally urgent objects by different queries.
func TestPrioritiesAreTheSameNowAndAMomentAgo(t *testing.T) {
	t.Parallel()
	r := testdb.Open(t, testdb.Seeded(t, largerSample())).Everything()
	for _, f := range []store.Filter{{}, {Teams: []string{"search"}}, {Severities: []finding.Severity{finding.Medium}}, {Namespaces: []string{"ranking"}}} {
		now := must(r.Priorities(t.Context(), f))
		f.At = time.Now()
		if past := must(r.Priorities(t.Context(), f)); len(now) == 0 || !reflect.DeepEqual(now, past) {
			t.Errorf("with %+v they are\n%v, and were\n%v", f, now, past)
		}
	}
}

func TestCoverageIsTheSameWithoutEveryPolicy(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	evaluated := finding.Policy{Name: "house", Kind: "AuditPolicy", State: finding.Evaluated, Rules: []finding.Rule{{Name: "r", State: finding.Evaluated}}}
	passingOver, judgingNothing := evaluated, evaluated
	passingOver.PassedOver = []string{"shop"}
	judgingNothing.Matched = 3
	invalid := finding.Policy{Name: "broken", Kind: "AuditPolicy", State: finding.Invalid}
	paths := finding.Policy{Name: finding.PathsPolicy, State: finding.Evaluated}
	reports := finding.Policy{Name: finding.VulnerabilitiesPolicy, Kind: finding.VulnerabilityKind, State: finding.Evaluated, Matched: 1}
	for cluster, policies := range map[string][]finding.Policy{
		"all": {evaluated, invalid, paths, reports}, "one": {evaluated}, "passing-over": {passingOver}, "idle": {judgingNothing, invalid}, "reports": {reports},
	} {
		for _, then := range []struct {
			age      time.Duration
			policies []finding.Policy
		}{{2 * time.Hour, []finding.Policy{paths, {Name: "skipped", State: finding.Skipped}}}, {0, policies}} {
			result := resultOf(found(cluster, "cart"))
			result.Policies = then.policies
			record(t, db, cluster, time.Now().Add(-then.age), result, store.CommitOptions{Prune: true})
		}
	}
	filters := []store.Filter{
		{}, {Policies: []string{"house"}}, {Policies: []string{"AuditPolicy/house", "broken", ""}}, {Rules: []string{"r"}},
		{Policies: []string{"house"}, Rules: []string{"r", "*"}}, {Exposures: []finding.Exposure{finding.Internet}},
		{Category: finding.Vulnerabilities}, {Category: finding.Configuration},
	}
	for _, f := range slices.Clone(filters) {
		inShop, earlier := f, f
		inShop.Namespaces = []string{"shop"}
		earlier.At = time.Now().Add(-time.Hour)
		filters = append(filters, inShop, earlier)
	}
	for _, f := range filters {
		got, want := must(db.Everything().Coverage(t.Context(), f)), must(db.Everything().CoverageWithPolicies(t.Context(), f))
		got.Clusters, want.Clusters = nil, nil
		if !reflect.DeepEqual(got, want) {
			t.Errorf("with %+v it is\n%+v, and with every policy\n%+v", f, got.Coverage, want.Coverage)
		}
	}
}

func TestASearchUsesTheIndexThatTheManualOffers(t *testing.T) {
	t.Parallel()
	url := testdb.Seeded(t, seed.Sample())
	search := store.Filter{Search: "GATEWAY root"}
	want := allFindings(t, testdb.Open(t, url).Everything(), search)
	testdb.IndexSearch(t, url)
	db := testdb.Open(t, url+"&enable_seqscan=off&enable_indexscan=off")
	if got := allFindings(t, db.Everything(), search); len(got) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("it finds %d with the index, and %d without", len(got), len(want))
	}
	db.Close() // A session reports its statistics as it ends.
	conn := testdb.Connect(t, url)
	for deadline, uses := time.Now().Add(time.Minute), 0; uses == 0; time.Sleep(50 * time.Millisecond) {
		must(0, conn.QueryRow(t.Context(), `SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'search'`).Scan(&uses))
		if time.Now().After(deadline) {
			t.Fatal("the index was not used")
		}
	}
}
