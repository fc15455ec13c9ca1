package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func busyOptions() store.CommitOptions {
	return store.CommitOptions{Prune: true, Sinks: []store.Sink{{Name: "security", Coverage: true}}}
}

// firstScan and busyScan are two results of a cluster; between them every kind of row is written.
func firstScan(cluster string) *finding.Result {
	return resultOf(found(cluster, "stays"), found(cluster, "closes"), found(cluster, "changes"), found(cluster, "reworded"))
}

func busyScan(cluster string) *finding.Result {
	result := resultOf(found(cluster, "stays"), found(cluster, "opens"),
		found(cluster, "changes", func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "accepted"} }),
		found(cluster, "reworded", func(f *finding.Finding) { f.Message = "other words" }))
	result.Status, result.Gaps = finding.Partial, []finding.Gap{{Subject: "jobs.batch", Reason: "forbidden"}}
	result.Policies[0].Partial = true
	return result
}

// historyOf is all that is stored for a cluster, apart from times and numbering.
func historyOf(t *testing.T, conn *pgx.Conn, cluster string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), `
		SELECT line FROM (
			SELECT cluster_id, format('state %s %s %s %s %s', name, message, excepted, until IS NULL, close_reason) FROM assay.state
			UNION ALL SELECT cluster_id, format('scan %s %s %s %s', status, open, opened, closed) FROM assay.scan WHERE status <> 'failed'
			UNION ALL SELECT cluster_id, format('gap %s', subject) FROM assay.gap
			UNION ALL SELECT cluster_id, format('tally %s %s %s %s', open, excepted, opened, closed) FROM assay.tally
			UNION ALL SELECT cluster_id, format('days %s %s', sum(opened_step), sum(closed_step)) FROM assay.daily_tally GROUP BY cluster_id, severity
			UNION ALL SELECT cluster_id, format('policy %s %s', definition, until IS NULL) FROM assay.policy
			UNION ALL SELECT cluster_id, 'census' FROM assay.census
			UNION ALL SELECT cluster_id, format('exception %s', name) FROM assay.exception
			UNION ALL SELECT cluster_id, format('digest %s', jsonb_path_query_array(payload, '$.findings[*].event')) FROM assay.outbox
		) everything (id, line) JOIN assay.cluster USING (id) WHERE name = $1 ORDER BY 1`, cluster)
	return must(pgx.CollectRows(rows, pgx.RowTo[string]))
}

// trial is a database with a history that nothing disturbed, for others to be compared with.
type trial struct {
	db   *store.Store
	url  string
	conn *pgx.Conn
	want []string
}

func newTrial(t *testing.T, url string) trial {
	t.Helper()
	tr := trial{db: testdb.Open(t, url), url: url, conn: testdb.Connect(t, url)}
	record(t, tr.db, "calm", time.Time{}, firstScan("calm"), storing(t, "calm:1"))
	record(t, tr.db, "calm", time.Time{}, busyScan("calm"), busyOptions())
	tr.want = historyOf(t, tr.conn, "calm")
	return tr
}

func (tr trial) check(t *testing.T, cluster string) {
	t.Helper()
	if got := historyOf(t, tr.conn, cluster); !slices.Equal(got, tr.want) {
		t.Fatalf("the history of %s is\n%s\nwant\n%s", cluster, strings.Join(got, "\n"), strings.Join(tr.want, "\n"))
	}
}

func tickRequest(cluster string) store.LeaseRequest {
	return store.LeaseRequest{ClusterUID: cluster, Name: cluster, Tick: time.Unix(1e9, 0), Wait: true}
}

// scanTick records busyScan for one fixed tick, unless that has been done.
func scanTick(ctx context.Context, db *store.Store, cluster string) error {
	lease, err := db.Acquire(ctx, tickRequest(cluster))
	if errors.Is(err, store.ErrTickRecorded) {
		return nil
	} else if err != nil {
		return err
	}
	defer lease.Release()
	_, err = lease.Commit(ctx, busyScan(cluster), busyOptions())
	return err
}

// atEveryPacket runs a test for each packet of an exchange, until the test says that its fault came too late.
func atEveryPacket(t *testing.T, atLeast int, test func(t *testing.T, packet int) (struck bool)) {
	t.Helper()
	packet := 1
	for struck := true; struck; packet++ {
		if !t.Run(fmt.Sprint("packet ", packet), func(t *testing.T) { struck = test(t, packet) }) {
			return
		}
	}
	if packet < atLeast {
		t.Fatalf("the exchange had only %d packets", packet)
	}
}

// victim starts a cluster's history, and returns a store that reaches it through a proxy.
func (tr trial) victim(t *testing.T, packet int) (string, *store.Store, *proxy) {
	t.Helper()
	cluster, p := fmt.Sprint("c", packet), newProxy(t, tr.url)
	db := testdb.Open(t, p.url)
	record(t, db, cluster, time.Time{}, firstScan(cluster), busyOptions())
	return cluster, db, p
}

// expire does what fifteen seconds without a renewal would.
func (tr trial) expire(t *testing.T, cluster string) {
	t.Helper()
	must(tr.conn.Exec(t.Context(), `UPDATE assay.lease SET until = now() WHERE cluster_id = (SELECT id FROM assay.cluster WHERE name = $1)`, cluster))
}

func TestScannerKilledAtAnyPointOfACommit(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, testdb.URL(t))
	atEveryPacket(t, 40, func(t *testing.T, packet int) bool {
		cluster, victim, p := tr.victim(t, packet)
		p.strikeAt(packet, kill)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			select {
			case <-p.struck:
				cancel()
			case <-ctx.Done():
			}
		}()
		_ = scanTick(ctx, victim, cluster)
		struck := p.hasStruck()
		tr.expire(t, cluster)
		must(0, scanTick(t.Context(), tr.db, cluster))
		tr.check(t, cluster)
		return struck
	})
}

// This includes the lost answer to the COMMIT itself.
func TestConnectionLostAtAnyPointOfACommit(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, testdb.URL(t))
	atEveryPacket(t, 40, func(t *testing.T, packet int) bool {
		cluster, victim, p := tr.victim(t, packet)
		p.strikeAt(packet, cut)
		if err := scanTick(t.Context(), victim, cluster); err != nil {
			t.Fatal(err)
		}
		struck := p.hasStruck()
		tr.check(t, cluster)
		// What the scanner remembers must be right too.
		if receipt := record(t, victim, cluster, time.Time{}, resultOf(), busyOptions()); receipt.Closed != 4 {
			t.Fatalf("the next scan closed %d findings, want 4", receipt.Closed)
		}
		return struck
	})
}

func TestHolderFrozenAtAnyPointOfACommit(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, testdb.URL(t))
	atEveryPacket(t, 30, func(t *testing.T, packet int) bool {
		cluster, victim, p := tr.victim(t, packet)
		victim.SetLeaseDuration(time.Hour) // so that it does not renew
		lease := must(victim.Acquire(t.Context(), tickRequest(cluster)))
		defer lease.Release()
		tr.expire(t, cluster)
		p.strikeAt(packet, freeze)
		outcome := make(chan error, 1)
		go func() {
			_, err := lease.Commit(t.Context(), busyScan(cluster), busyOptions())
			outcome <- err
		}()
		select {
		case err := <-outcome:
			must(0, err)
			return p.hasStruck()
		case <-p.struck:
		}
		// Postgres would end an idle transaction after 15 s; the takeover must not need that.
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		err := scanTick(ctx, tr.db, cluster)
		p.thaw()
		if woken := <-outcome; err != nil || woken != nil && !errors.Is(woken, store.ErrLeaseLost) {
			t.Fatalf("taking over: %v; the holder, once awake: %v", err, woken)
		}
		tr.check(t, cluster)
		return true
	})
}

func TestKilledAtAnyPointOfAMigration(t *testing.T) {
	t.Parallel()
	url := testdb.URL(t)
	atEveryPacket(t, 15, func(t *testing.T, packet int) bool {
		testdb.Exec(t, url, `DROP SCHEMA IF EXISTS assay, assay_v1 CASCADE`)
		p := newProxy(t, url)
		p.strikeAt(packet, kill)
		if db, err := store.Open(t.Context(), p.url); err == nil {
			defer db.Close()
		}
		struck := p.hasStruck()
		if receipt := recordNow(t, testdb.Open(t, url), "c", found("c", "cart")); receipt.Open != 1 {
			t.Fatalf("open = %d, want 1", receipt.Open)
		}
		return struck
	})
}

func TestManyMigrateAtOnce(t *testing.T) {
	t.Parallel()
	migrateAtOnce(t, testdb.URL(t))
}

func migrateAtOnce(t *testing.T, url string) {
	t.Helper()
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if db, err := store.Open(t.Context(), url); err != nil {
				t.Error(err)
			} else {
				db.Close()
			}
		})
	}
	all.Wait()
}

func TestDatabaseThatRefusesWritesForAWhile(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]struct{ begin, end, says string }{
		"read-only": {
			`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database()); END $$`,
			`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I RESET ALL', current_database()); END $$`, "read-only",
		},
		// The error that Postgres gives when it cannot extend a file, at the commit's last insert.
		"out of disk": {
			`CREATE FUNCTION assay.no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
			CREATE TRIGGER no_space BEFORE INSERT ON assay.outbox EXECUTE FUNCTION assay.no_space()`,
			`DROP FUNCTION assay.no_space CASCADE`, "No space left",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, testdb.URL(t))
			record(t, tr.db, "c", time.Time{}, firstScan("c"), busyOptions())
			lease := must(tr.db.Acquire(t.Context(), tickRequest("c")))
			must(tr.conn.Exec(t.Context(), trouble.begin))
			must(tr.conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`))
			if _, err := lease.Commit(t.Context(), busyScan("c"), busyOptions()); err == nil || !strings.Contains(err.Error(), trouble.says) {
				t.Fatalf("commit: %v, want an error that says %q", err, trouble.says)
			}
			_ = lease.Fail(t.Context(), trouble.says)
			if open := allFindings(t, testdb.Open(t, tr.url).Everything(), store.Filter{Clusters: []string{"c"}, Search: "closes"}); len(open) != 1 {
				t.Fatal("the failed commit closed a finding")
			}
			must(tr.conn.Exec(t.Context(), trouble.end))
			must(0, scanTick(t.Context(), tr.db, "c"))
			tr.check(t, "c")
		})
	}
}

func TestCommitWaitsOutACrashOfThePrivatePostgres(t *testing.T) {
	t.Parallel()
	url, dir := testdb.Dedicated(t)
	tr := newTrial(t, url)
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "restarted": syscall.SIGINT} {
		record(t, tr.db, name, time.Time{}, firstScan(name), busyOptions())
		lease := must(tr.db.Acquire(t.Context(), tickRequest(name)))
		pid, _, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(dir, "postgres", "data", "postmaster.pid")))), "\n")
		must(0, syscall.Kill(must(strconv.Atoi(pid)), signal))
		for tr.conn.Ping(t.Context()) == nil {
			time.Sleep(10 * time.Millisecond)
		}
		must(lease.Commit(t.Context(), busyScan(name), busyOptions()))
		tr.conn = testdb.Connect(t, url)
		tr.check(t, name)
	}
}
