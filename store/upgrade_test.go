package store_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// schemaOf describes everything that the migrations made.
func schemaOf(t *testing.T, url string) []string {
	t.Helper()
	rows, _ := testdb.Connect(t, url).Query(t.Context(), `
		SELECT line FROM (
			SELECT relnamespace, format('%s %s %s %s %s %s', c.oid::regclass, reloptions, relrowsecurity, attname, atttypid::regtype, attnotnull)
			FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE attnum > 0 AND NOT attisdropped
			UNION ALL SELECT relnamespace, concat(pg_get_indexdef(oid), replace(pg_get_viewdef(oid), '"C"', '')) FROM pg_class
			UNION ALL SELECT connamespace, translate(pg_get_constraintdef(oid), '()', '') FROM pg_constraint
			UNION ALL SELECT pronamespace, pg_get_functiondef(oid) FROM pg_proc WHERE prokind = 'f'
			UNION ALL SELECT schemaname::regnamespace, tablename || qual FROM pg_policies
		) everything (namespace, line) WHERE namespace IN ('assay'::regnamespace, 'assay_v1'::regnamespace) ORDER BY 1`)
	return must(pgx.CollectRows(rows, pgx.RowTo[string]))
}

// testdata/version1.sql is a dump of a database that the first release wrote. It must never be
// made again: it stands for users' data. It holds firstScan and busyScan of the cluster prod, on
// 1 and 2 June 2020, and a finding with a NUL in its name in the cluster odd.
func TestDatabaseOfTheFirstReleaseCarriesOn(t *testing.T) {
	t.Parallel()
	url := testdb.URL(t)
	testdb.Exec(t, url, string(must(os.ReadFile("testdata/version1.sql"))))
	db := testdb.Open(t, url)

	_, fresh := openStore(t)
	upgraded, want := schemaOf(t, url), schemaOf(t, fresh)
	for _, line := range slices.Concat(upgraded, want) {
		if slices.Contains(upgraded, line) != slices.Contains(want, line) {
			t.Errorf("an upgraded and a new database differ, as if a released migration had been edited:\n%s", line)
		}
	}

	reader, prod := testdb.Open(t, testdb.Reader(t, url)).Everything(), store.Filter{Clusters: []string{"prod"}}
	if c := must(reader.Clusters(t.Context(), prod))[0]; c.Status != finding.Partial || len(c.Gaps) != 1 || !must(reader.Policies(t.Context(), prod))[0].Partial {
		t.Errorf("its coverage is %+v", c)
	}
	var days, scans string
	must(0, testdb.Connect(t, url).QueryRow(t.Context(), `
		SELECT (SELECT (sum(open_step), sum(opened_step), sum(closed_step))::text FROM assay.daily_tally WHERE at <= '2020-06-03Z'),
			(SELECT (sum(opened - closed), sum(opened), sum(closed))::text FROM assay.scan WHERE started_at <= '2020-06-03Z')`).Scan(&days, &scans))
	if days != scans {
		t.Errorf("its days sum up to %s, and its scans to %s", days, scans)
	}
	prod.At = time.Date(2020, 6, 1, 12, 0, 0, 0, time.UTC)
	var names []string
	for _, r := range allFindings(t, reader, prod) {
		names = append(names, r.Resource.Name)
	}
	if got := strings.Join(names, " "); got != "changes closes reworded stays" {
		t.Errorf("on its first day it had %s", got)
	}
	if receipt := record(t, db, "prod", time.Time{}, busyScan("prod"), store.CommitOptions{Prune: true}); receipt.Open != 4 || receipt.Opened+receipt.Closed != 0 {
		t.Errorf("the same scan again: %+v", receipt)
	}
	if got := drain(t, db, "security"); got != "4 open changes | 1 opened opens, 1 fixed closes, gap jobs.batch" {
		t.Errorf("its outbox held %s", got)
	}
	var held []string
	record(t, db, "odd", time.Time{}, &finding.Result{Status: finding.Partial, Proof: func(open finding.Open) finding.CloseReason {
		held = append(held, open.Name)
		return finding.Unproved
	}}, store.CommitOptions{Prune: true})
	if !slices.Equal(held, []string{"a\x00b"}) {
		t.Errorf("the odd name came back as %+v", held)
	}
}
