package native_test

import (
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func policy(match, rule string) string {
	return Native("AuditPolicy", "p", "match: {"+match+"}, rules: [{name: r, "+rule+"}]")
}

func TestEachCriterionMatchesOrNamesItself(t *testing.T) {
	objects := []string{Namespace("shop-eu", "env: prod"), Object("apps/v1", "Deployment", "shop-eu/web-1, labels: {tier: a}, annotations: {note: 'any text!'}", "spec: {replicas: 3}")}
	for _, test := range []struct{ holds, misses, reason string }{
		{"operations: [CREATE]", "", ""},
		{"scope: Namespaced", "scope: Cluster", "request.namespace"},
		{"kinds: [{apiGroups: ['app.*'], kinds: [Deployment]}]", "kinds: [{kinds: [Pod]}]", "request.kind.kind"},
		{"kinds: [{apiGroups: ['*']}]", "kinds: [{apiGroups: [app], kinds: [Deployment]}, {apiGroups: [apps], kinds: [DaemonSet]}]", "request.kind.group"},
		{"name: {regex: 'web-.*'}", "name: {regex: 'web|1'}", "metadata.name"},
		{"namespaceSelector: {matchLabels: {env: prod}}", "namespaceSelector: {matchLabels: {env: dev}}", "namespace selector"},
		{"includedNamespaces: {values: [x], regex: ['shop-.*']}", "includedNamespaces: {values: [shop]}", "included namespace value"},
		{"excludedNamespaces: {regex: [shop]}", "includedNamespaces: {values: [shop-eu]}, excludedNamespaces: {values: [], regex: ['.*-eu']}", "excluded namespace regex"},
		{"annotationSelector: {matchLabels: {note: 'any text!'}}", "annotationSelector: {matchExpressions: [{key: note, operator: DoesNotExist}]}", "annotation selector"},
		{"labelSelector: {matchExpressions: [{key: absent, operator: NotIn, values: [a]}]}", "labelSelector: {matchLabels: {tier: b}}", "metadata.labels"},
		{"matchConditions: {object: [{path: 'spec.replicas > `2`', condition: MustExist}]}", "matchConditions: {object: [{path: spec.replicas, condition: MustNotExist}]}", "match conditions"},
	} {
		for match, reason := range map[string]string{test.holds: "", test.misses: test.reason} {
			policies := Loader(t, loader.Options{Paths: []string{File(t, policy(match, "expression: 'false'"))}})
			explained, _, err := scanner.New(Source(objects...), policies, scanner.Options{}).Explain(t.Context(), "deploy", "web-1")
			if err != nil {
				t.Fatal(err)
			}
			if got := explained[0].Policies[0]; got.Matched != (reason == "") || !strings.HasPrefix(got.Reason, reason) {
				t.Errorf("%s: matched %v, reason %q, want %q", match, got.Matched, got.Reason, reason)
			}
		}
	}
}

func TestCriteriaOfARequest(t *testing.T) {
	deletion := "{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {operation: DELETE, userInfo: {username: ci-bot}, oldObject: " + ConfigMap("gone", "k: v") + "}}"
	for _, match := range []string{"operations: [DELETE]", "userInfo: {usernameRegex: 'ci-.*'}", "matchConditions: {oldObject: [{path: data.k, condition: MustExist}]}"} {
		text := policy(match, "expression: 'object != null'")
		Want(t, Scan(t, text, deletion, ConfigMap("stored", "k: v")), "p ConfigMap default/gone")
		if got := Policy(t, Scan(t, text, ConfigMap("stored", "")), "p"); got.State != finding.NotAuditable {
			t.Errorf("%s is %s at rest", match, got.State)
		}
	}
}

func TestLookups(t *testing.T) {
	objects := []string{
		Workload("Deployment", "a/web", ""), Pod("a/one, labels: {app: a, tier: x}", ""), Pod("a/two, labels: {app: b, tier: x}", ""), Pod("b/far, labels: {app: a}", ""),
		Object("v1", "Service", "a/web", "spec: {selector: {app: a}}"), Object("v1", "Service", "a/narrow", "spec: {selector: {app: a, tier: z}}"), Object("v1", "Service", "a/none", ""),
		Object("networking.k8s.io/v1", "NetworkPolicy", "a/all", "spec: {podSelector: {}}"),
		Object("networking.k8s.io/v1", "NetworkPolicy", "a/others", "spec: {podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [a]}]}}"),
		Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "both", "subjects: [{kind: User, name: ann}, {kind: User, name: ann}, {kind: User, name: bo}]"),
	}
	for call, want := range map[string]string{
		"[lookup.get('pods', 'a', 'one')]":                                                            "one",
		"[lookup.get('pods', 'a', 'far')].filter(o, o != null)":                                       "",
		"lookup.list('pods', '')":                                                                     "one two far",
		"lookup.list('mice.example.com', '')":                                                         "",
		"lookup.labelled('pods', object.metadata.namespace, object.spec.selector)":                    "one",
		"lookup.labelled('pods', '', {'tier': 'x'})":                                                  "one two",
		"lookup.selecting('services', 'a', 'spec.selector', podLabels)":                               "web",
		"lookup.selecting('networkpolicies.networking.k8s.io', 'a', 'spec.podSelector', podLabels)":   "all",
		"lookup.where('clusterrolebindings.rbac.authorization.k8s.io', '', 'subjects[].name', 'ann')": "both",
	} {
		result := Scan(t, policy("kinds: [{kinds: [Deployment]}]", `expression: 'false', messageExpression: "'found: ' + `+call+`.map(o, o.metadata.name).join(' ')"`), objects...)
		if got := result.Findings[0].Message; got != strings.TrimSpace("found: "+want) {
			t.Errorf("%s: %s, want %q", call, got, want)
		}
	}
}

func TestAMisspeltLookupIsNoEmptyList(t *testing.T) {
	Want(t, Scan(t, policy("", `expression: "size(lookup.list('deployments', '')) == 0"`), Pod("a", "")), "p Pod default/a!")
}

func TestExceptions(t *testing.T) {
	objects := []string{Pod("agents/a, annotations: {kubeassay.io/exception: e}", Privileged), Pod("shop/a", Privileged), Object("v1", "Node", "n1", "")}
	options := func(spec string) loader.Options {
		return loader.Options{PodSecurity: "baseline", Paths: []string{File(t, Native("AuditException", "e", "reason: r, "+spec), policy("scope: Cluster", "expression: 'false'"))}}
	}
	const agents = "match: {includedNamespaces: {values: [agents]}}, "
	for spec, suffix := range map[string]string{
		agents + "policies: [pod-security, p], permanent: true":                       "~",
		agents + "policies: [pod-security], rules: [privileged], expires: 2999-01-01": "~",
		agents + "policies: [pod-security], rules: [hostPorts], permanent: true":      "",
		agents + "policies: [pod-security], expires: '2001-01-01T00:00:00Z'":          "",
	} {
		result := ScanWith(t, options(spec), objects...)
		Want(t, result, "pod-security Pod agents/a"+suffix, "pod-security Pod shop/a", "p Node n1")
		if (result.Exceptions[0].Matched == 0) != strings.Contains(spec, "hostPorts") {
			t.Errorf("%s matches %d", spec, result.Exceptions[0].Matched)
		}
	}
}

func TestAnExceptionReachesNoFurtherThanItSays(t *testing.T) {
	excepting := func(match string) string {
		return Join(Native("AuditException", "e", "policies: [p], reason: r, permanent: true, match: {"+match+"}"), policy("", `expression: "has(object.metadata.annotations)"`))
	}
	const inDev = "includedNamespaces: {values: [dev]}, "
	for match, suffix := range map[string]string{"excludedNamespaces: {values: [prod]}": "", inDev + "kinds: [{kinds: ['*']}]": "", inDev + "kinds: [{kinds: [Node]}]": "~"} {
		Want(t, Scan(t, excepting(match), Object("v1", "Node", "n1", "")), "p Node n1"+suffix)
	}
	byLabel, clean := excepting("labelSelector: {matchLabels: {env: dev}}"), ", annotations: {a: b}"
	Want(t, Scan(t, byLabel, Pod("a, labels: {env: dev}"+clean, ""), Pod("a, labels: {env: prod}", "")), "p Pod default/a")
	Want(t, Scan(t, byLabel, Pod("a, labels: {env: prod}"+clean, ""), Pod("a, labels: {env: dev}", "")), "p Pod default/a~")
}

func TestAStrayDocumentAmongExceptionsKeepsTheDefaultSet(t *testing.T) {
	given := Join(Native("AuditException", "e", "policies: [p], reason: r, permanent: true"), Object("kind.x-k8s.io/v1alpha4", "Cluster", "c", ""))
	if got := Policy(t, Scan(t, given, Pod("a", Privileged)), "pod-security"); got.Failed != 1 {
		t.Errorf("pod-security = %+v", got)
	}
}

func TestAPluralInPlaceOfAKindIsNoticed(t *testing.T) {
	if got := Scan(t, policy("kinds: [{kinds: [Pods, Widget]}]", "expression: 'false'"), Pod("a", "")).Warnings; len(got) != 1 || !strings.Contains(got[0], `"Pods"`) {
		t.Errorf("warnings = %q", got)
	}
}

func TestAJMESPathErrorQuotesNoValue(t *testing.T) {
	result := Scan(t, policy("", `path: "spec.containers[?starts_with(env, 'DB')]", condition: MustExist`), Pod("a", "env: [{name: A, value: hunter2}]"))
	Want(t, result, "p Pod default/a!")
	if strings.Contains(result.Findings[0].Message, "hunter2") {
		t.Error(result.Findings[0].Message)
	}
}

func TestMistakesAreErrorsAtLoad(t *testing.T) {
	for want, text := range map[string]string{
		"spec.match.scop: unknown field":    policy("scop: Cluster", "expression: 'true'"),
		`"Namespace" is none of`:            policy("scope: Namespace", "expression: 'true'"),
		`"update" is none of`:               policy("operations: [update]", "expression: 'true'"),
		`no kind "Pdo"`:                     policy("kinds: [{apiGroups: [''], kinds: [Pdo]}]", "expression: 'true'"),
		`"apps/v1" is not an API group`:     policy("kinds: [{apiGroups: [apps/v1]}]", "expression: 'true'"),
		`"core" is not an API group`:        policy("kinds: [{apiGroups: [core]}]", "expression: 'true'"),
		"it names no namespace":             Native("AuditException", "e", "policies: [p], reason: r, permanent: true, match: {includedNamespaces: {values: []}}"),
		"is it AuditException.kubeassay.io": Object("kubeasay.io/v1alpha1", "AuditException", "e", ""),
		"missing closing )":                 policy("name: {regex: '(a'}", "expression: 'true'"),
		`"Has" is none of`:                  policy("annotationSelector: {matchExpressions: [{key: a, operator: Has}]}", "expression: 'true'"),
		"neither MustExist":                 policy("", "path: a, condition: Exists"),
		"is not valid JMESPath":             policy("", "path: 'a[', condition: MustExist"),
		`"severe" is none of`:               policy("", "expression: 'true', severity: severe"),
		"either expression, or path":        policy("", "message: m"),
		"needs its resource as a literal":   policy("", `expression: "lookup.list(object.kind, '') == []"`),
		"give either expires or permanent":  Native("AuditException", "e", "policies: [p], reason: r"),
		"neither a date":                    Native("AuditException", "e", "policies: [p], reason: r, expires: 01/02/2027"),
		"has only AuditPolicy":              Native("Auditpolicy", "p", ""),
		"also defined, differently, at":     Join(policy("", "expression: 'true'"), policy("", "expression: 'false'")),
	} {
		Refused(t, text, want, "given.yaml:")
	}
}
