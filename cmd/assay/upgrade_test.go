//go:build unix

package main

import (
	"os"
	"slices"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
)

// The database and the baseline in testdata/version1 are what version 0.1 made of the objects and
// policies there, as the cluster prod. It also recorded a scan without policies, as the cluster idle.
// They must never be made again: they stand for users' data.
func TestWhatTheFirstReleaseRecordedCarriesOver(t *testing.T) {
	t.Parallel()
	dump, err := os.ReadFile("testdata/version1/database.sql")
	if err != nil {
		t.Fatal(err)
	}
	url := testdb.URL(t)
	testdb.Exec(t, url, string(dump))
	db := &recorded{t, url, testdb.Connect(t, url)}
	const spans = `SELECT concat_ws(' ', policy, fingerprint, opened_at, closed_at, excepted) FROM assay_v1.findings ORDER BY 1`
	const patches = `SELECT policy FROM assay.state WHERE detail ? 'patch' ORDER BY 1`
	before := db.query(spans)
	db.await(patches, "paused", "pod-security")

	assay(t, "migrate", "--database-url", url).want(t, 0)
	db.await(patches, "pod-security")
	db.await(`SELECT cluster || ' ' || status FROM assay_v1.clusters ORDER BY 1`, "idle partial", "prod complete")
	assay(t, "findings", "--database-url", url, "--cluster", "prod", "--rule", "path").want(t, 0, "1 finding:")
	for _, question := range [][]string{{"images"}, {"access"}, {"scan", "--stored", "prod"}} {
		assay(t, append(question, "--database-url", url)...).want(t, 2, "no objects on record", "Version 0.1")
	}

	scan := []string{"scan", "-f", "testdata/version1/objects.yaml", "--builtin", "clusterclass", "--pod-security", "baseline", "--cluster-name", "prod"}
	assay(t, append(slices.Clone(scan), "--database-url", url)...).want(t, 2, "--prune")
	scan = append(scan, "-p", "testdata/version1/policies.yaml")
	recorded := assay(t, append(slices.Clone(scan), "--database-url", url, "-o", "json")...)
	recorded.want(t, 1, append(db.query(`SELECT fingerprint FROM assay_v1.open_findings`), "a name that ends when its comments change")...)
	if after := db.query(spans); len(before) != 6 || !slices.Equal(before, after) {
		t.Errorf("the findings were\n%q\nand after the same scan are\n%q", before, after)
	}
	assay(t, append(scan, "--fail-on", "info", "--baseline", "testdata/version1/baseline.json")...).want(t, 0)
}
