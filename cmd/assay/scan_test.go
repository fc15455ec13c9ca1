//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestExitCodes(t *testing.T) {
	clean, privileged := File(t, Pod("a", "")), File(t, Pod("a", Privileged))
	scan := func(args ...string) output {
		return assay(t, append([]string{"scan", "--pod-security", "baseline"}, args...)...)
	}
	scan("-f", clean).want(t, 0, "Complete")
	earlier := File(t, scan("-f", privileged, "-o", "json").want(t, 1, `"line":1`).stdout)
	scan("-f", privileged, "--fail-on", "never").want(t, 0, "CRITICAL")
	scan("-f", privileged, "--baseline", earlier).want(t, 0)
	scan("-f", File(t, Pod("b", Privileged)), "--baseline", earlier).want(t, 1)
	scan("-f", privileged, "-f", File(t, "kind: [broken"), "--fail-on", "never", "-o", "csv").want(t, 3, "not checked:", "given.yaml:1")
	scan("-f", clean, "-o", "csv", "-p", File(t, Object("kyverno.io/v2", "ClusterCleanupPolicy", "legacy", ""))).want(t, 0, "legacy")
	mistyped := []string{"scan", "-f", clean, "-f", File(t, ConfigMap("c", "port: 80")), "-p", File(t, Validating("p", Rules("", "configmaps"), "object.data.port != 80"))}
	assay(t, mistyped...).want(t, 3, "cannot unmarshal number")
	assay(t, append(mistyped, "--as-written")...).want(t, 1, "cannot unmarshal number")
	t.Setenv("ASSAY_FAIL_ON", "never")
	scan("-f", privileged).want(t, 0)
}

func TestBadInputGivesOneClearMessage(t *testing.T) {
	pod := File(t, Pod("a", ""))
	nowhere := File(t, `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://user:hunter2@127.0.0.1:1"}}]}`)
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	for want, line := range map[string]string{
		"no cluster is configured":      "scan",
		"cannot reach the cluster":      "scan --kubeconfig " + nowhere,
		"reach the cluster at 127.0.0.": "serve --kubeconfig " + nowhere,
		"database":                      "scan -f " + pod + " --cluster-name x --database-url postgres://user:hunter2@127.0.0.1:1/x",
		"unknown flag: --polices":       "scan --polices x",
		"write -f pod.yaml":             "scan pod.yaml",
		"cannot read absent.yaml":       "scan -f absent.yaml",
		"found no Kubernetes objects":   "scan -f " + File(t, "a: b"),
		"not a Pod Security level":      "scan -f " + pod + " --pod-security strict",
		"not a built-in pack":           "scan -f " + pod + " --builtin everything",
		"--fail-on":                     "scan -f " + pod + " --fail-on severe",
		"cannot be recorded":            "scan -f " + pod + " --no-rollup --data-dir x",
		"not a usable schedule":         "serve --schedule often",
		"--retention":                   "serve --retention 1h",
		"found no pod named":            "explain pod/b -f " + pod,
		"--write edits files":           "fix --write",
	} {
		o := assay(t, strings.Fields(line)...).want(t, 2, want)
		if o.stdout != "" || strings.Count(o.stderr, "\n") != 1 || strings.Contains(o.stderr, "hunter2") {
			t.Errorf("assay %s prints %q and %q", line, o.stdout, o.stderr)
		}
	}
}

func TestThePrintedRoleIsEnoughAndSecretsStayUnread(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	plane.MustApply(t, Join(Pod("debug", Privileged), Object("v1", "Secret", "s", "stringData: {k: v}")))
	policies := []string{"--pod-security", "baseline", "--builtin", "all", "--cluster-policies", "-p", File(t, Validating("on-secrets", Rules("", "secrets"), "false"))}
	limited := append([]string{"--kubeconfig", userKubeconfig(t, plane, "auditor")}, policies...)
	assay(t, append([]string{"scan"}, limited...)...).want(t, 3, "pods", "forbidden")
	role := assay(t, append([]string{"rbac", "--kubeconfig", plane.Kubeconfig}, policies...)...).want(t, 0).stdout
	plane.MustApply(t, Join(role, Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "assay", "roleRef: {kind: ClusterRole, name: assay}, subjects: [{kind: User, name: auditor}]")))
	Eventually(t, func() error {
		result := scanJSON(t, limited...)
		if result.Status != finding.Complete || !slices.Equal(result.Excluded, []string{"secrets"}) || !slices.Contains(Lines(result), "pod-security Pod default/debug") {
			return fmt.Errorf("gaps %v, excluded %v", result.Gaps, result.Excluded)
		}
		return nil
	})
	if strings.Contains(role, "secrets") || strings.Contains(role, "leases") {
		t.Errorf("the role is wider than needed:\n%s", role)
	}
	Want(t, scanJSON(t, "--kubeconfig", plane.Kubeconfig, "-p", policies[len(policies)-1], "--include-resource", "secrets"), "on-secrets Secret default/s")
	if got := scanJSON(t, "--kubeconfig", plane.Kubeconfig, "-p", policies[len(policies)-1], "--exclude-resource", "configmaps").Excluded; !slices.Equal(got, []string{"secrets"}) {
		t.Errorf("excluding one resource leaves %v excluded", got)
	}
}

func TestEveryLanguageIsAuditedFromTheCluster(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	crds, _ := filepath.Glob("../../deploy/helm/assay/crds/*.yaml")
	for _, file := range crds {
		text, _ := os.ReadFile(file)
		plane.MustApply(t, string(text))
	}
	kyverno := func(kind, name, expression string) string {
		return Object("policies.kyverno.io/v1", kind, name, "spec: {"+Rules("", "configmaps")+", "+Validations(expression)+"}")
	}
	exception := func(name string) string {
		return Object("policies.kyverno.io/v1", "PolicyException", name, "spec: {policyRefs: [{kind: ValidatingPolicy, name: kyverno}]}")
	}
	plane.MustApply(t, Join(
		CRD("templates.gatekeeper.sh", "v1", "ConstraintTemplate", "constrainttemplates", "Cluster"), CRD("constraints.gatekeeper.sh", "v1beta1", "Twins", "twins", "Cluster"),
		CRD("config.gatekeeper.sh", "v1alpha1", "Config", "configs", "Namespaced"), CRD("kyverno.io", "v2", "ClusterCleanupPolicy", "clustercleanuppolicies", "Cluster"),
		CRD("policies.kyverno.io", "v1", "ValidatingPolicy", "validatingpolicies", "Cluster"), CRD("policies.kyverno.io", "v1", "PolicyException", "policyexceptions", "Namespaced"),
		CRD("policies.kyverno.io", "v1", "NamespacedValidatingPolicy", "namespacedvalidatingpolicies", "Namespaced"),
		Namespace("shop", ""), Namespace("trusted", ""), ConfigMap("shop/a", "k: v"), ConfigMap("trusted/twin", "k: v"),
		Rego("twins", `violation[{"msg": "twin"}] { data.inventory.namespace[ns].v1.ConfigMap[_].data == input.review.object.data; ns != input.review.namespace }`, "match: {kinds: [{kinds: [ConfigMap]}]}"),
		Object("config.gatekeeper.sh/v1alpha1", "Config", "shop/config", "spec: {match: [{excludedNamespaces: [shop], processes: ['*']}]}"),
		kyverno("ValidatingPolicy", "kyverno", "resource.Get('v1', 'configmaps', 'trusted', 'twin') == null"), exception("shop/own"), exception("trusted/granted"),
		kyverno("NamespacedValidatingPolicy", "shop/broken", "1 +"), Object("kyverno.io/v2", "ClusterCleanupPolicy", "legacy", ""),
		Native("AuditPolicy", "native", "match: {kinds: [{kinds: [ConfigMap]}]}, rules: [{name: r, expression: 'false'}]"),
		Native("AuditException", "accepted", "policies: [native], reason: r, permanent: true"),
		Validating("unbound", Rules("", "configmaps"), "false"), Validating("bound", Rules("", "configmaps"), "false"), strings.Replace(Binding("bound", "bound", ""), "Deny", "Audit", 1),
	))
	args := []string{"--kubeconfig", plane.Kubeconfig, "--cluster-policies", "-n", "shop"}
	var result *finding.Result
	Eventually(t, func() error { // Discovery follows new CRDs a moment later.
		result = scanJSON(t, args...)
		if len(result.Policies) != 7 || result.IgnoredExceptions != 2 {
			return fmt.Errorf("policies %+v, %d ignored", result.Policies, result.IgnoredExceptions)
		}
		return nil
	})
	Want(t, result, "twins ConfigMap shop/a", "kyverno ConfigMap shop/a", "native ConfigMap shop/a~", "bound ConfigMap shop/a")
	for name, want := range map[string]finding.State{"unbound": finding.NotAuditable, "legacy": finding.Unsupported, "shop/broken": finding.Invalid} {
		if got := Policy(t, result, name).State; got != want {
			t.Errorf("%s is %s", name, got)
		}
	}
	Want(t, scanJSON(t, append(args, "--exception-namespace", "trusted")...), "twins ConfigMap shop/a", "kyverno ConfigMap shop/a~", "native ConfigMap shop/a~", "bound ConfigMap shop/a")
	plane.MustApply(t, Rego("twins", "not rego", ""))
	assay(t, append([]string{"scan"}, args...)...).want(t, 3, "Twins twins", "does not parse", "kyverno")
}

func TestPrintedPatchesCloseFindingsAsFixed(t *testing.T) {
	t.Parallel()
	plane, db := shared.Get(t), newDatabase(t)
	kubectl, err := controlplane.FindProgram("kubectl")
	if err != nil {
		t.Fatal(err)
	}
	plane.MustApply(t, Join(Namespace("fix", ""), Workload("Deployment", "fix/cart", Privileged), Workload("DaemonSet", "fix/agent", "securityContext: {runAsUser: 0}"),
		Object("batch/v1", "CronJob", "fix/nightly", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}")))
	target := []string{"--kubeconfig", plane.Kubeconfig, "-n", "fix"}
	args := append([]string{"--pod-security", "restricted", "-p", "../../examples/policies/mutating.yaml"}, target...)
	assay(t, append([]string{"readiness"}, target...)...).want(t, 0, "fix - privileged", "Deployment cart privileged")
	assay(t, append([]string{"scan", "--database-url", db.url}, args...)...).want(t, 1)
	script := exec.Command("sh", "-e", "-c", assay(t, append([]string{"fix", "-o", "kubectl"}, args...)...).want(t, 0, "will not start", "0 are left").stdout)
	script.Env = append(os.Environ(), "KUBECONFIG="+plane.Kubeconfig, "HOME="+t.TempDir(), "PATH="+filepath.Dir(kubectl)+":"+os.Getenv("PATH"))
	if said, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(said))
	}
	assay(t, append([]string{"scan", "--database-url", db.url}, args...)...).want(t, 0)
	db.await(`SELECT close_reason || ' ' || count(*) FROM assay_v1.findings GROUP BY close_reason`, "fixed 15")
	assay(t, append([]string{"readiness"}, target...)...).want(t, 0, "kubectl label --overwrite namespace fix pod-security.kubernetes.io/enforce=restricted")
	assay(t, "readiness", "-n", "fix", "--kubeconfig", userKubeconfig(t, plane, "nobody")).want(t, 3, "fix unknown unknown")
}

const commented = `# The cart.
apiVersion: v1
kind: Pod
metadata: {name: cart}

spec:
  containers:
  - name: app   # the only one
    image: "cart:1"
    env: [{name: PASSWORD, value: hunter2}]
    securityContext:
      privileged: true # for now
`

func TestFixEditsFilesInPlaceOrLeavesThemAlone(t *testing.T) {
	dir := t.TempDir()
	anchored := strings.NewReplacer("name: cart", "name: shared", "securityContext:", "securityContext: &context").Replace(commented) + "  - {name: b, image: b, securityContext: *context}\n"
	files := map[string]string{"windows.yaml": "\uFEFF" + strings.ReplaceAll(commented+"---\n"+ConfigMap("c", "")+"\n", "\n", "\r\n"), "anchored.yaml": anchored}
	for name, text := range files {
		Write(t, filepath.Join(dir, name), text)
	}
	fix := func(args ...string) output {
		return assay(t, append([]string{"fix", "-f", dir, "--pod-security", "baseline"}, args...)...)
	}
	if diff := fix().want(t, 0, "+ privileged: false # for now").stdout; strings.Contains(diff, "hunter2") {
		t.Errorf("the diff shows a credential:\n%s", diff)
	}
	fix("--write").want(t, 3, "anchored.yaml: it was left as it was", "cleared 1 finding on 1 object")
	fix("--write").want(t, 3, "cleared 0 findings")
	files["windows.yaml"] = strings.Replace(files["windows.yaml"], "privileged: true", "privileged: false", 1)
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s is now:\n%s", name, got)
		}
	}
}

func TestKustomizeAppliesTheComponent(t *testing.T) {
	dir := t.TempDir()
	kubectl, err := controlplane.FindProgram("kubectl")
	if err := errors.Join(err, os.Mkdir(dir+"/fixes", 0o700)); err != nil {
		t.Fatal(err)
	}
	Write(t, dir+"/pod.yaml", commented)
	Write(t, dir+"/kustomization.yaml", "resources: [pod.yaml]\ncomponents: [fixes]")
	Write(t, dir+"/fixes/kustomization.yaml", assay(t, "fix", "-f", dir, "--pod-security", "restricted", "-o", "kustomize").want(t, 0).stdout)
	built, err := exec.Command(kubectl, "kustomize", dir).CombinedOutput()
	if err != nil {
		t.Fatal(err, string(built))
	}
	assay(t, "scan", "-f", File(t, string(built)), "--pod-security", "restricted").want(t, 0)
}

func TestToolsForAuthors(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	assay(t, "policy", "lint", "../../examples/policies", "../../examples/exceptions").want(t, 0, "No faults")
	assay(t, "policy", "test", "../../examples/policies").want(t, 0, "8 of 8")
	assay(t, "policy", "list").want(t, 0, "pod-security PodSecurity built-in evaluated")
	assay(t, "explain", "deploy/cart", "-f", "../../examples/workloads").want(t, 0, "FAIL", "privileged (critical)", "PASS", "NOT MATCHED")

	native := func(name, kind, expression string) string {
		return Native("AuditPolicy", name, "match: {kinds: [{apiGroups: [''], kinds: ["+kind+"]}]}, rules: [{name: r, expression: \""+expression+"\"}]")
	}
	assay(t, "policy", "lint", File(t, native("a", "Pod", "1 +"), native("b", "Pod", "has(object.spec.hostPid)"), native("c", "Job", "true"))).
		want(t, 1, "given.yaml:1: AuditPolicy a", "given.yaml:3: AuditPolicy b: it reads object.spec.hostPid", `given.yaml:5: AuditPolicy c: it matches the kind "Job"`)

	test := File(t, Native("AuditTest", "t", "policies: ["+File(t, native("p", "Service", "true"))+"], objects: ["+Pod("a", "")+"], expect: [{policy: p, kind: Pod, name: a, result: pass}]"))
	assay(t, "policy", "test", test).want(t, 1, "want pass, got not-matched", "0 of 1")
}
