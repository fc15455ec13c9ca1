package web

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

// shellFor runs commands with a kubeconfig whose only context has the given name.
func shellFor(t *testing.T, plane *controlplane.ControlPlane, context string) func(command string) (string, error) {
	t.Helper()
	path := filepath.Dir(must(controlplane.FindProgram("kubectl"))) + ":" + os.Getenv("PATH")
	home := t.TempDir()
	run := func(command string) (string, error) {
		shell := exec.Command("sh", "-c", command)
		shell.Env = []string{"KUBECONFIG=" + plane.Kubeconfig, "HOME=" + home, "PATH=" + path}
		said, err := shell.CombinedOutput()
		return string(said), err
	}
	must(run(`kubectl config rename-context "$(kubectl config current-context)" ` + context))
	return run
}

func TestAPagesPatchesAgainstARealCluster(t *testing.T) {
	plane := controlplane.New(t)
	run := shellFor(t, plane, "staging")
	source := must(cluster.New(plane.Config, cluster.Options{}))
	pages := func(name string) map[string]snippets {
		byRule := map[string]snippets{}
		s := scanner.New(source, scantest.Loader(t, loader.Options{PodSecurity: "restricted", Builtin: []string{"workloads"}}), scanner.Options{})
		for _, f := range must(s.Scan(t.Context(), scanner.Cluster{})).Findings {
			if f.Resource.Name == name && len(f.Patch) > 0 {
				byRule[f.Rule] = snippetsIn("staging", f)
			}
		}
		return byRule
	}
	const env = "env: [{name: A, value: hunter2}]"
	plane.MustApply(t, scantest.Join(scantest.Workload("Deployment", "turns", env), scantest.Workload("Deployment", "stale", env), scantest.Pod("pod", ""),
		scantest.Object("batch/v1", "Job", "job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")))

	t.Run("those that are applied in turn all last", func(t *testing.T) {
		offered := pages("turns")
		if len(offered) < 5 {
			t.Fatalf("only %v", offered)
		}
		for len(offered) > 0 {
			var applied []string
			for rule, page := range offered {
				if _, err := run(page.Patch); err == nil {
					applied = append(applied, rule)
				}
				if page.Patch == "" || strings.Contains(page.Patch, "hunter2") {
					t.Fatalf("%s offers %q", rule, page.Patch)
				}
			}
			next := pages("turns")
			if len(applied) == 0 || len(next) > len(offered)-len(applied) {
				t.Fatalf("%v were applied, and %v are left", applied, next)
			}
			offered = next
		}
	})

	t.Run("a stale one is refused", func(t *testing.T) {
		patch := pages("stale")["allowPrivilegeEscalation"].Patch
		must(run(patch + " --dry-run=server"))
		must(run(`kubectl patch deployment/stale --type=json -p '[{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "sidecar", "image": "a"}}]'`))
		if said, err := run(patch); err == nil || strings.Contains(must(run("kubectl get deployment/stale -o yaml")), "allowPrivilegeEscalation") {
			t.Errorf("it was applied: %s", said)
		}
	})

	t.Run("Pods and Jobs have none", func(t *testing.T) {
		for _, name := range []string{"pod", "job"} {
			if page := pages(name)["allowPrivilegeEscalation"]; page.Patch != "" || !strings.Contains(page.NoPatch, "cannot be changed in place") {
				t.Errorf("%s: %+v", name, page)
			}
		}
	})
}
