//go:build unix

package local_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store/local"
)

func open(t *testing.T, dir string) *local.Server {
	t.Helper()
	server, err := local.Open(t.Context(), dir, local.Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func closeServer(t *testing.T, server *local.Server) {
	t.Helper()
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
}

func answers(t *testing.T, url string) bool {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return false
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `SELECT FROM kept`)
	return err == nil
}

func dataFile(dir, name string) string { return filepath.Join(dir, "postgres", "data", name) }

func TestFolderThroughItsLife(t *testing.T) {
	t.Parallel()
	// Too long for a socket's path, and with characters that need care.
	dir := filepath.Join(t.TempDir(), "my data, "+strings.Repeat("x", 100))
	if _, err := local.Open(t.Context(), dir, local.Options{}); !errors.Is(err, local.ErrNoData) {
		t.Fatalf("opening a folder that does not exist: %v", err)
	}
	if err := os.MkdirAll(filepath.Join(dir, "postgres", "new", "left by a killed initdb"), 0o700); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	servers, failures := make([]*local.Server, 3), make([]error, 3)
	for i := range servers {
		all.Go(func() { servers[i], failures[i] = local.Open(t.Context(), dir, local.Options{Create: true}) })
	}
	if all.Wait(); errors.Join(failures...) != nil {
		t.Fatal(failures)
	}
	url := servers[0].URL()
	testdb.Exec(t, url, `CREATE TABLE kept ()`)
	var addresses string
	if err := testdb.Connect(t, url).QueryRow(t.Context(), `SHOW listen_addresses`).Scan(&addresses); err != nil || addresses != "" {
		t.Errorf("it listens on %q (%v)", addresses, err)
	}
	closeServer(t, servers[0])
	closeServer(t, servers[1])
	if !answers(t, url) {
		t.Fatal("it stopped while it still had a user")
	}

	pidFile, _ := os.ReadFile(dataFile(dir, "postmaster.pid"))
	pid, rest, _ := strings.Cut(string(pidFile), "\n")
	number, err := strconv.Atoi(pid)
	if err == nil {
		err = syscall.Kill(number, syscall.SIGKILL)
	}
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); syscall.Kill(number, 0) == nil || !answers(t, url); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not come back with its data after a kill")
		}
	}
	closeServer(t, servers[2])
	if answers(t, url) {
		t.Fatal("it outlived its last user")
	}

	// After a reboot the process ID in the lock file may be any other process's: here, another Postgres's.
	_, neighbour := testdb.Dedicated(t, "fsync=off")
	pidFile, _ = os.ReadFile(dataFile(neighbour, "postmaster.pid"))
	pid, _, _ = strings.Cut(string(pidFile), "\n")
	if err := os.WriteFile(dataFile(dir, "postmaster.pid"), []byte(pid+"\n"+rest), 0o644); err != nil {
		t.Fatal(err)
	}
	server := open(t, dir)
	if !answers(t, url) {
		t.Error("the data is gone")
	}
	closeServer(t, server)

	for file, test := range map[string]struct{ content, says string }{
		"PG_VERSION":      {"9.6\n", "made by Postgres 9, which is not installed"},
		"postgresql.conf": {"shared_buffers = nonsense\n", "contains errors"},
	} {
		original, _ := os.ReadFile(dataFile(dir, file))
		if err := os.WriteFile(dataFile(dir, file), []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := local.Open(t.Context(), dir, local.Options{}); err == nil || !strings.Contains(err.Error(), test.says) || !strings.Contains(err.Error(), dir) {
			t.Errorf("with another %s: %v", file, err)
		}
		if err := os.WriteFile(dataFile(dir, file), original, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
