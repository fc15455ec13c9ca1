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

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// churn is the number of findings that each scan opens, and closes: together 1% of a cluster's.
const churn = 15

// simulated is the scanner of one seeded cluster. The seeded findings stay open for lack of proof.
type simulated struct {
	cluster string
	db      *store.Store
	// seeded has the policies and exceptions that are on record.
	seeded *finding.Result
	scans  int
}

// scan records one tick, and tries again as a server would. It returns the number of tries that failed.
func (s *simulated) scan(ctx context.Context, tick time.Time) (failures int) {
	result := resultOf(manyFindings(s.cluster, s.scans*churn, churn)...)
	s.scans++
	result.Policies, result.Exceptions = s.seeded.Policies, s.seeded.Exceptions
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

// simulateFleet connects a scanner for each cluster through PgBouncer, as the owner or with a login of its own.
func simulateFleet(b *testing.B, url string, ownLogins bool) (fleet []*simulated) {
	clusters := seed.Thousand().Clusters
	logins := slices.Repeat([]string{"assay"}, len(clusters))
	if ownLogins {
		logins = clusters
		testdb.Exec(b, url, `
			UPDATE assay.cluster SET login = name;
			DO $$ DECLARE role text; BEGIN
				FOR role IN SELECT login FROM assay.cluster EXCEPT SELECT rolname FROM pg_roles LOOP EXECUTE format('CREATE ROLE %I LOGIN', role); END LOOP;
			END $$;
			SELECT assay.grant_access()`)
	}
	r, first, seeded := testdb.Open(b, url).Everything(), store.Filter{Clusters: clusters[:1]}, &finding.Result{}
	for _, p := range must(r.Policies(b.Context(), first)) {
		seeded.Policies = append(seeded.Policies, p.Policy)
	}
	for _, e := range must(r.Exceptions(b.Context(), first)) {
		seeded.Exceptions = append(seeded.Exceptions, e.ExceptionUse)
	}
	pooler := startPgBouncer(b, url, "max_client_conn = 5000\nmax_db_connections = 20", slices.Compact(slices.Clone(logins))...)
	for i, cluster := range clusters {
		fleet = append(fleet, &simulated{cluster: cluster, db: testdb.Open(b, testdb.As(b, pooler, logins[i])), seeded: seeded})
	}
	return fleet
}

// BenchmarkThousandScanners has every scanner commit at the same moment, and checks that nothing is lost.
func BenchmarkThousandScanners(b *testing.B) {
	b.Run("one-login", func(b *testing.B) { benchmarkScanners(b, false) })
	b.Run("own-logins", func(b *testing.B) { benchmarkScanners(b, true) })
}

func benchmarkScanners(b *testing.B, ownLogins bool) {
	url := testdb.CopyOfThousand(b)
	fleet, conn := simulateFleet(b, url, ownLogins), testdb.Connect(b, url)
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
				(SELECT count(*) FROM assay.past_state WHERE until > $1 AND close_reason = 'fixed')`, began).Scan(&got[0], &got[1], &got[2]))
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
