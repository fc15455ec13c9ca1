//go:build unix

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestFindingsOpenCloseAndReopenAcrossRestarts(t *testing.T) {
	t.Parallel()
	plane, db := shared.Get(t), newDatabase(t)
	plane.MustApply(t, Join(Namespace("life", ""), Workload("Deployment", "life/cart", Privileged), Pod("life/debug", Privileged)))
	args := []string{"--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "-n", "life", "--pod-security", "baseline"}
	s := serve(t, args...)
	db.spans("cart open", "debug open")
	plane.MustApply(t, Workload("Deployment", "life/cart", ""))
	plane.MustDelete(t, Pod("life/debug", ""))
	db.spans("cart fixed", "debug deleted")
	plane.MustApply(t, Workload("Deployment", "life/cart", Privileged))
	db.spans("cart fixed", "cart open", "debug deleted")
	s.stop()

	s = serve(t, args...)
	db.scans("complete")
	db.spans("cart fixed", "cart open", "debug deleted")
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusOK, "/api/v1/findings": http.StatusUnauthorized} {
		if got, _ := s.get(path); got != want {
			t.Errorf("%s answers %d", path, got)
		}
	}
	_, metrics := s.get("/metrics")
	if !strings.Contains(metrics, `assay_findings{policy="pod-security",severity="critical"} 1`) || strings.Contains(metrics, `"life"`) || strings.Contains(metrics, "cart") {
		t.Errorf("metrics:\n%s", metrics)
	}
	for _, name := range regexp.MustCompile(`# TYPE (assay_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manualPage(t, "serve.md"), "`"+name[1]) {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
	for _, name := range regexp.MustCompile("`(assay_[a-z_]+)").FindAllStringSubmatch(manualPage(t, "serve.md"), -1) {
		if !strings.Contains(metrics, "# TYPE "+name[1]+" ") && !strings.HasPrefix(name[1], "assay_outbox") {
			t.Errorf("%s is not served", name[1])
		}
	}
	assay(t, "trend", "--database-url", db.url).want(t, 0, "critical")
}

func TestThePrivatePostgresOutlivesAKill(t *testing.T) {
	t.Parallel()
	plane := shared.Get(t)
	plane.MustApply(t, Join(Namespace("private", ""), Pod("private/debug", Privileged)))
	dir, err := os.MkdirTemp("", "assay-serve-") // As root, Postgres runs as another user, who must reach it.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	args := []string{"--kubeconfig", plane.Kubeconfig, "--data-dir", dir, "-n", "private", "--pod-security", "baseline"}
	for _, end := range []func(*runningServer){(*runningServer).kill, (*runningServer).stop} {
		s := serve(t, args...)
		Eventually(t, func() error {
			if !strings.Contains(s.logged(), "open=1") {
				return errors.New("nothing is recorded")
			}
			return nil
		})
		assay(t, "findings", "--data-dir", dir).want(t, 0, "private/debug")
		end(s)
		assay(t, "findings", "--data-dir", dir).want(t, 0, "private/debug")
	}
}

func TestALostPermissionClosesNothing(t *testing.T) {
	t.Parallel()
	plane, db := shared.Get(t), newDatabase(t)
	plane.MustApply(t, Join(Namespace("rights", ""), reader("rights", "tenant", "'', apps, batch"), Workload("Deployment", "rights/cart", Privileged), Pod("rights/debug", Privileged)))
	args := []string{"--kubeconfig", userKubeconfig(t, plane, "tenant"), "--database-url", db.url, "-n", "rights", "--pod-security", "namespace"}
	assay(t, append([]string{"scan"}, args...)...).want(t, 2, "--cluster-name")
	serve(t, append(args, "--cluster-name", "tenant")...)
	db.scans("complete")
	plane.MustApply(t, reader("rights", "tenant", "'', batch"))
	db.await(`SELECT DISTINCT subject FROM assay_v1.gaps WHERE subject LIKE 'deployments%' AND reason LIKE '%forbidden%'`, "deployments.apps in rights")
	plane.MustDelete(t, Join(Workload("Deployment", "rights/cart", ""), Pod("rights/debug", "")))
	db.scans("partial")
	db.spans("cart open", "debug deleted")
	plane.MustApply(t, reader("rights", "tenant", "'', apps, batch"))
	db.spans("cart deleted", "debug deleted")
}

func TestAnAPIServerRestartClosesNothing(t *testing.T) {
	t.Parallel()
	plane, db := controlplane.New(t), newDatabase(t)
	plane.MustApply(t, Join(CRD("example.com", "v1", "Mouse", "mice", "Namespaced"), Object("example.com/v1", "Mouse", "mouse", ""), Pod("debug", Privileged)))
	s := serve(t, "--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "--pod-security", "baseline", "-p", File(t, Validating("p", Rules("example.com", "mice"), "false")))
	db.spans("debug open", "mouse open")
	plane.StopAPIServer()
	db.scans("failed")
	if code, _ := s.get("/healthz"); code != http.StatusOK {
		t.Errorf("liveness answers %d", code)
	}
	if err := plane.StartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	plane.MustApply(t, Pod("later", Privileged))
	db.scans("complete")
	db.spans("debug open", "later open", "mouse open")
}

// mount swaps a folder's file as the kubelet does for a ConfigMap.
func mount(t *testing.T, dir string, documents ...string) {
	data, err := os.MkdirTemp(dir, "..")
	if err != nil {
		t.Fatal(err)
	}
	Write(t, filepath.Join(data, "policies.yaml"), documents...)
	if err := errors.Join(os.Symlink(filepath.Base(data), dir+"/..next"), os.Rename(dir+"/..next", dir+"/..data")); err != nil {
		t.Fatal(err)
	}
	_ = os.Symlink("..data/policies.yaml", dir+"/policies.yaml") // It exists after the first time.
}

func TestPoliciesParametersAndCRDsTakeEffectAtTheNextScan(t *testing.T) {
	t.Parallel()
	plane, db, dir := shared.Get(t), newDatabase(t), t.TempDir()
	rats := func(expression string) string {
		return Join(Validating("rats", Rules("reload.example.com", "rats")+", paramKind: {apiVersion: v1, kind: ConfigMap}", expression), Binding("rats", "rats", "paramRef: {name: limit}"))
	}
	other := Validating("other", Rules("", "serviceaccounts"), "false")
	mount(t, dir, rats("params.data.ok == 'yes'"), other)
	plane.MustApply(t, Join(Namespace("reload", ""), ConfigMap("reload/limit", "ok: 'no'")))
	serve(t, "--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "-n", "reload", "-p", dir)
	db.scans("complete")
	plane.MustApply(t, Join(CRD("reload.example.com", "v1", "Rat", "rats", "Namespaced"), Object("reload.example.com/v1", "Rat", "reload/rat", "")))
	db.spans("rat open")
	plane.MustApply(t, ConfigMap("reload/limit", "ok: 'yes'"))
	db.spans("rat fixed")
	plane.MustApply(t, ConfigMap("reload/limit", "ok: 'no'"))
	db.spans("rat fixed", "rat open")

	mount(t, dir, rats("params.data.ok =="), other)
	db.scans("partial")
	plane.MustApply(t, Object("v1", "ServiceAccount", "reload/account", ""))
	db.spans("account open", "rat fixed", "rat open")
	mount(t, dir, other)
	db.spans("account open", "rat fixed", "rat policy_removed")
}

func TestReplicasCarryOnAndLeaveAnUndisturbedHistory(t *testing.T) {
	t.Parallel()
	plane, db := shared.Get(t), newDatabase(t)
	plane.MustApply(t, Join(Namespace("replicas", ""), Pod("replicas/always", Privileged)))
	args := []string{"--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "-n", "replicas", "--pod-security", "baseline"}
	replicas, random := []*runningServer{serve(t, args...), serve(t, args...)}, rand.New(rand.NewPCG(7, 8))
	db.scans("complete")
	before, started := db.query(`SELECT max(id)::text FROM assay_v1.scans`)[0], time.Now()
	time.Sleep(5 * time.Second)
	db.await(fmt.Sprintf(`SELECT (count(*) <= %d)::text FROM (SELECT FROM assay_v1.scans WHERE id > %s AND started_at < '%s') s`,
		int(time.Since(started).Seconds())+2, before, time.Now().Format(time.RFC3339Nano)), "true")

	want := []string{"always open"}
	for round := range 4 {
		// Scans start on the second, so this lands in or near one.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + time.Duration(random.IntN(40))*time.Millisecond)))
		victim := replicas[round%2]
		if round == 3 {
			_ = victim.cmd.Process.Signal(syscall.SIGSTOP)
		} else {
			victim.kill()
		}
		name := fmt.Sprint("round-", round)
		plane.MustApply(t, Pod("replicas/"+name, Privileged))
		db.spans(append(want, name+" open")...)
		time.Sleep(time.Second) // A pod that was made in the second of the last scan counts as one that no scan has seen.
		plane.MustDelete(t, Pod("replicas/"+name, ""))
		want = append(want, name+" deleted")
		if db.spans(want...); round == 3 {
			_ = victim.cmd.Process.Signal(syscall.SIGCONT)
		} else {
			replicas[round%2] = serve(t, args...)
		}
	}
	replicas[0].stop()
	db.scans("complete")
	db.spans(want...)
}

func TestAServerThatStartsWithoutItsDatabaseSaysSo(t *testing.T) {
	t.Parallel()
	s := serve(t, "--no-scan", "--wait", "--database-url", "postgres://assay@/assay?host="+t.TempDir())
	if code, body := s.get("/findings"); code != http.StatusOK || !strings.Contains(body, "Sign in") {
		t.Errorf("a page answers %d: %s", code, body)
	}
}
