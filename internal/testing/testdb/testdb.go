//go:build unix

// Package testdb gives each test a database of its own on a real Postgres.
package testdb

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/store"
	"github.com/kubeassay/assay/store/local"
)

// URL returns the connection string of an empty database, which is dropped after the test.
// All tests share one server, which runs while any of them does. Roles are therefore shared
// too: name them with Name.
func URL(t testing.TB) string {
	t.Helper()
	installed, err := local.Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("assay-test-postgres-%d-%d", installed.Major, os.Geteuid()))
	server := start(t, dir, "fsync=off", "max_connections=300")
	name := Name()
	Exec(t, server.URL(), "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server.URL(), "DROP DATABASE "+name+" WITH (FORCE)") })
	return rewrite(t, server.URL(), func(u *url.URL) { u.Path = "/" + name })
}

// Dedicated starts a server with default settings for one test or benchmark, and returns its
// connection string and data folder.
func Dedicated(t testing.TB, settings ...string) (databaseURL, dir string) {
	t.Helper()
	dir = t.TempDir()
	return start(t, dir, settings...).URL(), dir
}

func start(t testing.TB, dir string, settings ...string) *local.Server {
	t.Helper()
	server, err := local.Open(t.Context(), dir, local.Options{Create: true, Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// Open opens a store, and closes it after the test.
func Open(t testing.TB, databaseURL string) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

// Connect opens a plain connection, and closes it after the test.
func Connect(t testing.TB, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs SQL on a connection of its own. It also works during a test's clean-up.
func Exec(t testing.TB, databaseURL, sql string, args ...any) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err == nil {
		_, err = conn.Exec(ctx, sql, args...)
		_ = conn.Close(ctx)
	}
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Name returns a name for a database or a role that no other test has.
func Name() string { return "test_" + strings.ToLower(rand.Text()) }

// As returns the connection string for another role. The server asks for no password.
func As(t testing.TB, databaseURL, role string) string {
	t.Helper()
	return rewrite(t, databaseURL, func(u *url.URL) { u.User = url.User(role) })
}

// Reader returns a connection string that has the rights of assay_reader and no others.
func Reader(t testing.TB, databaseURL string) string {
	t.Helper()
	role := Name()
	if _, err := Open(t, databaseURL).CreateReaderLogin(t.Context(), store.Login{Name: role}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { Exec(t, databaseURL, "DROP OWNED BY "+role+"; DROP ROLE "+role) })
	return As(t, databaseURL, role)
}

func rewrite(t testing.TB, databaseURL string, change func(*url.URL)) string {
	t.Helper()
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	change(parsed)
	return parsed.String()
}
