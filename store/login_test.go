package store_test

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store"
)

func dropRoleLater(t *testing.T, url, role string) {
	t.Cleanup(func() { testdb.Exec(t, url, "DROP OWNED BY "+role+" CASCADE; DROP ROLE "+role) })
}

func TestScannerLoginIsLimitedToItsOwnCluster(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, testdb.URL(t))
	role := testdb.Name()
	must(tr.db.CreateScannerLogin(t.Context(), store.Login{Name: role}, "edge"))
	dropRoleLater(t, tr.url, role)
	limited := testdb.Open(t, testdb.As(t, tr.url, role))
	if _, err := limited.Acquire(t.Context(), tickRequest("calm")); err == nil {
		t.Fatal("a login that has not scanned yet took another cluster's lease")
	}

	// It can do all that a scanner does.
	record(t, limited, "edge", time.Now().Add(-9*day), firstScan("edge"), storing(t, "edge:1"))
	must(0, must(limited.Acquire(t.Context(), tickRequest("edge"))).Fail(t.Context(), "down"))
	record(t, limited, "edge", time.Now().Add(-8*day), busyScan("edge"), storing(t, "edge:2"))
	tr.check(t, "edge")
	must(0, limited.NoticeSilences(t.Context(), "security", "somewhere"))
	must(0, limited.Delivered(t.Context(), must(limited.Claim(t.Context(), "security", time.Minute))))
	if removed := must(limited.Retain(t.Context(), "edge", day)); removed == 0 {
		t.Error("retention removed nothing")
	}

	theirs := found("calm", "stays")
	record(t, limited, "edge", time.Time{}, resultOf(theirs), store.CommitOptions{})
	if life := must(tr.db.Everything().Life(t.Context(), theirs.Fingerprint)); len(life) != 1 || life[0].Cluster != "calm" {
		t.Errorf("it added to the life of another cluster's finding: %+v", life)
	}
	for what, err := range map[string]error{
		"lease another cluster": errorOf(limited.Acquire(t.Context(), tickRequest("calm"))),
		"add a cluster":         errorOf(limited.Acquire(t.Context(), tickRequest("new"))),
		"retire a cluster":      errorOf(limited.Retire(t.Context(), "calm", true)),
		"trim another cluster":  errorOf(limited.Retain(t.Context(), "calm", day)),
		"read findings":         errorOf(limited.Everything().Values(t.Context(), store.Filter{})),
		"set deadlines":         limited.SetDeadlines(t.Context(), store.Deadlines{"high": day}),
		"make a login":          errorOf(limited.CreateReaderLogin(t.Context(), store.Login{Name: role, Existing: true})),
	} {
		if err == nil {
			t.Errorf("it could %s", what)
		}
	}
	conn := testdb.Connect(t, testdb.As(t, tr.url, role))
	for _, sql := range []string{
		`CREATE TABLE assay.mine ()`, `CREATE VIEW assay_v1.mine AS SELECT`, `DROP VIEW assay_v1.gaps`, `TRUNCATE assay.open_span`,
		`ALTER TABLE assay.scan DISABLE ROW LEVEL SECURITY`, `UPDATE assay.cluster SET name = 'other'`, `UPDATE assay.cluster SET uid = 'other'`,
		`UPDATE assay.open_span SET cluster_id = 1`, `UPDATE assay.past_state SET message = ''`, `INSERT INTO assay.migration VALUES (99)`,
		`INSERT INTO assay.tally VALUES (1, 1, now(), 0, 0, 0, 0)`, `SELECT FROM assay.state`, `SELECT FROM assay_v1.findings`,
		`SELECT FROM assay_v1.policies_at(now())`, `SELECT assay.grant_access()`,
	} {
		if _, err := conn.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "42501") {
			t.Errorf("%s: %v, want a refusal", sql, err)
		}
	}
	// Every table that has rows of clusters, also one that a later migration adds.
	var tables []string
	must(0, tr.conn.QueryRow(t.Context(), `
		SELECT array_agg(relname::text) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE relnamespace = 'assay'::regnamespace AND relkind = 'r' AND attname = 'cluster_id'`).Scan(&tables))
	for _, table := range tables {
		var others int
		must(0, conn.QueryRow(t.Context(), `SELECT count(*) FROM assay.`+table+` WHERE cluster_id <> assay.own_cluster()`).Scan(&others))
		_, _ = conn.Exec(t.Context(), `DELETE FROM assay.`+table)
		if others > 0 {
			t.Errorf("it sees %d rows of other clusters in %s", others, table)
		}
	}
	if !slices.Contains(tables, "open_span") {
		t.Fatalf("the tables are %v", tables)
	}
	tr.check(t, "calm")

	must(tr.db.Retire(t.Context(), "edge", true))
	if _, err := limited.Acquire(t.Context(), tickRequest("edge")); err == nil {
		t.Error("the login of a retired cluster still works")
	}
}

func TestOwnerMayScanAClusterBeforeItsScannerDoes(t *testing.T) {
	t.Parallel()
	db, url := openStore(t)
	for _, request := range []store.LeaseRequest{{ClusterUID: "uid", Name: "live", Named: true}, {Name: "files", Named: true, Files: true}} {
		role := testdb.Name()
		must(db.CreateScannerLogin(t.Context(), store.Login{Name: role}, request.Name))
		dropRoleLater(t, url, role)
		must(db.Acquire(t.Context(), request)).Release()
		lease, err := testdb.Open(t, testdb.As(t, url, role)).Acquire(t.Context(), request)
		if request.Files { // They must not take a login that was meant for a live cluster.
			if err == nil || !strings.Contains(err.Error(), "assay login scanner") {
				t.Errorf("after the owner's scan of files: %v", err)
			}
			continue
		}
		if must(lease, err).Cluster != request.Name {
			t.Errorf("the cluster is called %s", lease.Cluster)
		}
		lease.Release()
	}
}

func TestReaderLoginReadsThePublicSchemaAlone(t *testing.T) {
	t.Parallel()
	conn := testdb.Connect(t, testdb.Reader(t, testdb.URL(t)))
	for _, sql := range []string{`SELECT FROM assay.open_span`, `DELETE FROM assay.scan`, `SELECT assay.register('a', 'a', false)`, `CREATE TABLE assay_v1.mine ()`} {
		if _, err := conn.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "42501") {
			t.Errorf("%s: %v, want a refusal", sql, err)
		}
	}
}

func TestLoginsOnAServerWithPasswordsAndNoRightToCreateRoles(t *testing.T) {
	t.Parallel()
	admin, dir := testdb.Dedicated(t, "fsync=off")
	testdb.Exec(t, admin, `CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner; CREATE ROLE made_elsewhere LOGIN`)
	owner := testdb.Open(t, testdb.As(t, admin, "owner")) // the migration cannot create assay_reader
	recordNow(t, owner, "c", found("c", "cart"))
	if _, err := owner.CreateScannerLogin(t.Context(), store.Login{Name: "edge"}, "c"); err == nil || !strings.Contains(err.Error(), "CREATEROLE") {
		t.Errorf("creating a role without the right: %v", err)
	}
	if _, err := owner.CreateScannerLogin(t.Context(), store.Login{Name: "owner", Existing: true}, "c"); fieldOf(err) != "name" {
		t.Errorf("limiting the owner: %v", err)
	}
	_, err := owner.CreateReaderLogin(t.Context(), store.Login{Name: "made_elsewhere", Existing: true})
	if err == nil || !strings.Contains(err.Error(), `CREATE ROLE assay_reader ADMIN "owner"`) {
		t.Errorf("a reader without the role assay_reader: %v", err)
	}
	must(owner.CreateScannerLogin(t.Context(), store.Login{Name: "made_elsewhere", Existing: true}, "c"))
	recordNow(t, testdb.Open(t, testdb.As(t, admin, "made_elsewhere")), "c", found("c", "cart"))

	password := must(testdb.Open(t, admin).CreateReaderLogin(t.Context(), store.Login{Name: "grafana"}))
	must(0, os.WriteFile(filepath.Join(dir, "postgres", "data", "pg_hba.conf"), []byte("local all grafana scram-sha-256\nlocal all all trust\n"), 0o600))
	testdb.Exec(t, admin, `SELECT pg_reload_conf(), pg_sleep(0.2)`)
	login := must(url.Parse(admin))
	login.User = url.UserPassword("grafana", password)
	if names := openNames(t, testdb.Open(t, login.String())); len(names) != 1 {
		t.Errorf("the reader sees %v", names)
	}
	login.User = url.UserPassword("grafana", "hunter2")
	if _, err := store.Open(t.Context(), login.String()); err == nil || !strings.Contains(err.Error(), "password authentication failed") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong password: %v", err)
	}
}

func TestLoginOnAHostThatRefusesHashedPasswords(t *testing.T) {
	t.Parallel()
	direct := testdb.URL(t)
	host := newProxy(t, direct)
	host.rewrite = func(packet []byte) []byte {
		if !bytes.Contains(packet, []byte("PASSWORD 'SCRAM-SHA-256$")) {
			return packet
		}
		// These are the words of the extension credcheck.
		return must((&pgproto3.Query{String: `DO $$ BEGIN RAISE 'password type is not a plain text'; END $$`}).Encode(nil))
	}
	db, login := testdb.Open(t, host.url), store.Login{Name: testdb.Name()}
	if _, err := db.CreateReaderLogin(t.Context(), login); err == nil || !strings.Contains(err.Error(), "--plain-password") {
		t.Fatalf("with a hash: %v", err)
	}
	login.PlainPassword = true
	must(db.CreateReaderLogin(t.Context(), login))
	dropRoleLater(t, direct, login.Name)
}

func TestOpenNeverShowsAPassword(t *testing.T) {
	t.Parallel()
	p := newProxy(t, testdb.URL(t))
	p.strikeAt(1, kill)
	address := must(url.Parse(p.url))
	for _, format := range []string{
		"postgres://u:hunter2@%s:%s/db", "postgres://u:hunter2%%@%s:%s/db", "postgres://u:x/hunter2@%s:%s/db", "postgres://u:x@hunter2@%s:%s/db",
		"postgres://u:x#hunter2@%s:%s/db", "postgres://u@%s:%s/db?password=hunter2&sslmode=wrong", "postgres://u@%s:%s/db?password=hunter2@x",
		"host=%s port=%s password='hunter2", "host=%s port=%s password=x hunter2", "mysql://u:hunter2@%s:%s/db",
	} {
		_, err := store.Open(t.Context(), fmt.Sprintf(format, address.Hostname(), address.Port()))
		if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: %v", format, err)
		}
	}
}
