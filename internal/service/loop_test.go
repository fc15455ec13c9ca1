package service

import (
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testdb"
	"github.com/kubeassay/assay/report/metrics"
	"github.com/kubeassay/assay/scanner/finding"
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
	lease, err := testdb.Open(t, limited).Acquire(t.Context(), store.LeaseRequest{ClusterUID: "edge", Name: "edge", Tick: tick})
	if err == nil {
		_, err = lease.Commit(t.Context(), &finding.Result{
			Status: finding.Partial, Gaps: []finding.Gap{{Subject: "jobs"}},
			Findings: []*finding.Finding{{Fingerprint: "f", Policy: "house", Result: finding.Fail, Severity: finding.High}},
		}, store.CommitOptions{Prune: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	standby := Loop{Audit: &Audit{Identity: Identity{Name: "edge"}}, Store: testdb.Open(t, limited), Metrics: metrics.New(), Log: slog.Default()}
	scraped := metricsAfterScan(t, &standby, tick)
	for _, want := range []string{`{policy="house",severity="high"} 1`, "gaps 1\n"} {
		if !strings.Contains(scraped, want) {
			t.Errorf("the metrics lack %s:\n%s", want, scraped)
		}
	}
}
