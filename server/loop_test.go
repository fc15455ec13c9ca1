package server

import (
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
		Runner:   schedule.Runner{Schedule: every}, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
	}
	scraped := metricsAfterScan(t, &late, time.Now().Add(-1000*time.Second))
	if !regexp.MustCompile(`assay_scan_duration_seconds_sum 1\d{3}\b`).MatchString(scraped) {
		t.Errorf("a scan that was 1,000 seconds late gave:\n%s", scraped)
	}
}
