//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/worker"
)

var shared controlplane.Shared

// TestMain lets tests start this binary as assay, in a process that they can signal.
func TestMain(m *testing.M) {
	worker.ServeIfAsked()
	if os.Getenv("RUN_AS_ASSAY") != "" {
		main()
	}
	os.Exit(m.Run())
}

type output struct {
	stdout, stderr string
	code           int
}

func assay(t *testing.T, args ...string) output {
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return output{stdout.String(), stderr.String(), code}
}

// want fails unless the command ended with the code, and printed each text.
func (o output) want(t *testing.T, code int, texts ...string) output {
	t.Helper()
	all := strings.Join(strings.Fields(o.stdout+o.stderr), " ")
	if o.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		t.Errorf("exit code %d, want %d and %q:\n%s%s", o.code, code, texts, o.stdout, o.stderr)
	}
	return o
}

func scanJSON(t *testing.T, args ...string) *finding.Result {
	t.Helper()
	o, result := assay(t, append([]string{"scan", "-o", "json"}, args...)...), &finding.Result{}
	if err := json.Unmarshal([]byte(o.stdout), result); err != nil {
		t.Fatal(err, o.stderr)
	}
	return result
}

// runningServer is a running `assay serve`.
type runningServer struct {
	t     *testing.T
	cmd   *exec.Cmd
	url   string
	mutex sync.Mutex
	log   bytes.Buffer
}

func serve(t *testing.T, args ...string) *runningServer {
	t.Helper()
	s := &runningServer{t: t, cmd: exec.Command(os.Args[0], append([]string{"serve", "--listen", "127.0.0.1:0", "--schedule", "@every 1s"}, args...)...)}
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), "RUN_AS_ASSAY=1", "ASSAY_TOKEN=a-token-of-ample-length"), s
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if s.cmd.ProcessState == nil {
			_ = s.cmd.Process.Signal(syscall.SIGCONT)
			s.stop()
		}
		if t.Failed() {
			t.Log(s.logged())
		}
	})
	Eventually(t, func() error {
		s.url = regexp.MustCompile(`http://[\d.:]+`).FindString(s.logged())
		if s.url == "" {
			return fmt.Errorf("it does not serve: %s", s.logged())
		}
		return nil
	})
	return s
}

func (s *runningServer) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.log.Write(text)
}

func (s *runningServer) logged() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.log.String()
}

func (s *runningServer) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	if err := s.cmd.Wait(); err != nil {
		s.t.Errorf("serve ends with %v", err)
	}
}

func (s *runningServer) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

func (s *runningServer) get(path string) (int, string) {
	response, err := http.Get(s.url + path)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// recorded is a database, seen through the public schema.
type recorded struct {
	t    *testing.T
	url  string
	conn *pgx.Conn
}

func newDatabase(t *testing.T) *recorded {
	url := testdb.URL(t)
	assay(t, "migrate", "--database-url", url).want(t, 0)
	return &recorded{t, url, testdb.Connect(t, url)}
}

func (r *recorded) query(sql string) []string {
	rows, _ := r.conn.Query(r.t.Context(), sql)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		r.t.Fatal(err)
	}
	return texts
}

// await waits until a query gives exactly these rows.
func (r *recorded) await(sql string, want ...string) {
	r.t.Helper()
	Eventually(r.t, func() error {
		if got := r.query(sql); !slices.Equal(got, want) {
			return fmt.Errorf("%s\ngives %q, want %q", sql, got, want)
		}
		return nil
	})
}

// spans waits until the history is exactly these spans, each as "name reason".
func (r *recorded) spans(want ...string) {
	r.t.Helper()
	r.await(`SELECT name || ' ' || coalesce(close_reason, 'open') FROM assay_v1.findings ORDER BY name, opened_at`, want...)
}

// scans waits for two more scans with a status, so that one of them began after this call.
func (r *recorded) scans(status string) {
	r.t.Helper()
	last := r.query(`SELECT coalesce(max(id), 0)::text FROM assay_v1.scans`)[0]
	r.await(`SELECT (count(*) >= 2)::text FROM assay_v1.scans WHERE id > `+last+` AND status = '`+status+`'`, "true")
}

// reader is a role in a namespace for a user, over the given API groups.
func reader(namespace, user, groups string) string {
	return Join(Object("rbac.authorization.k8s.io/v1", "Role", namespace+"/"+user, "rules: [{apiGroups: ["+groups+"], resources: ['*'], verbs: [get, list, watch]}]"),
		Object("rbac.authorization.k8s.io/v1", "RoleBinding", namespace+"/"+user, "roleRef: {kind: Role, name: "+user+"}, subjects: [{kind: User, name: "+user+"}]"))
}

func userKubeconfig(t *testing.T, plane *controlplane.ControlPlane, user string) string {
	kubeconfig, err := plane.UserKubeconfig(user)
	if err != nil {
		t.Fatal(err)
	}
	return kubeconfig
}
