package gatekeeper_test

import (
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

const always = `violation[{"msg": "no"}] { true }`

func rule(body string) string { return `violation[{"msg": "no"}] { ` + body + " }\n" }

func TestBothEnginesOfTheExampleAgreeAndTakeDefaults(t *testing.T) {
	text, err := document.ReadFile("../../../examples/policies/gatekeeper.yaml")
	if err != nil {
		t.Fatal(err)
	}
	floating := strings.Replace(Pod("shop/floating", ""), "app:1", "app:latest", 1)
	brokenRego := strings.Replace(string(text), "package forbiddentags", "not rego", 1)
	for _, policy := range []string{brokenRego, strings.Replace(string(text), "K8sNativeValidation", "Unknown", 1)} {
		result := Scan(t, policy, floating, Pod("shop/fixed", ""), strings.Replace(floating, "shop", "kube-system", 1))
		Want(t, result, "fixed-tags Pod shop/floating")
		if result.Findings[0].Message != "a tag that moves: app:latest" || result.Findings[0].Severity != finding.Medium {
			t.Errorf("%s: %s", result.Findings[0].Severity, result.Findings[0].Message)
		}
	}
}

func TestMatch(t *testing.T) {
	objects := []string{Namespace("infra-dns", "env: prod"), Namespace("shop", ""), ConfigMap("infra-dns/a-x, labels: {k: v}", ""), ConfigMap("shop/b", "")}
	const dns, shop, a, b = "c Namespace infra-dns", "c Namespace shop", "c ConfigMap infra-dns/a-x", "c ConfigMap shop/b"
	for spec, want := range map[string][]string{
		"match: {kinds: [{apiGroups: ['*'], kinds: [ConfigMap]}]}": {a, b},
		"match: {scope: Cluster}":                                  {dns, shop},
		"match: {namespaces: ['infra-*']}":                         {dns, a},
		"match: {excludedNamespaces: ['*-dns', 's*p']}":            {shop, b},
		"match: {name: '*-*'}":                                     {dns, a},
		"match: {labelSelector: {matchLabels: {k: v}}}":            {a},
		"match: {namespaceSelector: {matchLabels: {env: prod}}}":   {dns, a},
		"match: {source: Generated}":                               nil,
		"enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: validation.gatekeeper.sh}]}]": nil,
		"enforcementAction: scoped, scopedEnforcementActions: [{action: warn, enforcementPoints: [{name: '*'}]}]":                      {dns, shop, a, b},
	} {
		t.Run(spec, func(t *testing.T) {
			Want(t, Scan(t, Join(Rego("c", always, spec), Validating("passes", Rules("", "configmaps"), "true")), objects...), want...)
		})
	}
	config := Object("config.gatekeeper.sh/v1alpha1", "Config", "gatekeeper-system/config",
		"spec: {match: [{excludedNamespaces: ['infra-*'], processes: [audit]}, {excludedNamespaces: [shop], processes: [webhook]}]}")
	Want(t, Scan(t, Join(Rego("c", always, ""), config), objects...), shop, b)
}

func TestRegoV1WithALibrary(t *testing.T) {
	template := Object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "new", `spec: {crd: {spec: {names: {kind: New}}}, targets: [{target: admission.k8s.gatekeeper.sh,
		code: [{engine: Rego, source: {version: v1, libs: ["package lib.names\nshort(o) if count(o.metadata.name) < 2"],
		rego: "package new\nimport data.lib.names\nviolation contains {\"msg\": m} if { names.short(input.review.object); some m in [\"b\", \"a\"] }"}}]}]}`)
	result := Scan(t, Join(template, Object("constraints.gatekeeper.sh/v1beta1", "New", "c", "")), ConfigMap("x", ""), ConfigMap("long", ""))
	Want(t, result, "c ConfigMap default/x")
	if result.Findings[0].Message != "a; b" {
		t.Errorf("message = %q", result.Findings[0].Message)
	}
}

func TestInventory(t *testing.T) {
	twins := Rego("c", rule(`other := data.inventory.namespace[ns][_].ConfigMap[name]; other.data == input.review.object.data; name != input.review.name`), "")
	Want(t, Scan(t, twins, ConfigMap("x/a", "k: v"), ConfigMap("z/b", "k: v"), ConfigMap("z/c", "k: w")), "c ConfigMap x/a", "c ConfigMap z/b")
}

func TestInventoryOutlastsAReplacedInput(t *testing.T) {
	code := rule(`count(input) == 2; holds with input as {"name": input.review.name}`) + `holds { data.inventory.namespace.x.v1.ConfigMap[input.name] }`
	Want(t, Scan(t, Rego("c", code, ""), ConfigMap("x/a", ""), ConfigMap("z/b", "")), "c ConfigMap x/a")
}

func TestParametersThemselvesMayHaveADefault(t *testing.T) {
	const schema = "validation: {openAPIV3Schema: {type: object, default: {}, properties: {most: {type: integer, default: 0}}}}, names:"
	text := strings.Replace(Rego("c", rule("count(input.review.object.data) > input.parameters.most"), "match: {}"), "names:", schema, 1)
	Want(t, Scan(t, text, ConfigMap("a", "k: v")), "c ConfigMap default/a")
}

func TestWhatReachesOutsideOrNeedsARequestIsNotAuditable(t *testing.T) {
	for body, reason := range map[string]string{
		`http.send({"method": "get", "url": "http://127.0.0.1:1"})`: "network", `json.match_schema({}, {})`: "network", `net.lookup_ip_addr("localhost")`: "network",
		`opa.runtime().env.HOME`: "environment", `external_data({"provider": "p"})`: "external data", `rand.intn("a", 2) == 1`: "random",
		`not input.review.userInfo.username == "admin"`: "userInfo", `input.review.operation == "UPDATE"`: "an operation", `input.review.oldObject.data`: "old object",
	} {
		result := Scan(t, Rego("c", rule(body), ""), ConfigMap("a", ""))
		if got := Policy(t, result, "c"); got.State != finding.NotAuditable || !strings.Contains(got.Reason, reason) || len(result.Findings) > 0 {
			t.Errorf("%s is %s: %s", body, got.State, got.Reason)
		}
	}
	mixed := Scan(t, Rego("c", rule(`input.review.userInfo.username == "x"`)+rule(`input.review.oldObject == null`), ""), ConfigMap("a", ""))
	Want(t, mixed, "c ConfigMap default/a")
	if Policy(t, mixed, "c").Rules[1].State != finding.NotAuditable {
		t.Error("the rule that needs a user is not listed")
	}
}

func TestRegoThatAllocatesOrLoopsEndsAsAnError(t *testing.T) {
	for _, body := range []string{
		"count(numbers.range(1, 1000000000)) > 0", `count(net.cidr_expand("10.0.0.0/8")) > 0`, "bits.lsh(1, 100000000000) > 0",
		"count(" + strings.Repeat("hex.encode(", 40) + `"a"` + strings.Repeat(")", 40) + ") > 0",
		`input.review.operation == ""; count(numbers.range(1, 1000000000)) > 0`,
		"r := numbers.range(1, 9999); r[_] + r[_] + r[_] < 0",
	} {
		t.Run(body[:14], func(t *testing.T) {
			t.Parallel()
			Want(t, Scan(t, Join(Rego("c", rule(body), ""), Rego("other", always, "")), ConfigMap("a", "")), "c ConfigMap default/a!", "other ConfigMap default/a")
		})
	}
}

func TestFaultsNameThePolicyAndTheCause(t *testing.T) {
	Refused(t, Rego("c", rule("undefined_function(1)"), ""), "given.yaml:1: C c: ConstraintTemplate c", "undefined function")
	Refused(t, Rego("c", "allow { true }", ""), "no rule named violation")
	Refused(t, Rego("c", rule("data[_]"), ""), "only data.lib and data.inventory")
	Refused(t, Rego("c", always, "match: {namespace: [a]}"), "given.yaml:3:", "unknown field")
	Refused(t, Object("constraints.gatekeeper.sh/v1beta1", "Absent", "c", ""), "Absent c: its ConstraintTemplate absent")
}
