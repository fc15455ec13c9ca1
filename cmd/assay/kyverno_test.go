//go:build unix

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	recipes "github.com/kubeassay/assay/internal/testing/manual"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

// chartsAccess binds a user to a role with the chart's list of what the scanner may read.
func chartsAccess(t *testing.T, user string) string {
	t.Helper()
	var rules []rbacv1.PolicyRule
	text, err := os.ReadFile("../../deploy/helm/assay/files/readable.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &rules)
	}
	if err != nil {
		t.Fatal(err)
	}
	var written []string
	for _, rule := range rules {
		written = append(written, fmt.Sprintf("{apiGroups: ['%s'], resources: ['%s'], verbs: [get, list, watch]}",
			strings.Join(rule.APIGroups, "', '"), strings.Join(rule.Resources, "', '")))
	}
	const api = "rbac.authorization.k8s.io/v1"
	return Join(Object(api, "ClusterRole", "chart", "rules: ["+strings.Join(written, ", ")+"]"),
		Object(api, "ClusterRoleBinding", "chart", "roleRef: {kind: ClusterRole, name: chart}, subjects: [{kind: User, name: "+user+"}]"))
}

func TestInstalledClusterPoliciesAreAuditedWithTheChartsRights(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	exception := func(name, workload string) string {
		return Object("kyverno.io/v2", "PolicyException", name,
			"spec: {exceptions: [{policyName: images, ruleNames: ['*']}], match: {any: [{resources: {names: ["+workload+"]}}]}}")
	}
	const allowed = "context: [{name: allowed, configMap: {name: images, namespace: trusted}}], exclude: {resources: {namespaceSelector: {matchLabels: {env: dev}}}}, "
	const secret = "context: [{name: x, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/s, default: {}}}], "
	always := KyvernoRule("r", "Deployment", "validate: {deny: {}}")
	malformed := KyvernoRule("typo", "Deployment", Deny("request.[", "Equals", "a"))
	plane.MustApply(t, Join(
		CRD("kyverno.io", "v1", "ClusterPolicy", "clusterpolicies", "Cluster"), CRD("kyverno.io", "v1", "Policy", "policies", "Namespaced"),
		CRD("kyverno.io", "v2", "PolicyException", "policyexceptions", "Namespaced"), chartsAccess(t, "scanner"),
		Namespace("shop", ""), Namespace("lab", "env: dev"), Namespace("trusted", ""), ConfigMap("trusted/images", "pattern: 'app:*'"),
		deploymentOf("shop/good", "app:2", ""), deploymentOf("shop/bad", "other:1", ""), deploymentOf("shop/granted", "other:1", ""), deploymentOf("lab/free", "other:1", ""),
		ClusterPolicy("images", "", KyvernoRule("allowed", "Pod", allowed+"validate: {pattern: {spec: {containers: [{image: '{{ allowed.data.pattern }}'}]}}}")),
		ClusterPolicy("foreground", "background: false", always), ClusterPolicy("lab/own", "", always), ClusterPolicy("lab/broken", "", malformed),
		ClusterPolicy("shop/nosy", "", KyvernoRule("r", "Deployment", "preconditions: [{key: '{{ request.name }}', operator: Equals, value: good}], "+secret+Deny("x.data || ''", "Equals", "a"))),
		exception("trusted/granted", "granted"), exception("shop/own", "bad"),
	))
	args := []string{"--kubeconfig", userKubeconfig(t, plane, "scanner"), "--cluster-policies", "--exception-namespace", "trusted"}
	var result *finding.Result
	Eventually(t, func() error { // Discovery follows new CRDs a moment later, and so do rights.
		result = scanJSON(t, args...)
		if len(result.Policies) != 5 || result.IgnoredExceptions != 1 || len(result.Gaps) > 0 {
			return fmt.Errorf("policies %+v, gaps %v", result.Policies, result.Gaps)
		}
		return nil
	})
	Want(t, result, "images Deployment shop/bad", "images Deployment shop/granted~", "lab/own Deployment lab/free", "shop/nosy Deployment shop/good!")
	for name, want := range map[string]finding.State{"foreground": finding.NotAuditable, "lab/broken": finding.Invalid} {
		if got := Policy(t, result, name).State; got != want {
			t.Errorf("%s is %s", name, got)
		}
	}

	plane.MustApply(t, Join(ClusterPolicy("broken", "", malformed), ClusterPolicy("unread", "", KyvernoRule("r", "Deployment", secret+Deny("x.data || ''", "Equals", "a")))))
	result = scanJSON(t, args...)
	for subject, reason := range map[string]string{"ClusterPolicy broken": `rule "typo"`, "secrets": ""} {
		if !slices.ContainsFunc(result.Gaps, func(gap finding.Gap) bool {
			return strings.HasPrefix(gap.Subject, subject) && strings.Contains(gap.Reason, reason)
		}) {
			t.Errorf("%s is not among the gaps %v", subject, result.Gaps)
		}
	}
}

func TestTheManualsMigrationFindsWhereARewrittenPolicyDiffers(t *testing.T) {
	t.Parallel()
	old, draft := recipes.Block(t, "kyverno.md", "kind: ClusterPolicy"), recipes.Block(t, "kyverno.md", "kind: ValidatingPolicy")
	shown := recipes.Block(t, "kyverno.md", "draft: pass")
	mended := regexp.MustCompile("With `(.*?)` as its list").FindStringSubmatch(manualPage(t, "kyverno.md"))
	if mended == nil {
		t.Fatal("the page no longer says how to mend the draft")
	}
	r := newRepository(t, "--pod-security", "baseline")
	r.scan(deploymentOf("shop/web", "web:latest", ""), deploymentOf("shop/search", "search:3", "env: [{name: MODE, value: fast}]"),
		strings.Replace(deploymentOf("shop/cart, labels: {team: checkout}", "cart:2", ""), "containers:", "initContainers: [{name: migrate, image: 'migrate:latest'}], containers:", 1))
	compare := func(draft string) output { return r.ask("preview -p " + File(t, draft) + " --against " + File(t, old)) }

	wantLines(t, r.ask("preview -o json -p "+File(t, old)).listed(t, "findings", "resource.name"), "cart", "web")
	if got := compare(draft).stdout; !strings.Contains(got, shown) {
		t.Errorf("the page shows\n%s\nand the command prints\n%s", shown, got)
	}
	same := compare(strings.Replace(draft, "object.spec.containers", mended[1], 1)).want(t, 0)
	if strings.Contains(same.stdout, "cart") {
		t.Errorf("the mended policy still differs:\n%s", same.stdout)
	}
}
