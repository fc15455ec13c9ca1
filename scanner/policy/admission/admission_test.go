package admission_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func mutating(name, spec string, mutations ...string) string {
	for i, expression := range mutations {
		quoted, _ := json.Marshal(expression)
		if mutations[i] = "{patchType: JSONPatch, jsonPatch: {expression: " + string(quoted) + "}}"; strings.HasPrefix(expression, "Object") {
			mutations[i] = "{patchType: ApplyConfiguration, applyConfiguration: {expression: " + string(quoted) + "}}"
		}
	}
	return Object("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", name,
		"spec: {reinvocationPolicy: Never, "+spec+", mutations: ["+strings.Join(mutations, ", ")+"]}")
}

func TestSeverityComesFromAnnotationsAndThenActions(t *testing.T) {
	for annotations, want := range map[string]finding.Severity{
		"kubeassay.io/severity: info, policies.kyverno.io/severity: low": finding.Info, "policies.kyverno.io/severity: Low": finding.Low, "severity: dire": finding.High,
	} {
		result := Scan(t, Join(Validating("p, annotations: {"+annotations+"}", Rules("", "pods"), "false"), Binding("b", "p", "")), Pod("a", ""))
		if got := result.Findings[0].Severity; got != want {
			t.Errorf("%s gives %s, want %s", annotations, got, want)
		}
	}
}

func TestAnErrorIsAFindingWhateverTheFailurePolicy(t *testing.T) {
	ignore := Rules("", "pods") + ", failurePolicy: Ignore"
	Want(t, Scan(t, Join(Validating("rule", ignore, "object.spec.absent == 1"),
		Validating("condition", ignore+", matchConditions: [{name: c, expression: object.spec.absent == 1}]", "true")), Pod("a", "")),
		"rule Pod default/a!", "condition Pod default/a!")
}

func TestPoliciesThatMatchNoStoredObjectAreListed(t *testing.T) {
	for want, rules := range map[string]string{
		"matches only deployments/scale": Rules("apps", "deployments/scale"), "matches only DELETE": strings.Replace(Rules("", "pods"), "CREATE", "DELETE", 1),
	} {
		if got := Policy(t, Scan(t, Validating("p", rules, "false"), Pod("a", "")), "p"); got.State != finding.NotAuditable || got.Reason != want {
			t.Errorf("%s: %s, want %s", got.State, got.Reason, want)
		}
	}
}

func TestAReviewBringsItsUserAndOldObject(t *testing.T) {
	review := func(name, user string) string {
		return "{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {operation: UPDATE, userInfo: {username: " + user + "}, object: " +
			ConfigMap(name, "k: new") + ", oldObject: " + ConfigMap(name, "k: old") + "}}"
	}
	policy := Validating("p", strings.Replace(Rules("", "configmaps"), "CREATE", "UPDATE", 1), "object.data == oldObject.data || request.userInfo.username == 'admin'")
	Want(t, Scan(t, policy, review("a", "admin"), review("b", "dev"), ConfigMap("stored", "")), "p ConfigMap default/b")
}

func TestVersionsInFiles(t *testing.T) {
	crd := strings.Replace(CRD("example.com", "v1", "Mouse", "mice", "Namespaced"), "versions: [", "versions: [{name: v2, served: true, storage: false}, ", 1)
	policy := Validating("p", Rules("example.com", "mice"), "object.apiVersion != 'example.com/v1'")
	Want(t, Scan(t, policy, crd, Object("example.com/v2", "Mouse", "m", "")), "p Mouse default/m")
	Want(t, Scan(t, strings.Replace(policy, "resourceRules", "matchPolicy: Exact, resourceRules", 1), crd, Object("example.com/v2", "Mouse", "m", "")))
	if result := Scan(t, Validating("p", Rules("autoscaling", "horizontalpodautoscalers"), "true"), Object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "")); len(result.Gaps) != 1 {
		t.Errorf("an object that needs converting gives the gaps %v", result.Gaps)
	}
}

func TestASelectorOnAnAbsentNamespaceIsAGapUnlessItsNameDecides(t *testing.T) {
	selecting := func(labels string) string {
		return Validating("p", strings.Replace(Rules("", "pods"), "resourceRules", "namespaceSelector: {matchLabels: {"+labels+"}}, resourceRules", 1), "false")
	}
	Want(t, Scan(t, selecting("kubernetes.io/metadata.name: a"), Pod("a/p", ""), Pod("b/p", "")), "p Pod a/p")
	if result := Scan(t, selecting("env: prod"), Pod("a/p", "")); len(result.Gaps) != 1 || len(result.Findings) > 0 {
		t.Errorf("gaps %v, findings %v", result.Gaps, Lines(result))
	}
}

func TestAParameterBesideThePolicyStandsInForAStoredOne(t *testing.T) {
	policy := Join(Validating("p", Rules("", "pods")+", paramKind: {apiVersion: v1, kind: ConfigMap}", "params.data.ok == 'yes'"), Binding("b", "p", "paramRef: {name: c, namespace: x}"))
	Want(t, Scan(t, policy, Pod("a", ""), ConfigMap("x/c", "ok: 'yes'")))
	Want(t, Scan(t, Join(policy, ConfigMap("x/c", "ok: 'no'")), Pod("a", ""), ConfigMap("x/c", "ok: 'yes'")), "p Pod default/a")
	Want(t, Scan(t, policy, Pod("a", "")), "p Pod default/a!")
}

func TestAnAppendThatIsMadeAlreadyIsNoDrift(t *testing.T) {
	policy := mutating("m", Rules("", "pods"), `[JSONPatch{op: 'add', path: '/spec/containers/-',
		value: Object.spec.containers{name: 'proxy', image: 'proxy:1', resources: Object.spec.containers.resources{limits: {'cpu': '0.5'}}}}]`)
	result := Scan(t, policy, Pod("without", ""), Object("v1", "Pod", "with", "spec: {containers: [{name: proxy, image: 'proxy:1', resources: {limits: {cpu: 500m}}}, {name: app}]}"))
	if Want(t, result, "m Pod default/without"); len(result.Findings[0].Patch) != 1 {
		t.Errorf("patch = %s", result.Findings[0].Patch)
	}
	Want(t, Scan(t, mutating("m", Rules("", "pods"), "[JSONPatch{op: 'remove', path: '/spec/hostPID'}]"), Pod("a", "")), "m Pod default/a!")
}

func TestFaultsNameFileLinePolicyAndExpression(t *testing.T) {
	const policy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: draft}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: "true"
    - expression: "1 == 1"
`
	Refused(t, strings.Replace(policy, "1 == 1", "object.spec.", 1), "given.yaml:9: ValidatingAdmissionPolicy draft", "`object.spec.`")
	Refused(t, strings.Replace(policy, "1 == 1", "'text'", 1), ":9:", "must give bool")
	Refused(t, strings.Replace(policy, "validations", "validation", 1), ":7:", "unknown field")
	Refused(t, strings.Replace(policy, "CREATE", "create", 1), ":6:", `"create" is none of`)
	Refused(t, Join(policy, Binding("b", "drafd", "")), ":12:", `"drafd"`)
	Refused(t, Join(policy, Binding("b", "draft", "paramRef: {}")), ":12:", "exactly one of name and selector")
	Refused(t, Pod("a", ""), "objects to scan go with -f")
	result := ScanWith(t, loader.Options{Paths: []string{File(t, policy, Object("example.com/v1", "Rulebook", "other", ""))}}, Pod("a", ""))
	if got := Policy(t, result, "other"); got.State != finding.Unsupported {
		t.Errorf("an unknown kind is %s", got.State)
	}
}
