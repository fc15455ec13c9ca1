package store_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// churn is the number of findings that each scan opens, and closes: together 1% of a cluster's.
const churn = 15

// simulated is the scanner of one seeded cluster. The seeded findings stay open for lack of proof.
type simulated struct {
	cluster  string
	db       *store.Store
	policies []finding.Policy
	scans    int
}

// scan records one tick, and tries again as a server would. It returns the number of tries that failed.
func (s *simulated) scan(ctx context.Context, tick time.Time) (failures int) {
	result := resultOf(manyFindings(s.cluster, s.scans*churn, churn)...)
	s.scans++
	result.Policies = s.policies
	result.Proof = func(open finding.Open) finding.CloseReason {
		if open.Key.Rule == "privileged" && strings.HasPrefix(open.Key.Name, "workload-") {
			return finding.Fixed
		}
		return finding.Unproved
	}
	for pause := 2 * time.Second; ctx.Err() == nil; pause = min(2*pause, time.Minute) {
		lease, err := s.db.Acquire(ctx, store.LeaseRequest{ClusterUID: s.cluster, Name: s.cluster, Tick: tick, Wait: true})
		if err == nil {
			_, err = lease.Commit(ctx, result, store.CommitOptions{Prune: true, NextScan: tick.Add(15 * time.Minute)})
			lease.Release()
		}
		if err == nil || errors.Is(err, store.ErrTickRecorded) {
			break
		}
		failures++
		time.Sleep(pause)
	}
	return failures
}

// simulateFleet gives each cluster a limited login, and connects it through PgBouncer.
func simulateFleet(b *testing.B, url string) (fleet []*simulated) {
	conn := testdb.Connect(b, url)
	rows, _ := conn.Query(b.Context(), `UPDATE assay.cluster SET login = 'scanner-' || name RETURNING login::text`)
	logins := must(pgx.CollectRows(rows, pgx.RowTo[string]))
	must(conn.Exec(b.Context(), `
		DO $$ DECLARE role text; BEGIN
			FOR role IN SELECT login FROM assay.cluster EXCEPT SELECT rolname FROM pg_roles LOOP EXECUTE format('CREATE ROLE %I LOGIN', role); END LOOP;
		END $$;
		SELECT assay.grant_access()`))
	var policies []finding.Policy
	for _, p := range must(testdb.Open(b, url).Everything().Policies(b.Context(), store.Filter{Clusters: []string{"cluster-01"}})) {
		policies = append(policies, p.Policy)
	}
	pooler := startPgBouncer(b, url, "max_client_conn = 5000\nmax_db_connections = 50\ndefault_pool_size = 2", logins...)
	for _, cluster := range seed.Thousand().Clusters {
		fleet = append(fleet, &simulated{cluster: cluster, db: testdb.Open(b, testdb.As(b, pooler, "scanner-"+cluster)), policies: policies})
	}
	return fleet
}

// BenchmarkThousandScanners has every scanner commit at the same moment, and checks that nothing is lost.
func BenchmarkThousandScanners(b *testing.B) {
	url := testdb.CopyOfThousand(b)
	fleet, conn := simulateFleet(b, url), testdb.Connect(b, url)
	began := time.Now()
	tick := func(b *testing.B) {
		ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
		defer cancel()
		var scanning sync.WaitGroup
		var failures atomic.Int64
		now := time.Now()
		for _, s := range fleet {
			scanning.Go(func() { failures.Add(int64(s.scan(ctx, now))) })
		}
		scanning.Wait()
		b.StopTimer()
		b.ReportMetric(float64(failures.Load()), "retries")
		var got [3]int
		must(0, conn.QueryRow(b.Context(), `
			SELECT (SELECT count(*) FROM assay.scan WHERE started_at > $1), (SELECT count(*) FROM assay.open_span WHERE opened_at > $1),
				(SELECT count(*) FROM assay.past_state WHERE until > $1)`, began).Scan(&got[0], &got[1], &got[2]))
		scans := fleet[0].scans * len(fleet)
		if want := [3]int{scans, churn * len(fleet), churn * (scans - len(fleet))}; got != want {
			b.Fatalf("the scans, open findings and closed ones number %v, want %v", got, want)
		}
		b.StartTimer()
	}
	b.Run("new-processes", tick) // It takes over a second, and so runs once.
	b.Run("running-processes", tick)

	// oneByOne reports the median time of a commit that has the database to itself, apart from retention.
	oneByOne := func(b *testing.B) {
		var took []time.Duration
		for b.Loop() {
			for _, s := range fleet[:200] {
				start := time.Now()
				s.scan(b.Context(), start)
				took = append(took, time.Since(start))
			}
		}
		slices.Sort(took)
		b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
		b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
	}
	b.Run("alone", oneByOne)
	b.Run("beside-retention", func(b *testing.B) {
		ctx, stop := context.WithCancel(b.Context())
		var retaining sync.WaitGroup
		var removed int64
		owner := testdb.Open(b, url)
		retaining.Go(func() {
			for _, s := range fleet {
				rows, err := owner.Retain(ctx, s.cluster, 180*day)
				if err != nil && ctx.Err() == nil {
					b.Error(err)
				}
				removed += rows
			}
		})
		oneByOne(b)
		stop()
		retaining.Wait()
		b.ReportMetric(float64(removed)/b.Elapsed().Seconds(), "removed-rows/s")
	})
}
