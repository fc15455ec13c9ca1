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

// Fleet returns the connection string of a database with seed.Fleet, on a server with default
// settings. Benchmarks must only read it: it takes minutes and 2 GB to make, so it is kept in
// the folder for temporary files, and made again only on another day or for another schema.
func Fleet(b testing.TB) string {
	b.Helper()
	server := start(b, filepath.Join(os.TempDir(), fmt.Sprintf("assay-bench-postgres-%d", os.Geteuid()))).URL()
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
		if err := seed.History(b.Context(), fleet, seed.Fleet()); err != nil {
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
