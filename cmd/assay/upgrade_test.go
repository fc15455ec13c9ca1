//go:build unix

package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/manual"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
)

// The database and the baseline in testdata/version1 are what version 0.1 made of the objects and
// policies there, as the cluster prod. It also recorded a scan without policies, as the cluster idle.
// They must never be made again: they stand for users' data.
func TestWhatTheFirstReleaseRecordedCarriesOver(t *testing.T) {
	t.Parallel()
	url := testdb.URL(t)
	testdb.Exec(t, url, readFile(t, "testdata/version1/database.sql"))
	db := &recorded{t, url, testdb.Connect(t, url)}
	const spans = `SELECT concat_ws(' ', policy, fingerprint, opened_at, closed_at, excepted) FROM assay_v1.findings ORDER BY 1`
	const patches = `SELECT policy FROM assay.state WHERE detail ? 'patch' ORDER BY 1`
	before := db.query(spans)
	db.await(patches, "paused", "pod-security")

	assay(t, "migrate", "--database-url", url).want(t, 0)
	db.await(patches, "pod-security")
	db.await(`SELECT cluster || ' ' || status FROM assay_v1.clusters ORDER BY 1`, "idle partial", "prod complete")
	assay(t, "findings", "--database-url", url, "--cluster", "prod", "--rule", "path").want(t, 0, "1 finding:")
	for _, question := range [][]string{{"images"}, {"access"}, {"scan", "--stored", "prod"}} {
		assay(t, append(question, "--database-url", url)...).want(t, 2, "no objects on record", "Version 0.1")
	}

	scan := []string{"scan", "-f", "testdata/version1/objects.yaml", "--builtin", "clusterclass", "--pod-security", "baseline", "--cluster-name", "prod"}
	assay(t, append(slices.Clone(scan), "--database-url", url)...).want(t, 2, "--prune")
	scan = append(scan, "-p", "testdata/version1/policies.yaml")
	recorded := assay(t, append(slices.Clone(scan), "--database-url", url, "-o", "json")...)
	recorded.want(t, 1, append(db.query(`SELECT fingerprint FROM assay_v1.open_findings`), "a name that stops working when its comments change")...)
	if after := db.query(spans); len(before) != 6 || !slices.Equal(before, after) {
		t.Errorf("the findings were\n%q\nand after the same scan are\n%q", before, after)
	}
	assay(t, append(scan, "--fail-on", "info", "--baseline", "testdata/version1/baseline.json")...).want(t, 0)
}

// createWithOwners creates the objects of a file in turn, and fills in the UIDs of their owners.
func createWithOwners(t *testing.T, plane *controlplane.ControlPlane, path string) {
	t.Helper()
	shell := manual.NewShell(t, "kubectl")
	shell.Set("KUBECONFIG", plane.Kubeconfig)
	owner := regexp.MustCompile(`kind: (\w+), name: ([\w-]+), uid: (uid-of-[\w-]+)`)
	for object := range strings.SplitSeq(readFile(t, path), "\n---\n") {
		if match := owner.FindStringSubmatch(object); match != nil {
			uid := shell.Run("kubectl -n shop get " + match[1] + " " + match[2] + " -o jsonpath={.metadata.uid}")
			object = strings.Replace(object, match[3], uid, 1)
		}
		plane.MustApply(t, "---\n"+object)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// testdata/version1/live has a cluster, and the rows that version 0.1 recorded of it with these flags. Some findings were
// fixed, deleted or reopened by then. Several of the checks have changed since, and no longer report what they did.
func TestFirstScanAfterAnUpgradeCallsNothingFixed(t *testing.T) {
	t.Parallel()
	const live = "testdata/version1/live/"
	url := testdb.URL(t)
	testdb.Exec(t, url, readFile(t, "../../migrations/0001_history.sql")+"INSERT INTO assay.migration (version) VALUES (1);"+readFile(t, live+"data.sql"))
	db := &recorded{t, url, testdb.Connect(t, url)}
	const history = `
		SELECT concat_ws(' ', fingerprint, cluster, policy, rule, severity, kind, namespace, name, team, message, exception_name,
			opened_at, closed_at, close_reason, reopened, due_at) FROM assay_v1.findings
		UNION ALL SELECT concat_ws(' ', id, started_at, status) FROM assay_v1.scans ORDER BY 1`
	before := db.query(history)
	testdb.Exec(t, url, `CREATE TABLE earlier AS SELECT * FROM assay_v1.open_findings; CREATE VIEW users_own AS SELECT * FROM assay_v1.findings`)

	assay(t, "migrate", "--database-url", url).want(t, 0)
	if diff := cmp.Diff(before, db.query(history)); len(before) != 77 || diff != "" {
		t.Errorf("the migration changed %d rows of history:\n%s", len(before), diff)
	}
	db.await(`SELECT count(*)::text FROM users_own`, "74")
	// Version 0.1 begins each scan with this call.
	if _, err := db.conn.Exec(t.Context(), `SELECT * FROM assay.register('uid', 'prod', false)`); err == nil || !strings.Contains(err.Error(), "upgrade assay") {
		t.Errorf("a scanner of version 0.1 is told %v", err)
	}

	plane := controlplane.New(t)
	createWithOwners(t, plane, live+"cluster.yaml")
	scan := []string{
		"scan", "--pod-security", "namespace", "--builtin", "all", "--cluster-policies", "-p", live + "policies.yaml", "--fail-on", "never",
		"--cluster-uid", "11111111-2222-3333-4444-555555555555", "--cluster-name", "prod", "--kubeconfig", plane.Kubeconfig,
		"--database-url", url, "--retention", "36500d",
	}
	assay(t, scan...).want(t, 0)
	const since = ` FROM earlier JOIN assay_v1.findings now USING (fingerprint, opened_at) `
	db.await(`SELECT DISTINCT now.close_reason`+since+`WHERE now.closed_at IS NOT NULL`, "out_of_scope")
	db.await(`SELECT now.policy`+since+`WHERE now.excepted AND now.closed_at IS NULL ORDER BY 1`, "pod-security", "runtime-socket", "unpinned-image")
	// Of these policies, only the findings of pods that now share a name have moved, and those keep their ages.
	const unchanged = `now.policy IN ('pod-security', 'owned', 'fixed-tags', 'read-only-root')`
	db.await(`SELECT DISTINCT now.name`+since+`WHERE now.closed_at IS NOT NULL AND `+unchanged+` ORDER BY 1`, "balancer-node-1", "runner-b7k2x")
	db.await(`SELECT DISTINCT now.name FROM assay_v1.open_findings now WHERE first_opened_at = (SELECT min(opened_at) FROM earlier)
		AND opened_at > first_opened_at AND `+unchanged+` ORDER BY 1`, "balancer-", "runner-")

	plane.MustApply(t, Object("v1", "Service", "shop/search", "spec: {type: ClusterIP, selector: {app: search}, ports: [{port: 80}]}"))
	assay(t, scan...).want(t, 0)
	db.await(`SELECT now.policy || ' ' || now.name`+since+`WHERE now.close_reason = 'fixed'`, "node-port search")
}
