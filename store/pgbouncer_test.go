package store_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
)

func TestFleetThroughPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	// All clients share two server connections, taken in turn, so that anything kept in a session goes astray.
	url := startPgBouncer(t, testdb.URL(t), "default_pool_size = 2\nserver_round_robin = 1", "assay")
	migrateAtOnce(t, url)
	replicasRecordEachTickOnce(t, url)
	db := testdb.Open(t, url)
	if receipt := recordNow(t, db, "large", manyFindings("large", 0, 6000)...); receipt.Opened != 6000 {
		t.Fatalf("opened %d findings, want 6000", receipt.Opened)
	}
	if delivery := must(db.Claim(t.Context(), "security", time.Minute)); delivery != nil {
		t.Fatalf("claimed another cluster's digest: %+v", delivery)
	}
}

// startPgBouncer starts one in transaction mode that admits some logins, and returns the first one's URL.
func startPgBouncer(t testing.TB, databaseURL, moreSettings string, logins ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
		if err != nil {
			t.Fatal("this test needs the package pgbouncer")
		}
	}
	// PgBouncer refuses root, and as another user it can reach Postgres only over TCP.
	server := must(pgx.ParseConfig(newProxy(t, databaseURL).url))
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	must(0, free.Close())
	settings := filepath.Join(t.TempDir(), "pgbouncer.ini")
	users := filepath.Join(filepath.Dir(settings), "users.txt")
	must(0, os.WriteFile(users, []byte(`"`+strings.Join(logins, "\" \"\"\n\"")+"\" \"\"\n"), 0o600))
	must(0, os.WriteFile(settings, fmt.Appendf(nil, `[databases]
assay = host=127.0.0.1 port=%d dbname=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = trust
auth_file = %s
pool_mode = transaction
%s
`, server.Port, server.Database, address.Port, users, moreSettings), 0o600))
	cmd := exec.Command(program, settings)
	if os.Geteuid() == 0 {
		cmd.Args = []string{program, "-u", "nobody", settings}
	}
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			must(0, conn.Close())
			return fmt.Sprintf("postgres://%s@%s/assay?sslmode=disable", logins[0], address)
		} else if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
