package server

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/server/schedule"
	"github.com/kubeassay/assay/store"
)

func metricsAfterScan(t *testing.T, l *Loop, tick time.Time) string {
	t.Helper()
	l.Metrics.Scanning()
	if err := l.scan(t.Context(), tick); err != nil {
		t.Fatal(err)
	}
	scraped := httptest.NewRecorder()
	l.Metrics.Handler().ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	return scraped.Body.String()
}

func TestAStandbyWithALimitedLoginFollowsTheOtherReplica(t *testing.T) {
	url, role, tick := testdb.URL(t), testdb.Name(), time.Now().Truncate(time.Second)
	owner := testdb.Open(t, url)
	if _, err := owner.CreateScannerLogin(t.Context(), store.Login{Name: role}, "edge"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { testdb.Exec(t, url, "DROP OWNED BY "+role+"; DROP ROLE "+role) })
	limited := testdb.As(t, url, role)
	lease, err := testdb.Open(t, limited).Acquire(t.Context(), store.LeaseRequest{ClusterUID: "edge", Name: "edge", Files: true, Tick: tick})
	if err == nil {
		_, err = lease.Commit(t.Context(), &finding.Result{
			Status: finding.Partial, Gaps: []finding.Gap{{Subject: "jobs"}},
			Findings: []*finding.Finding{{Fingerprint: "f", Policy: "house", Result: finding.Fail, Severity: finding.High}},
		}, store.CommitOptions{Prune: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	standby := Loop{Recorder: &recorder.Recorder{Identity: &recorder.Identity{Name: "edge"}, Store: testdb.Open(t, limited)}, Metrics: metrics.New(), Log: slog.Default()}
	scraped := metricsAfterScan(t, &standby, tick)
	for _, want := range []string{`{policy="house",severity="high"} 1`, "gaps 1\n"} {
		if !strings.Contains(scraped, want) {
			t.Errorf("the metrics lack %s:\n%s", want, scraped)
		}
	}
}

func TestAScansDurationStartsAtItsTick(t *testing.T) {
	every, err := schedule.Parse("@every 1h")
	if err != nil {
		t.Fatal(err)
	}
	files := scanner.New(scantest.Source(scantest.Pod("p", scantest.Privileged)), scantest.Loader(t, loader.Options{PodSecurity: "baseline"}), scanner.Options{})
	late := Loop{
		Recorder: &recorder.Recorder{Scanner: files, Identity: &recorder.Identity{Name: "files"}, Store: testdb.Open(t, testdb.URL(t))},
		Schedule: every, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
	}
	scraped := metricsAfterScan(t, &late, time.Now().Add(-1000*time.Second))
	if !regexp.MustCompile(`assay_scan_duration_seconds_sum 1\d{3}\b`).MatchString(scraped) {
		t.Errorf("a scan that was 1,000 seconds late gave:\n%s", scraped)
	}
}

func TestScansGoOnWhileRetentionIsStuck(t *testing.T) {
	url := testdb.URL(t)
	db, conn := testdb.Open(t, url), testdb.Connect(t, url)
	// Retention hangs within its transaction for as long as this connection holds the lock.
	_, err := conn.Exec(t.Context(), `
		SELECT pg_advisory_lock(1);
		CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE TRIGGER hang AFTER DELETE ON assay.scan EXECUTE FUNCTION hang()`)
	if err != nil {
		t.Fatal(err)
	}
	every, err := schedule.Parse("@every 1s")
	if err != nil {
		t.Fatal(err)
	}
	files := scanner.New(scantest.Source(scantest.Pod("p", scantest.Privileged)), scantest.Loader(t, loader.Options{PodSecurity: "baseline"}), scanner.Options{})
	loop := Loop{
		Recorder: &recorder.Recorder{Scanner: files, Identity: &recorder.Identity{Name: "files"}, Store: db, Retention: 24 * time.Hour},
		Schedule: every, Spread: time.Minute, Timeout: time.Hour, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	ended := make(chan error)
	go func() { ended <- loop.Run(ctx) }()
	defer func() { stop(); <-ended }()
	for passed := false; !passed; time.Sleep(100 * time.Millisecond) {
		err := conn.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM assay.scan, pg_stat_activity
				WHERE datname = current_database() AND wait_event = 'advisory' AND started_at > xact_start AND status = 'complete')`).Scan(&passed)
		if err != nil {
			t.Fatalf("no scan was recorded while retention hung: %v", err)
		}
	}
}
