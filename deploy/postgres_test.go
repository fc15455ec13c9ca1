//go:build linux

package deploy_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"k8s.io/client-go/util/cert"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store/local"
)

const (
	nobody = 65534
	// certificateName is the only name in a server's certificate. Like Cloud SQL's, it is not the server's address.
	certificateName = "instance.invalid"
)

// postgres is a server as a pod reaches it: on a TCP port, with a password, and with TLS on request. Its socket asks for no password.
type postgres struct {
	bin, dir, port, superuser string
}

// usualPostgres and recentPostgres give folders of programs. The second is version 16 or later; they may be the same.
func usualPostgres(t *testing.T) string { return must(local.Find(t.Context())).Dir }

func recentPostgres() string {
	return filepath.Dir(must(filepath.EvalSymlinks(must(controlplane.FindProgram("recent-postgres")))))
}

// serverFolder is a temporary folder of the account that asServer uses.
func serverFolder(t *testing.T) string {
	dir := must(os.MkdirTemp("", "assay-postgres-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	giveToServer(dir)
	return dir
}

func giveToServer(path string) {
	if os.Geteuid() == 0 {
		must(0, os.Chown(path, nobody, nobody))
	}
}

// asServer prepares a command that Postgres would refuse to run as root.
func asServer(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func startPostgres(t *testing.T, bin, superuser string) *postgres {
	t.Helper()
	p := &postgres{bin: bin, dir: serverFolder(t), superuser: superuser}
	initdb := asServer(p.dir, bin+"/initdb", "-D", "data", "-U", superuser, "-E", "UTF8", "--locale=C", "--no-sync", "--auth-local=trust", "--auth-host=scram-sha-256")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(certificateName, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{"server.crt": chain, "server.key": key} {
		path := filepath.Join(p.dir, "data", name)
		must(0, os.WriteFile(path, content, 0o600))
		giveToServer(path)
	}
	p.port = freePort()
	server := asServer(p.dir, bin+"/postgres", "-D", "data", "-k", p.dir, "-h", "127.0.0.1", "-p", p.port, "-c", "ssl=on", "-c", "fsync=off")
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	server.Stderr = log
	must(0, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	scantest.Eventually(t, func() error {
		conn, err := pgx.Connect(t.Context(), p.socketURL(superuser, "postgres"))
		if err != nil {
			return fmt.Errorf("%w\n%s", err, must(os.ReadFile(log.Name())))
		}
		return conn.Close(t.Context())
	})
	return p
}

// startBundled starts a server as the chart's Postgres image does, with the superuser assay.
func startBundled(t *testing.T, bin string) *postgres {
	t.Helper()
	p := startPostgres(t, bin, "assay")
	p.newDatabase(t)
	return p
}

func (p *postgres) newDatabase(t *testing.T) {
	t.Helper()
	p.exec(t, "DROP DATABASE IF EXISTS assay WITH (FORCE)")
	p.exec(t, "CREATE DATABASE assay")
}

func (p *postgres) exec(t *testing.T, sql string) {
	t.Helper()
	testdb.Exec(t, p.socketURL(p.superuser, "postgres"), sql)
}

func (p *postgres) address() string { return "127.0.0.1:" + p.port }

func (p *postgres) socketURL(role, database string) string {
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s", role, database, p.dir, p.port)
}

// url leads to the database assay over TCP.
func (p *postgres) url(role, password string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/assay", role, password, p.address())
}

func (p *postgres) certificateFile() string { return filepath.Join(p.dir, "data", "server.crt") }
