//go:build unix

package testdb

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/migrations"
)

// Seeded returns the connection string of a fresh database with a made-up history.
func Seeded(t testing.TB, options seed.Options) string {
	t.Helper()
	databaseURL := URL(t)
	if err := seed.History(t.Context(), databaseURL, options); err != nil {
		t.Fatal(err)
	}
	return databaseURL
}

// Fleet returns the connection string of a database with seed.Fleet, on a server with default settings.
func Fleet(b testing.TB) string {
	b.Helper()
	return kept(b, seed.Fleet())
}

// Thousand returns the connection string of a database with seed.Thousand, on a server that is set
// up for its size, and with the index for search.
func Thousand(b testing.TB) string {
	b.Helper()
	fleet := kept(b, seed.Thousand(), "shared_buffers=4GB", "max_wal_size=8GB", "random_page_cost=1.1")
	IndexSearch(b, fleet)
	return fleet
}

// IndexSearch adds the index that the manual offers for search, unless it is there.
func IndexSearch(t testing.TB, databaseURL string) {
	t.Helper()
	recipe := manual.Block(t, "fleet.md", "gin_trgm_ops", "CONCURRENTLY", "IF NOT EXISTS")
	Exec(t, databaseURL, `SET maintenance_work_mem = '1GB';`+recipe)
}

// CopyOfThousand is Thousand for a benchmark that writes.
func CopyOfThousand(b testing.TB) string {
	b.Helper()
	fleet := Thousand(b)
	server := rewrite(b, fleet, func(u *url.URL) { u.Path = "/postgres" })
	const drop = `DROP DATABASE IF EXISTS written WITH (FORCE)`
	Exec(b, server, drop)
	Exec(b, server, `CREATE DATABASE written TEMPLATE fleet STRATEGY file_copy`)
	b.Cleanup(func() { Exec(b, server, drop) })
	return rewrite(b, fleet, func(u *url.URL) { u.Path = "/written" })
}

// EachFleet runs a benchmark on Fleet and on Thousand, which it must only read.
func EachFleet(b *testing.B, run func(b *testing.B, databaseURL string)) {
	b.Run("20", func(b *testing.B) { run(b, Fleet(b)) })
	b.Run("1000", func(b *testing.B) { run(b, Thousand(b)) })
}

// kept returns a seeded database that takes minutes and gigabytes to make. So it stays in the
// folder for temporary files, and is made again only on another day or for another schema.
func kept(b testing.TB, options seed.Options, settings ...string) string {
	b.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("assay-bench-postgres-%d-%d", len(options.Clusters), os.Geteuid()))
	server := start(b, dir, settings...).URL()
	fleet := rewrite(b, server, func(u *url.URL) { u.Path = "/fleet" })
	admin := Connect(b, server)
	var stamp string
	err := admin.QueryRow(b.Context(), `SELECT pg_advisory_lock(1)::text`).Scan(&stamp)
	if err == nil {
		err = admin.QueryRow(b.Context(), `
			SELECT coalesce((SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = 'fleet'), '')`).Scan(&stamp)
	}
	if err != nil {
		b.Fatal(err)
	}
	defer admin.Close(b.Context())
	if want := time.Now().UTC().Format(time.DateOnly) + " " + schemaHash(b); stamp != want {
		Exec(b, server, `DROP DATABASE IF EXISTS fleet WITH (FORCE)`)
		Exec(b, server, `CREATE DATABASE fleet`)
		if err := seed.History(b.Context(), fleet, options); err != nil {
			b.Fatal(err)
		}
		Exec(b, server, `COMMENT ON DATABASE fleet IS '`+want+`'`)
		Exec(b, server, `CHECKPOINT`)
	}
	return fleet
}

func schemaHash(t testing.TB) string {
	hash := sha256.New()
	files, _ := fs.Glob(migrations.Files, "*.sql") // the pattern is well formed
	for _, file := range files {
		script, err := migrations.Files.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		hash.Write(script)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
