package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// BenchmarkFleet asks questions with a reader's login. The names that it filters by are the most
// frequent ones, unless they say otherwise.
func BenchmarkFleet(b *testing.B) { testdb.EachFleet(b, benchmarkQuestions) }

func benchmarkQuestions(b *testing.B, url string) {
	db := testdb.Open(b, testdb.Reader(b, url))
	ctx, all, team := b.Context(), db.Everything(), db.ForTeams("checkout")
	year, midYear := time.Now().Add(-365*day), time.Now().Add(-180*day)
	var (
		none      = store.Filter{}
		cluster   = store.Filter{Clusters: []string{"cluster-01"}}
		namespace = store.Filter{Namespaces: []string{"shop"}}
		policy    = store.Filter{Policies: []string{"pod-security"}}
	)
	run := func(name string, ask func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(ask())
			}
		})
	}
	trend := func(name string, r store.Reader, f store.Filter, since time.Time, by store.Dimension) {
		run("trend/"+name, func() (any, error) { return r.Trend(ctx, f, store.TrendOptions{Since: since, By: by}) })
	}
	trend("year-fleet", all, none, year, store.BySeverity)
	trend("year-cluster", all, cluster, year, store.BySeverity)
	trend("year-namespace", all, namespace, year, store.BySeverity)
	trend("year-policy", all, policy, year, store.BySeverity)
	trend("year-by-team", all, none, year, store.ByTeam)
	trend("year-by-policy", all, none, year, store.ByPolicy)
	trend("year-by-namespace", all, none, year, store.ByNamespace)
	trend("year-medium-by-namespace", all, store.Filter{Severities: []finding.Severity{finding.Medium}}, year, store.ByNamespace)
	trend("month-fleet", all, none, time.Time{}, store.BySeverity)
	trend("month-one-team", team, none, time.Time{}, store.BySeverity)

	page := func(name string, r store.Reader, f store.Filter, sort store.Sort) {
		b.Run("page/"+name, func(b *testing.B) {
			first := must(r.Findings(ctx, f, sort, store.Page{}))
			for b.Loop() {
				must(r.Findings(ctx, f, sort, store.Page{Cursor: first.Next}))
			}
		})
	}
	for _, sort := range store.Sorts() {
		page("by-"+string(sort), all, none, sort)
	}
	page("cluster", all, cluster, store.Worst)
	page("namespace", all, namespace, store.Worst)
	page("rare-namespace", all, store.Filter{Namespaces: []string{"ranking-18"}}, store.Worst)
	page("policy", all, policy, store.Worst)
	page("one-team", team, none, store.Worst)
	page("overdue", all, store.Filter{Overdue: true}, store.Worst)
	page("excepted", all, store.Filter{Excepted: new(true)}, store.Worst)
	page("search", all, store.Filter{Search: "gateway latest"}, store.Worst)
	page("search-no-match", all, store.Filter{Search: "zebra"}, store.Worst)
	page("as-of", all, store.Filter{At: midYear}, store.Worst)
	page("as-of-namespace", all, store.Filter{At: midYear, Namespaces: []string{"ledger"}}, store.Worst)

	run("fix-first", func() (any, error) { return all.Priorities(ctx, none) })
	run("fix-first-each-once", func() (any, error) { return all.FleetPriorities(ctx, none, 5) })
	run("total", func() (any, error) { return all.Total(ctx, none) })
	run("counts/overall", func() (any, error) { return all.Counts(ctx, none, store.Overall) })
	run("counts/by-team", func() (any, error) { return all.Counts(ctx, none, store.ByTeam) })
	run("counts/one-team", func() (any, error) { return team.Counts(ctx, none, store.ByPolicy) })
	run("counts/search", func() (any, error) { return all.Counts(ctx, store.Filter{Search: "zebra"}, store.Overall) })
	run("counts/as-of", func() (any, error) { return all.Counts(ctx, store.Filter{At: midYear}, store.Overall) })
	run("values/fleet", func() (any, error) { return all.Values(ctx, none) })
	run("values/one-team", func() (any, error) { return team.Values(ctx, none) })
	run("time-to-fix/month", func() (any, error) { return all.TimeToFix(ctx, none, time.Now().Add(-30*day), store.BySeverity) })
	run("time-to-fix/year", func() (any, error) { return all.TimeToFix(ctx, none, year, store.ByTeam) })
	run("changes/day", func() (any, error) {
		for _, err := range all.Changes(ctx, none, time.Now().Add(-day)) {
			if err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	fingerprint := must(all.Findings(ctx, none, store.Worst, store.Page{})).Findings[0].Fingerprint
	run("life", func() (any, error) { return all.Life(ctx, fingerprint) })
	run("clusters", func() (any, error) { return all.Clusters(ctx, none) })
	run("scans", func() (any, error) { return all.Scans(ctx, none, store.Page{}) })
	run("scans-failed", func() (any, error) { return all.Scans(ctx, none, store.Page{}, finding.Failed) })
	run("policies", func() (any, error) { return all.Policies(ctx, none) })
	run("exceptions", func() (any, error) { return all.Exceptions(ctx, none) })
}

// BenchmarkCommit records 100,000 findings on a server with default settings.
func BenchmarkCommit(b *testing.B) {
	const size = 100_000
	url, _ := testdb.Dedicated(b, "autovacuum=off") // its writes would count as the commit's
	db, conn := testdb.Open(b, url), testdb.Connect(b, url)
	options := store.CommitOptions{Prune: true}
	findings := manyFindings("c", 0, size)
	// measure times the commits of what prepare returns, and reports the WAL of each.
	measure := func(name string, prepare func() (*store.Store, *finding.Result)) {
		b.Run(name, func(b *testing.B) {
			var written int64
			for b.Loop() {
				b.StopTimer()
				db, result := prepare()
				var before, after int64
				const position = `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`
				must(0, conn.QueryRow(b.Context(), position).Scan(&before))
				b.StartTimer()
				record(b, db, "c", time.Time{}, result, options)
				must(0, conn.QueryRow(b.Context(), position).Scan(&after))
				written += after - before
			}
			b.ReportMetric(float64(written)/float64(b.N)/1024, "KiB-WAL/op")
		})
	}
	result := resultOf(findings...)
	measure("first", func() (*store.Store, *finding.Result) {
		testdb.Exec(b, url, `TRUNCATE assay.cluster, assay.open_span CASCADE`)
		return db, result
	})
	record(b, db, "c", time.Time{}, result, options)
	measure("unchanged", func() (*store.Store, *finding.Result) { return db, result })
	measure("unchanged-after-checkpoint", func() (*store.Store, *finding.Result) {
		testdb.Exec(b, url, `CHECKPOINT`)
		return db, result
	})
	measure("unchanged-new-process", func() (*store.Store, *finding.Result) { return testdb.Open(b, url), result })
	record(b, db, "c", time.Time{}, result, options)
	next := size
	measure("one-percent", func() (*store.Store, *finding.Result) {
		findings = slices.Concat(findings[size/200:], manyFindings("c", next, size/200))
		next += size / 200
		return db, resultOf(findings...)
	})
}

// manyFindings makes findings with the size and variety of real ones.
func manyFindings(cluster string, first, n int) []*finding.Finding {
	findings := make([]*finding.Finding, n)
	for i := range findings {
		workload, rule := (first+i)/8, (first+i)*7%60
		findings[i] = found(cluster, fmt.Sprintf("workload-%d", workload), func(f *finding.Finding) {
			f.Policy, f.Severity = fmt.Sprintf("policy-%d", rule), finding.Severities()[rule%5]
			f.Resource.Namespace, f.Team = fmt.Sprintf("namespace-%d", workload%300), fmt.Sprintf("team-%d", workload%25)
			f.Message = `containers "app", "sidecar" must set securityContext.allowPrivilegeEscalation=false`
			f.Remediation, f.Pods = "Set securityContext.allowPrivilegeEscalation to false in every container.", 3
			f.Patch = []finding.Operation{{Op: "add", Path: "/spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation", Value: []byte("false")}}
		})
	}
	return findings
}

// BenchmarkNewCluster changes every finding of a cluster that the planner's statistics know nothing of.
func BenchmarkNewCluster(b *testing.B) {
	url, _ := testdb.Dedicated(b, "autovacuum=off")
	db := testdb.Open(b, url)
	recordNow(b, db, "known", manyFindings("known", 0, 20_000)...)
	recordNow(b, db, "known", manyFindings("known", 10_000, 20_000)...)
	testdb.Exec(b, url, `ANALYZE`)
	for i := 0; b.Loop(); i++ {
		cluster := fmt.Sprint("new-", i)
		findings := manyFindings(cluster, 0, 20_000)
		record(b, db, cluster, time.Time{}, resultOf(findings...), busyOptions())
		for i, f := range findings {
			findings[i] = new(*f)
			findings[i].Severity, findings[i].Message = finding.Critical, "other words"
		}
		for _, result := range []*finding.Result{resultOf(findings...), resultOf(), resultOf(findings...)} {
			record(b, db, cluster, time.Time{}, result, busyOptions())
		}
	}
}
