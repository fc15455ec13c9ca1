package kyverno_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func policy(spec string, expressions ...string) string {
	return Object("policies.kyverno.io/v1", "ValidatingPolicy", "p", "spec: {"+Rules("", "pods")+", "+Validations(expressions...)+", "+spec+"}")
}

func TestAutogen(t *testing.T) {
	objects := []string{
		Pod("a/bare", ""), Workload("Deployment", "a/web", ""), Workload("Deployment", "b/web", ""),
		Object("batch/v1", "CronJob", "a/nightly", "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app}]}}}}}"),
	}
	const check = "object.metadata.namespace == 'b' || object.spec.containers[0].name != 'app'"
	Want(t, Scan(t, policy("", check), objects...), "p Pod a/bare", "p Deployment a/web", "p CronJob a/nightly")
	Want(t, Scan(t, policy("autogen: {podControllers: {controllers: [cronjobs]}}", check), objects...), "p Pod a/bare", "p CronJob a/nightly")
	Want(t, Scan(t, policy("autogen: {podControllers: {controllers: []}}", check), objects...), "p Pod a/bare")
}

func TestTheFirstFailureIsTheOneFinding(t *testing.T) {
	result := Scan(t, policy("", "request.userInfo.username == 'x'", "false ||> 'first'", "false ||> 'second'"), Pod("a", ""))
	Want(t, result, "p Pod default/a")
	if result.Findings[0].Message != "first" || Policy(t, result, "p").Rules[1].State != finding.NotAuditable {
		t.Errorf("message %q, rules %+v", result.Findings[0].Message, Policy(t, result, "p").Rules)
	}
}

func TestLibraries(t *testing.T) {
	objects := []string{Pod("a/p", ""), ConfigMap("a/c, labels: {k: v}", "k: v"), ConfigMap("b/d", "")}
	for _, holds := range []string{
		"object.spec.containers.orValue([]).size() == 1 && object.spec.?priority.orValue(2) == 2",
		"resource.Get('v1', 'configmaps', 'a', 'c').data.k == 'v' && resource.get('v1', 'configmaps', 'a', 'd') == null",
		"resource.List('v1', 'configmaps', '').items.size() == 2 && resource.List(resource.ToGVR('v1', 'ConfigMap'), '', {'k': 'v'}).items.size() == 1",
		"resource.List('autoscaling/v1', 'horizontalpodautoscalers', 'a').items == []",
		"image('app').repository() == 'library/app' && image('app').tag() == 'latest' && parseImageReference('example.com:5000/a/b:1').registry() == 'example.com:5000'",
		"image('app:1@sha256:" + strings.Repeat("0", 64) + "').tag() == '' && !isImage('App:')",
		"parseServiceAccount('system:serviceaccount:ci:bot').Name == 'bot'",
		"sha256('').startsWith('e3b0c442') && hash.md5('') == 'd41d8cd98f00b204e9800998ecf8427e'",
		`json.unmarshal('{"a": 1}').a == 1.0 && yaml.parse('a: [b]').a[0] == 'b' && json.marshal({'a': true}) == '{"a":true}'`,
		`json.encode({'b': [1, 2], 'a': [3]}) == '{"a":[3],"b":[1,2]}' && json.encode(object.metadata.name) == '"p"'`,
		"regex.extract('a1', '[0-9]') == optional.of('1') && regex.replace('a', 'a', 'b') == 'b' && math.greatest(1, 2) == 2 && sets.contains([1], [1])",
		"gzip.decompress(gzip.compress('a')) == 'a' && math.round(1.25, 1) == 1.3 && base64.encode(b'a') == 'YQ=='",
		"listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v').a == 1 && cel.bind(x, 1, x == 1) && request.object.kind == 'Pod'",
		"time.now() > timestamp('2020-01-01T00:00:00Z') && time.toCron(timestamp('2027-01-02T03:04:00Z')) == '4 3 2 1 6'",
	} {
		Want(t, Scan(t, policy("", holds), objects...))
		Want(t, Scan(t, policy("", "!("+holds+")"), objects...), "p Pod a/p")
	}
}

func TestAPolicyFromAFileRunsWithBackgroundScansOff(t *testing.T) {
	Want(t, Scan(t, policy("evaluation: {background: {enabled: false}}", "false"), Pod("a", "")), "p Pod default/a")
}

func TestWhatIsNotRunIsListed(t *testing.T) {
	for reason, text := range map[string]string{
		"http.Get":       policy("", "http.Get('http://127.0.0.1:1').ok == true"),
		"GetMetadata":    policy("", "object.spec.containers.all(c, image.GetMetadata(c.image).digest != '')"),
		"resource.Post":  policy("", "resource.Post('v1', 'pods', {}) != null"),
		"computes which": policy("", "resource.List('v1', object.kind, '') != null", "resource.List(true ? 'x' : dyn(1), '') != null"),
		"subresource":    policy("", "resource.Get('apps/v1', 'deployments/scale', 'a', 'b') == null"),
		"runs only":      Object("policies.kyverno.io/v1", "MutatingPolicy", "p", "spec: {}"),
	} {
		if got := Policy(t, Scan(t, text, Pod("a", "")), "p"); got.State == finding.Evaluated || !strings.Contains(got.Reason, reason) {
			t.Errorf("%s: %s, want a reason with %q", got.State, got.Reason, reason)
		}
	}
}

func TestATenantSeesOnlyItsNamespace(t *testing.T) {
	tenant := strings.NewReplacer("ValidatingPolicy", "NamespacedValidatingPolicy", "name: p", "namespace: a, name: p").Replace(policy("",
		"false ||> resource.List('v1', 'configmaps').items.map(c, c.metadata.name).join() + (resource.Get('v1', 'namespaces', 'b') == null ? '' : ' and b')"))
	result := Scan(t, tenant, Pod("a/p", ""), Pod("b/p", ""), ConfigMap("a/own", ""), ConfigMap("b/other", ""), Namespace("b", ""))
	Want(t, result, "a/p Pod a/p")
	if result.Findings[0].Message != "own" {
		t.Errorf("it sees %q", result.Findings[0].Message)
	}
}

func TestATenantsLookupsAreReadInItsNamespaceOnly(t *testing.T) {
	lookups := "[resource.List('v1', 'nodes'), resource.List('v1', 'namespaces'), resource.List('v1', 'services')].size() > 0"
	tenant := Object("policies.kyverno.io/v1", "NamespacedValidatingPolicy", "a/p", "spec: {"+Rules("", "configmaps")+", "+Validations(lookups)+"}")
	source := Source(ConfigMap("a/m", ""))
	snap, _ := source.Discover(t.Context())
	set, err := Loader(t, loader.Options{Paths: []string{File(t, tenant)}}).Load(t.Context(), source, snap, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Policies[0].Plan(snap.Catalog).Lookups; len(got) != 1 || got[0].Type.Kind != "Service" || got[0].Namespace != "a" {
		t.Errorf("lookups = %+v", got)
	}
}

func TestExceptions(t *testing.T) {
	const onlyA = `matchConditions: [{name: c, expression: "object.metadata.name == 'a'"}], `
	for spec, suffix := range map[string]string{
		onlyA: "~", onlyA + "images: ['app:1']": "~", onlyA + "images: ['app:2']": "", onlyA + "expiresAt: '2001-01-01T00:00:00Z'": "",
	} {
		exception := Object("policies.kyverno.io/v1", "PolicyException", "x/e", "spec: {policyRefs: [{kind: ValidatingPolicy, name: p}], "+spec+"}")
		Want(t, Scan(t, Join(policy("", "object.spec.containers.all(c, c.image in exceptions.allowedImages)"), exception), Pod("a", ""), Pod("b", "")),
			"p Pod default/a"+suffix, "p Pod default/b")
	}
}
