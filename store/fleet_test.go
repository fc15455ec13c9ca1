package store_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// twoClusters records ten days of calm and edge, and returns the URL of edge's limited login.
func twoClusters(t *testing.T) (db *store.Store, limitedURL string) {
	t.Helper()
	db, url := openStore(t)
	for _, cluster := range []string{"calm", "edge"} {
		record(t, db, cluster, time.Now().Add(-10*day), firstScan(cluster), store.CommitOptions{Prune: true})
		record(t, db, cluster, time.Now().Add(-9*day), busyScan(cluster), store.CommitOptions{Prune: true})
	}
	role := testdb.Name()
	must(db.CreateScannerLogin(t.Context(), store.Login{Name: role}, "edge"))
	dropRoleLater(t, url, role)
	return db, testdb.As(t, url, role)
}

func TestOneClustersRetentionHidesNothingOfTheOthers(t *testing.T) {
	t.Parallel()
	db, limited := twoClusters(t)
	ctx, r, past := t.Context(), db.Everything(), store.Filter{At: time.Now().Add(-8 * day)}
	for keptFrom, openNow := range map[string]int{`now() - interval '3 days'`: 8, `now() + interval '1 year'`: 4} {
		testdb.Exec(t, limited, `UPDATE assay.cluster SET kept_from = `+keptFrom)
		for _, by := range []store.Dimension{store.Overall, store.ByTeam} {
			if total := must(r.Trend(ctx, store.Filter{}, store.TrendOptions{By: by})).Total(); len(total) < 10 || total[1].Open != 4 || total[len(total)-1].Open != openNow {
				t.Errorf("kept from %s, the trend by %q is %v", keptFrom, by, total)
			}
		}
		if clusters := must(r.Clusters(ctx, past)); len(allFindings(t, r, past)) != 4 || len(clusters) != 2 || clusters[1].Status != "" {
			t.Errorf("kept from %s, the past has the clusters %+v", keptFrom, clusters)
		}
		if times := must(r.TimeToFix(ctx, past, time.Now().Add(-30*day), store.ByCluster)); times[0].Key != "calm" || times[0].Fixed != 1 {
			t.Errorf("kept from %s, the times to fix are %+v", keptFrom, times)
		}
		var out strings.Builder
		diff := history.Diff{Changes: r.Changes(ctx, store.Filter{}, time.Now().Add(-30*day))}
		if err := diff.Write(&out, answer.Table); !errors.Is(err, store.ErrChangesMissing) || !strings.Contains(out.String(), "shop/closes") {
			t.Errorf("kept from %s, the changes are %q, %v", keptFrom, &out, err)
		}
		if _, err := r.Counts(ctx, store.Filter{At: past.At, Clusters: []string{"edge"}}, store.Overall); fieldOf(err) != "at" {
			t.Errorf("asking for the history that is gone: %v", err)
		}
	}
}

func TestOneClustersBadValuesFailNoAnswerAboutTheFleet(t *testing.T) {
	t.Parallel()
	db, limited := twoClusters(t)
	ctx, r, all, conn := t.Context(), db.Everything(), store.Filter{}, testdb.Connect(t, limited)
	encodes := func(answer any, err error) error {
		if err != nil {
			return err
		}
		return errorOf(json.Marshal(answer))
	}
	owner := testdb.Connect(t, testdb.As(t, limited, "assay"))
	const longTrends = `SELECT FROM unnest('{1d,23h}'::interval[]) step, assay_v1.trend_slice(date_trunc('day', now(), 'UTC') - 6000 * interval '24h', now() + '2d', step)`
	census := func(entry string) string {
		return `INSERT INTO assay.census SELECT cluster_id, clock_timestamp(), jsonb_build_object(id, '` + entry + `'::jsonb) FROM assay.policy WHERE until IS NULL`
	}
	for _, sql := range []string{
		`UPDATE assay.open_span SET detail = '[]'`, `UPDATE assay.open_span SET detail = '{"pods": "many"}'`,
		`UPDATE assay.open_span SET opened_at = '-infinity'`, `UPDATE assay.open_span SET exception_expires = '20000-01-01'`,
		`UPDATE assay.cluster SET retired_at = '100-01-01 BC'`, `UPDATE assay.exception SET expires_at = '20000-01-01'`,
		`UPDATE assay.policy SET definition = '{}'`, `UPDATE assay.policy SET definition = definition || '{"rules": 1}'`,
		`UPDATE assay.policy SET definition = definition || '{"rules": [1]}'`, `UPDATE assay.policy SET definition = definition || '{"namespaces": [null]}'`,
		`UPDATE assay.policy SET definition = definition || '{"rules": [{"name": 1}, {}]}'`,
		census(`{"n": ["a", 1]}`), census(`{"n": [1, 1], "at": "2020-13-45T00:00:00Z"}`), census(`{"n": [1, 1]}`),
		`INSERT INTO assay.tally SELECT assay.own_cluster(), 1, now(), 9223372036854775807, 0, 0, 0`,
		`INSERT INTO assay.tally SELECT assay.own_cluster(), generate_series(1, 5), now(), 0, 999999, 0, 0, 2147483647`,
		`UPDATE assay.daily_tally SET open_step = 2147483647`,
		`INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, status, namespaces)
			VALUES (assay.own_cluster(), gen_random_uuid(), now(), now(), 'complete', '{NULL}')`,
	} {
		if _, err := conn.Exec(ctx, sql); err != nil && strings.Contains(err.Error(), "SQLSTATE 42") {
			t.Errorf("%s did not get as far as its value: %v", sql, err)
		}
		for i, err := range []error{
			encodes(r.Findings(ctx, all, store.Worst, store.Page{})), encodes(r.Clusters(ctx, all)), encodes(r.Policies(ctx, all)),
			encodes(r.Exceptions(ctx, all)), encodes(r.Scans(ctx, all, store.Page{})), encodes(r.Trend(ctx, all, store.TrendOptions{})),
			encodes(r.TimeToFix(ctx, all, time.Time{}, store.Overall)), encodes(r.TimeToFix(ctx, all, time.Time{}, store.BySeverity)),
			errorOf(owner.Exec(ctx, longTrends)),
		} {
			if err != nil {
				t.Fatalf("after %s, question %d: %v", sql, i, err)
			}
		}
	}
}

func TestAnExceptionCanLastUntilTheEndOfTheYear9999(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	recordNow(t, db, "c", found("c", "a", func(f *finding.Finding) {
		f.Exception = &finding.Exception{Name: "e", Expires: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}
	}))
	if got := allFindings(t, db.Everything(), store.Filter{})[0].Exception.Expires; got.Year() != 9999 {
		t.Errorf("it ends at %s", got)
	}
}

func TestALimitedLoginThatHasNotScannedSendsTheSilencesThatItClaims(t *testing.T) {
	t.Parallel()
	_, url := twoClusters(t)
	limited := testdb.Open(t, url)
	must(0, limited.NoticeSilences(t.Context(), "security", "somewhere"))
	if got := drain(t, limited, "security"); !strings.Contains(got, "silent calm") {
		t.Errorf("it sent %q", got)
	}
}
