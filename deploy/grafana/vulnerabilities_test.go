package main

import (
	"testing"

	"github.com/kubeassay/assay/internal/testing/reports"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/store"
)

func TestPanelsTellVulnerabilitiesFromConfiguration(t *testing.T) {
	url := testdb.URL(t)
	lease, err := testdb.Open(t, url).Acquire(t.Context(), store.LeaseRequest{ClusterUID: "east", Name: "east", Backdate: june(1)})
	check(t, err)
	result := scantest.ScanWith(t, loader.Options{PodSecurity: "baseline", Intake: intake.Options{Reports: intake.Names()}}, reports.Sample()...)
	_, err = lease.Commit(t.Context(), result, store.CommitOptions{Contents: scantest.Ready(scantest.Stored(t, reports.Sample()...))})
	check(t, err)
	conn, sql := connectAsReader(t, url), queries(t)
	for _, test := range []struct {
		values map[string][]string
		want   map[string]string
	}{
		{nil, map[string]string{
			"overview/Configuration and vulnerabilities": "configuration * * 3 *; vulnerabilities 1 2 3 0",
			"vulnerabilities/Open":                       "1 2 1 0",
			"vulnerabilities/Workloads":                  "2 1",
			"vulnerabilities/Open over time":             "2020-06-01 00 1 2 0 0 0; 2020-06-02 00 1 2 0 0 0",
			"vulnerabilities/Worst images":               "example.com/cart:1 1 1 1 0 1; example.com/web:1 1 0 1 0 0",
			"vulnerabilities/Without a current report":   "east shop StatefulSet/db example.com/db:1 there is no report 2020-06-01 00",
		}},
		{map[string][]string{"search": {"LOG4J"}, "team": {"checkout"}}, map[string]string{
			"vulnerabilities/Advisories": "critical CVE-2021-44228 1 0 2020-06-01 00 log4j-core 2.14.1: Remote code execution 2.15.0",
			"vulnerabilities/Workloads":  "1 0",
		}},
		{map[string][]string{"category": {"vulnerabilities"}, "search": {"cart"}}, map[string]string{
			"overview/Open":           "1 2 0 0 0 0",
			"overview/Open over time": "2020-06-01 00 1 2 0 0 0; 2020-06-02 00 1 2 0 0 0",
			"images/Images":           "example.com/cart:1  east shop StatefulSet/cart app checkout * * * * t 1 1 t",
		}},
	} {
		s := session{from: june(-10), to: june(2), interval: "7d", values: test.values}
		for panel, want := range test.want {
			if got := s.run(t, conn, sql[panel]); !like(got, want) {
				t.Errorf("%s:\n got %s\nwant %s", panel, got, want)
			}
		}
	}
}
