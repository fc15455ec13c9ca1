//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/report/evidence"
)

// fileRecorder runs commands on one database. Its scans are of a privileged pod in shop and a plain one in default.
type fileRecorder struct {
	*testing.T
	url, file string
}

func newFileRecorder(t *testing.T) fileRecorder {
	r := fileRecorder{t, testdb.URL(t), filepath.Join(t.TempDir(), "pods.yaml")}
	const pods = `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: [{name: a, image: "a:1", securityContext: {privileged: true}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: "a:1"}]}}`
	if err := os.WriteFile(r.file, []byte(pods), 0o600); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r fileRecorder) ask(args string, code int, has ...string) string {
	r.Helper()
	return historyCase{args: args, code: code, has: has}.check(r.T, "--database-url", r.url)
}

func (r fileRecorder) scan(cluster, args string, code int, texts ...string) {
	r.Helper()
	assay(r.T, append(strings.Fields("scan "+args), "-f", r.file, "--fail-on", "never", "--cluster-name", cluster, "--database-url", r.url)...).want(r.T, code, texts...)
}

// wantControls compares Pod Security controls with their status and reasons.
func (r fileRecorder) wantControls(cluster string, want map[string]string) {
	r.Helper()
	var got evidence.Report
	if err := json.Unmarshal([]byte(r.ask("report --framework pod-security -o json --cluster "+cluster, 0)), &got); err != nil {
		r.Fatal(err)
	}
	for _, c := range got.Clusters[0].Controls {
		if text := strings.Join(append([]string{string(c.Status)}, c.Uncovered...), " "); want[c.ID] != "" && text != want[c.ID] {
			r.Errorf("%s: %s is %s", cluster, c.ID, text)
		}
		delete(want, c.ID)
	}
	if len(want) > 0 {
		r.Errorf("these controls are missing: %v", want)
	}
}

func TestEvidenceFollowsThePodSecurityLevel(t *testing.T) {
	r := newFileRecorder(t)
	for cluster, first := range map[string]string{"everything": "", "baseline": "--pod-security baseline"} {
		r.scan(cluster, first, 0)
		r.scan(cluster, "--pod-security restricted "+map[string]string{"everything": "--prune"}[cluster], 0)
		r.wantControls(cluster, map[string]string{
			"baseline/hostPorts": "passed", "baseline/hostPathVolumes": "passed", "restricted/runAsUser": "passed", "restricted/runAsNonRoot": "failed",
		})
	}
	r.scan("baseline", "--pod-security baseline --prune", 0)
	r.wantControls("baseline", map[string]string{
		"baseline/hostPorts": "passed", "baseline/hostPathVolumes": "passed",
		"restricted/runAsUser": "not-covered No rule in force checks it.",
	})
}

func TestNoAnswerCallsCleanWhatWasNeverChecked(t *testing.T) {
	r := newFileRecorder(t)
	r.scan("part", "-n default --pod-security baseline", 0)
	r.scan("idle", "--cluster-policies", 3, "nothing was checked")
	r.scan("labels", "--pod-security namespace", 0)
	for _, command := range []string{"findings", "trend", "diff --since 1d", "time-to-fix", "exceptions"} {
		r.ask(command+" --cluster part -n shop", 0, `namespace "shop": the scans were limited to other namespaces`)
		r.ask(command+" --cluster part --policy nosuch", 0, `policy "nosuch": no policy of this name`)
		r.ask(command+" --cluster part", 0, "part was scanned only in default.")
		r.ask(command+" --cluster idle", 0, "nothing was checked")
		historyCase{args: command + " --cluster part -n default", lack: []string{"Partial", "missing", "only in"}}.check(t, "--database-url", r.url)
	}
	r.ask("coverage --cluster idle", 3, "idle partial", "nothing was checked")
	r.ask("coverage --cluster part", 0, "part complete", "only in default")
	r.ask("findings --cluster part -o csv", 0, "only in default")
	r.ask("findings --cluster part --rule privileged", 0, "Complete")
	r.ask("findings --cluster part --rule privileged -n shop", 0, "Partial", `rule "privileged" in namespace "shop"`)
	for _, args := range []string{"part --rule nosuch", "part --rule runAsNonRoot", "labels --rule runAsNonRoot"} {
		r.ask("findings --cluster "+args, 0, "Partial", "no rule of this name")
	}
}

func TestALabelDoesNotSwitchPodSecurityOff(t *testing.T) {
	r := newFileRecorder(t)
	shop := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(shop, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: privileged}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.scan("prod", "--pod-security namespace -f "+shop, 0)
	r.ask("findings -n shop", 0, "pod-security/privileged", "Complete")
	r.ask("findings -n default", 0, "Complete")
}
