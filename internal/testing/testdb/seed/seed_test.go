package seed_test

import (
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
)

func TestSampleHasTheSizesAskedForAndAgreesWithItself(t *testing.T) {
	options := seed.Sample()
	conn := testdb.Connect(t, testdb.Seeded(t, options))
	for query, want := range map[string]int{
		`SELECT count(*) FROM assay_v1.findings`:                                       options.Spans,
		`SELECT count(*) FROM assay_v1.open_findings`:                                  options.Open,
		`SELECT sum(opened) FROM assay_v1.scans`:                                       options.Spans,
		`SELECT sum(open) FROM assay_v1.trend(now(), now(), '1d')`:                     options.Open,
		`SELECT sum(open) FROM assay_v1.trend_slice(now(), now(), '1d', by => 'team')`: options.Open,
		`SELECT count(*) FROM assay_v1.policies`:                                       (options.Policies + 1) * len(options.Clusters),
		`SELECT count(*) FROM assay_v1.clusters WHERE stale`:                           1,
		`SELECT count(*) FROM assay_v1.clusters WHERE status = 'partial'`:              1,
		`SELECT count(DISTINCT name) FROM assay_v1.exceptions WHERE matched <> 0`:      3,
		`SELECT count(*) FROM assay_v1.finding_states a JOIN assay_v1.finding_states b USING (fingerprint)
			WHERE a.since < b.since AND coalesce(a.until, 'infinity') > b.since`: 0,
	} {
		var got int
		if err := conn.QueryRow(t.Context(), query).Scan(&got); err != nil || got != want {
			t.Errorf("%s = %d, %v; want %d", query, got, err, want)
		}
	}
}
