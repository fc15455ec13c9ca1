//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
)

const everythingStored = `
	SELECT concat_ws(' ', (SELECT count(*) FROM assay_v1.scans), (SELECT count(*) FROM assay_v1.finding_states),
		(SELECT string_agg(cluster, ',') FROM assay_v1.clusters), (SELECT count(*) FROM assay_v1.policies))`

func TestAScanThatLeavesOutAPartOfTheAuditNeedsConsent(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	objects := File(t, Pod("a/one", Privileged), Pod("b/other", Privileged), ConfigMap("a/map", ""))
	house, draft := File(t, Validating("house", Rules("", "configmaps"), "false")), File(t, Validating("draft", Rules("", "configmaps"), "false"))
	scan := func(args string) output {
		return assay(t, append(strings.Fields("scan --fail-on never --cluster-name repo "+args), "-f", objects, "--database-url", db.url)...)
	}
	scan("--pod-security baseline -p "+house).want(t, 0)
	before := db.query(everythingStored)
	for args, missing := range map[string]string{
		"-p " + house:                                              "Pod Security baseline",
		"--pod-security baseline":                                  "the policy files",
		"--pod-security baseline -p " + draft:                      "the policy files",
		"--pod-security baseline -n a -p " + house:                 "all namespaces but a",
		"--pod-security baseline --skip-policy house -p " + house:  "the skipped policy house",
		"--pod-security baseline:v1.25 --retention 1d -p " + house: "checks after v1.25",
	} {
		if o := scan(args).want(t, 2, missing, "--no-record", "--prune"); o.stdout != "" {
			t.Errorf("a refused scan printed %s", o.stdout)
		}
		scan(args+" --no-record").want(t, 0, "Checked")
	}
	if after := db.query(everythingStored); !slices.Equal(after, before) {
		t.Errorf("refused scans changed the record from %v to %v", before, after)
	}

	scan("--pod-security baseline -p "+house+" -p "+draft).want(t, 0, "1 opened, 0 closed")
	scan("--pod-security baseline -p "+draft).want(t, 0, "0 opened, 1 closed")
	scan("--pod-security baseline -n a --prune").want(t, 0)
	db.await(`SELECT concat_ws(' ', policy, name, close_reason) FROM assay_v1.findings ORDER BY 1`,
		"draft map policy_removed", "house map policy_removed", "pod-security one", "pod-security other out_of_scope")

	scan("--pod-security baseline -p "+house).want(t, 0, "2 opened")
	db.await(`
		SELECT name || ' ' || (due_at - (SELECT min(opened_at) FROM assay_v1.findings)) FROM assay_v1.open_findings WHERE reopened ORDER BY 1`,
		"map 90 days", "other 7 days")
}

func TestAServerOwnsItsClustersAudit(t *testing.T) {
	t.Parallel()
	plane, db := shared.Get(t), newDatabase(t)
	plane.MustApply(t, Join(Namespace("own-a", ""), Namespace("own-b", ""), Pod("own-a/a", Privileged), Pod("own-b/b", Privileged)))
	in := func(namespaces string, more ...string) []string {
		return append([]string{"--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "--pod-security", "baseline", "-n", namespaces}, more...)
	}
	scan := func(args []string) output { return assay(t, append([]string{"scan"}, args...)...) }
	first := serve(t, in("own-a", "--prune")...)
	db.spans("a open")
	scan(in("own-a")).want(t, 1, "0 opened, 0 closed")
	scan(in("own-a,own-b")).want(t, 2, "a running server", "own-b", "--no-record")
	scan(in("own-b", "--prune")).want(t, 2, "a running server")
	assay(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--no-pages"}, in("own-b")...)...).want(t, 2, "the namespace own-a", "--prune")
	db.await(`SELECT count(*)::text FROM assay_v1.scans WHERE status = 'failed'`, "0")

	second := serve(t, in("own-b", "--prune", "--schedule", "@every 3s")...)
	db.scans("failed")
	db.scans("complete")
	db.spans("a out_of_scope", "b open")
	if status, _ := first.get("/healthz"); status != 200 || !strings.Contains(first.logged(), "leaves out") {
		t.Errorf("the refused server answers %d, and logged:\n%s", status, first.logged())
	}
	first.stop()
	second.stop()
	scan(in("own-a,own-b")).want(t, 1, "1 opened")
}

func TestAClusterKeepsOneIdentity(t *testing.T) {
	t.Parallel()
	plane, other := controlplane.New(t), shared.Get(t)
	plane.MustApply(t, Join(Namespace("shop", ""), Pod("shop/a", Privileged), reader("shop", "tenant", "'', apps, batch")))
	other.MustApply(t, Namespace("identity", ""))
	tenant, files := userKubeconfig(t, plane, "tenant"), File(t, Pod("shop/a", Privileged))
	Eventually(t, func() error {
		if o := assay(t, "scan", "--kubeconfig", tenant, "-n", "shop", "--pod-security", "baseline"); o.code != 1 {
			return fmt.Errorf("the tenant has no rights yet: %s", o.stdout)
		}
		return nil
	})
	sources := map[string][]string{
		"admin": {"--kubeconfig", plane.Kubeconfig, "-n", "shop"}, "tenant": {"--kubeconfig", tenant, "-n", "shop"},
		"other": {"--kubeconfig", other.Kubeconfig, "-n", "identity"}, "files": {"-f", files},
	}
	for order, clusters := range map[string]int{
		"admin tenant admin": 1, "tenant admin tenant": 1, "admin other": 2, "tenant admin other": 2,
		"admin files tenant files": 2, "files tenant admin files": 2, "tenant files admin": 2, "files admin tenant": 2,
	} {
		db := newDatabase(t)
		for source := range strings.FieldsSeq(order) {
			assay(t, slices.Concat([]string{"scan", "--fail-on", "never", "--pod-security", "baseline", "--cluster-name", "prod", "--database-url", db.url}, sources[source])...).want(t, 0)
		}
		got := db.query(`SELECT (SELECT count(*) FROM assay_v1.clusters) || ' ' || count(*) FROM assay_v1.findings WHERE closed_at IS NOT NULL`)
		if got[0] != fmt.Sprint(clusters, " 0") {
			t.Errorf("%s: %s clusters and closed findings, want %d and 0", order, got[0], clusters)
		}
	}

	twins := []string{"scan", "--fail-on", "never", "--pod-security", "baseline", "--cluster-name", "prod", "--database-url", testdb.URL(t)}
	assay(t, slices.Concat(twins, sources["other"])...).want(t, 0)
	assay(t, slices.Concat(twins, sources["admin"])...).want(t, 0)
	assay(t, slices.Concat(twins, sources["tenant"])...).want(t, 2, "were both given the name prod")

	url := testdb.URL(t)
	assay(t, "scan", "--kubeconfig", plane.Kubeconfig, "--pod-security", "baseline", "--cluster-uid", "u", "--database-url", url).want(t, 1)
	assay(t, "scan", "-f", files, "--pod-security", "baseline", "--cluster-uid", "u", "--database-url", url).want(t, 2, "never share")
}

func TestAMisspeltPolicyIsRefused(t *testing.T) {
	pod := File(t, Pod("a", ""))
	valid := Validating("p", Rules("", "pods"), "true")
	for want, policy := range map[string]string{
		"is it ValidatingAdmissionPolicy.":  strings.Replace(valid, "ValidatingAdmissionPolicy", "ValidatingAdmisionPolicy", 1),
		"no kind ValidatingAdmissionPolicy": strings.Replace(valid, "admissionregistration.k8s.io/v1", "v1", 1),
		"is it ClusterPolicy.kyverno.io":    Object("kyverno.io/v1", "clusterpolicy", "p", ""),
		"is it ConstraintTemplate.":         Object("template.gatekeeper.sh/v1", "ConstraintTemplate", "p", ""),
		"object.spec.hostNetwrok":           Validating("p", Rules("", "pods"), "!object.spec.?hostNetwrok.orValue(false)"),
		"placeholder":                       Native("AuditException", "e", "policies: [p], reason: 'TODO: why', permanent: true"),
	} {
		assay(t, "scan", "-f", pod, "--pod-security", "baseline", "-p", File(t, policy)).want(t, 2, "given.yaml:1", want)
	}
	assay(t, "scan", "-f", pod, "-p", File(t, valid, Object("nvidia.com/v1", "ClusterPolicy", "gpu", ""))).want(t, 0, "does not know the kind", "1 policy not run")
}
