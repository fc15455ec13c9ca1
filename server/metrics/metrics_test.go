package metrics

import (
	"maps"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func TestOtherScannersCannotAddSeries(t *testing.T) {
	got := seriesAt(store.Stock{
		{PolicyKind: finding.VulnerabilityKind, Policy: finding.VulnerabilitiesPolicy, Severity: finding.High}: 7,
		{PolicyKind: finding.PolicyReportKind, Policy: "made-up:a", Severity: finding.High}:                    1,
		{PolicyKind: finding.PolicyReportKind, Policy: "kyverno:shop/b", Severity: finding.High}:               2,
	}, time.Now())
	if want := (map[series]int{{"vulnerabilities", finding.High}: 7, {"(policy-reports)", finding.High}: 3}); !maps.Equal(got, want) {
		t.Errorf("series = %v", got)
	}
}
