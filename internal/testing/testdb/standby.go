//go:build unix

package testdb

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/store"
	"github.com/kubeassay/assay/store/local"
)

// Standby seeds a server, starts a hot standby from its backup, and returns a reader's connection string for each.
func Standby(t testing.TB, options seed.Options) (primary, standby string) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	primary, primaryDir := Dedicated(t, "fsync=off")
	check(seed.History(t.Context(), primary, options))
	_, err := Open(t, primary).CreateReaderLogin(t.Context(), store.Login{Name: "reader"})
	check(err)
	installed, err := local.Find(t.Context())
	check(err)
	home, err := os.Stat(filepath.Join(primaryDir, "postgres"))
	check(err)
	owner := home.Sys().(*syscall.Stat_t)

	dir := t.TempDir()
	data := filepath.Join(dir, "postgres", "data")
	for _, command := range [][]string{
		{filepath.Join(installed.Dir, "pg_basebackup"), "--dbname", primary, "--pgdata", data, "--checkpoint=fast", "--no-sync"},
		{"touch", filepath.Join(data, "standby.signal")},
		{"chown", "-R", fmt.Sprintf("%d:%d", owner.Uid, owner.Gid), filepath.Dir(data)},
	} {
		if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command[0], err, output)
		}
	}
	standby = As(t, start(t, dir, "fsync=off").URL(), "reader")
	var recovering bool
	check(Connect(t, standby).QueryRow(t.Context(), `SELECT pg_is_in_recovery()`).Scan(&recovering))
	if !recovering {
		t.Fatal("the copy did not start as a standby")
	}
	return As(t, primary, "reader"), standby
}
