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

// recorder runs commands on one database. Its scans are of a privileged pod in shop and a plain one in default.
type recorder struct {
	*testing.T
	url, file string
}

func newRecorder(t *testing.T) recorder {
	r := recorder{t, testdb.URL(t), filepath.Join(t.TempDir(), "pods.yaml")}
	const pods = `{apiVersion: v1, kind: Pod, metadata: {name: cart, namespace: shop}, spec: {containers: [{name: a, image: "a:1", securityContext: {privileged: true}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: "a:1"}]}}`
	if err := os.WriteFile(r.file, []byte(pods), 0o600); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r recorder) ask(args string, code int, has ...string) string {
	r.Helper()
	return historyCase{args: args, code: code, has: has}.check(r.T, "--database-url", r.url)
}

func (r recorder) scan(cluster, args string, narrow bool) {
	r.Helper()
	o := assay(r.T, append(strings.Fields("scan "+args), "-f", r.file, "--fail-on", "never", "--cluster-name", cluster, "--database-url", r.url)...)
	if o.want(r.T, 0); strings.Contains(o.stderr, "--prune") != narrow {
		r.Errorf("scan %s says: %s", args, o.stderr)
	}
}

// wantControls compares Pod Security controls with their status and reasons.
func (r recorder) wantControls(cluster string, want map[string]string) {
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
	r := newRecorder(t)
	for cluster, first := range map[string]string{"everything": "", "baseline": "--pod-security baseline"} {
		r.scan(cluster, first, false)
		r.scan(cluster, "--pod-security restricted", cluster == "everything")
		r.wantControls(cluster, map[string]string{
			"baseline/hostPorts": "passed", "baseline/hostPathVolumes": "passed", "restricted/runAsUser": "passed", "restricted/runAsNonRoot": "failed",
		})
	}
	r.scan("baseline", "--pod-security baseline", true)
	r.wantControls("baseline", map[string]string{
		"baseline/hostPorts": "passed", "baseline/hostPathVolumes": "passed",
		"restricted/runAsUser": "not-covered The last scan left out pod-security/runAsUser: scan all of the audit, or with --prune if it has shrunk for good.",
	})
}

func TestNoAnswerCallsCleanWhatWasNeverChecked(t *testing.T) {
	r := newRecorder(t)
	r.scan("part", "-n default --pod-security baseline", false)
	r.scan("idle", "--cluster-policies", false)
	r.scan("labels", "--pod-security namespace", false)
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

func TestAClusterThatNarrowScansLeftSilentIsToldTheWayOut(t *testing.T) {
	r := newRecorder(t)
	r.scan("c", "", false)
	testdb.Exec(t, r.url, `UPDATE assay.scan SET stale_at = finished_at`)
	r.scan("c", "-n default --pod-security baseline", true)
	r.ask("coverage", 3, "c silent", "--prune")
	r.ask("report --framework pod-security -o csv", 0, "--prune")
	r.scan("c", "-n default --pod-security baseline --prune", false)
	r.ask("coverage", 0, "c complete")
}

func TestANamespaceThatOptedOutIsNotShownAsClean(t *testing.T) {
	r := newRecorder(t)
	shop := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(shop, []byte("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: privileged}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.scan("prod", "--pod-security namespace -f "+shop, false)
	r.ask("findings -n shop", 0, "no rule applied to its objects")
	r.ask("findings -n default", 0, "Complete")
}
