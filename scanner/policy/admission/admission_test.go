package admission_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func mutating(name, spec string, mutations ...string) string {
	for i, expression := range mutations {
		quoted, _ := json.Marshal(expression)
		mutations[i] = "{patchType: JSONPatch, jsonPatch: {expression: " + string(quoted) + "}}"
		if strings.HasPrefix(expression, "Object") {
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
	Want(t, Scan(t, Join(Validating("rule", ignore, "object.spec.priority == 1"),
		Validating("condition", ignore+", matchConditions: [{name: c, expression: object.spec.priority == 1}]", "true")), Pod("a", "")),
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

func TestAReviewOfSomethingElseAuditsNothing(t *testing.T) {
	review := "{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {userInfo: {username: dev}, object: " + ConfigMap("c", "") + "}}"
	const byUser = "request.userInfo.username == 'ci'"
	for name, text := range map[string]string{
		"admission": Validating("p", Rules("", "pods"), byUser),
		"Kyverno":   Object("policies.kyverno.io/v1", "ValidatingPolicy", "p", "spec: {"+Rules("", "pods")+", "+Validations(byUser)+"}"),
		"Rego":      Rego("p", `violation[{"msg": "no"}] { input.review.userInfo.username != "ci" }`, "match: {kinds: [{kinds: [Pod]}]}"),
	} {
		if got := Policy(t, Scan(t, text, Pod("a", ""), review), "p"); got.State != finding.NotAuditable || !strings.Contains(got.Reason, "userInfo") {
			t.Errorf("%s: %s, because %q", name, got.State, got.Reason)
		}
	}
	mixed := Object("policies.kyverno.io/v1", "ValidatingPolicy", "p", "spec: {"+Rules("", "pods")+", "+Validations("true", byUser)+"}")
	if rules := Policy(t, Scan(t, mixed, Pod("a", ""), review), "p").Rules; rules[0].Judged != 1 || rules[1].State != finding.NotAuditable {
		t.Errorf("rules = %+v", rules)
	}
}

func TestAResourceThatIsMatchedOnlyOnUpdateIsListed(t *testing.T) {
	onUpdate := func(resources string) []finding.Rule {
		rules := strings.Replace(Rules("", "pods"), "resourceRules: [", "resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: ["+resources+"]}, ", 1)
		return Policy(t, Scan(t, Validating("p", rules, "true"), Pod("a", "")), "p").Rules
	}
	if rules := onUpdate("pods, services"); len(rules) != 2 || rules[1].State != finding.NotAuditable || !strings.Contains(rules[1].Reason, "matches services on") {
		t.Errorf("rules = %+v", rules)
	}
	if rules := onUpdate("pods, pods/ephemeralcontainers"); len(rules) != 1 {
		t.Errorf("rules = %+v", rules)
	}
}

func TestAnAuditAnnotationIsAFindingOnlyForAnError(t *testing.T) {
	annotated := func(expression string) string {
		return Validating("p", Rules("", "pods")+`, auditAnnotations: [{key: k, valueExpression: "`+expression+`"}]`, "true")
	}
	Want(t, Scan(t, annotated("string(object.metadata.labels.team)"), Pod("a, labels: {team: t}", ""), Pod("b", "")), "p Pod default/b!")
	Want(t, Scan(t, annotated("string(request.userInfo.username)"), Pod("a", "")))
	Refused(t, annotated("((("), "auditAnnotations[0].valueExpression")
}

func TestVersionsInFiles(t *testing.T) {
	crd := strings.Replace(CRD("example.com", "v1", "Mouse", "mice", "Namespaced"), "versions: [", "versions: [{name: v2, served: true, storage: false}, ", 1)
	policy := Validating("p", Rules("example.com", "mice"), "object.apiVersion != 'example.com/v1'")
	Want(t, Scan(t, policy, crd, Object("example.com/v2", "Mouse", "m", "")), "p Mouse default/m")
	Want(t, Scan(t, strings.Replace(policy, "resourceRules", "matchPolicy: Exact, resourceRules", 1), crd, Object("example.com/v2", "Mouse", "m", "")))
	if result := Scan(t, Validating("p", Rules("example.com", "widgets"), "false"), Object("example.com/v2", "Widget", "w", "")); len(result.Gaps) != 1 {
		t.Errorf("an object in another version, with no CRD, gives the gaps %v", result.Gaps)
	}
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

// passes keeps a scan whose only other policy fails as a whole from being a gap.
func passes() string { return Validating("passes", Rules("", "pods"), "true") }

func TestAParameterBesideThePolicyStandsInForAStoredOne(t *testing.T) {
	policy := Join(Validating("p", Rules("", "pods")+", paramKind: {apiVersion: v1, kind: ConfigMap}", "params.data.ok == 'yes'"), Binding("b", "p", "paramRef: {name: c, namespace: x}"))
	Want(t, Scan(t, policy, Pod("a", ""), ConfigMap("x/c", "ok: 'yes'")))
	Want(t, Scan(t, Join(policy, ConfigMap("x/c", "ok: 'no'")), Pod("a", ""), ConfigMap("x/c", "ok: 'yes'")), "p Pod default/a")
	Want(t, Scan(t, Join(policy, passes()), Pod("a", "")), "p Pod default/a!")
}

func TestAParameterBesideThePolicyGetsItsDefaults(t *testing.T) {
	taking := func(apiVersion, kind, expression string) string {
		return Join(Validating("p", Rules("", "pods")+", paramKind: {apiVersion: "+apiVersion+", kind: "+kind+"}", expression),
			Binding("b", "p", "paramRef: {name: c, parameterNotFoundAction: Allow}"))
	}
	widget := Join(taking("example.com/v1", "Widget", "!has(params.spec.size) || params.metadata.namespace != 'default'"), Object("example.com/v1", "Widget", "c", "spec: {}"))
	Want(t, Scan(t, widget, widgets(), Pod("a", "")), "p Pod default/a")
	Want(t, Scan(t, Join(taking("v1", "Secret", "params.data.k == 'dg=='"), Object("v1", "Secret", "c", "stringData: {k: v}")), Pod("a", "")))
	Want(t, Scan(t, Join(taking("v1", "Configmap", "false"), passes()), Pod("a", "")), "p Pod default/a!")
	Want(t, Scan(t, taking("example.com/v1", "Absent", "false"), Pod("a", "")))
}

func TestAnAppendedZeroCountsWhereTheServerKeepsIt(t *testing.T) {
	appending := func(list, fields string) string {
		return mutating("m", Rules("", "pods"), "[JSONPatch{op: 'add', path: '/spec/"+list+"/-', value: Object.spec."+list+"{"+fields+"}}]")
	}
	pod := Object("v1", "Pod", "a", "spec: {containers: [{name: app}], tolerations: [{key: k, effect: NoExecute}]}")
	Want(t, Scan(t, appending("tolerations", "key: 'k', tolerationSeconds: 0"), pod), "m Pod default/a")
	Want(t, Scan(t, appending("containers", "name: 'app', stdin: false"), pod))
}

func TestAnAppendThatIsMadeAlreadyIsNoDrift(t *testing.T) {
	policy := mutating("m", Rules("", "pods"), `[JSONPatch{op: 'add', path: '/spec/containers/-',
		value: Object.spec.containers{name: 'proxy', image: 'proxy:1', resources: Object.spec.containers.resources{limits: {'cpu': '0.5'}}}}]`)
	result := Scan(t, policy, Pod("without", ""), Object("v1", "Pod", "with", "spec: {containers: [{name: proxy, image: 'proxy:1', resources: {limits: {cpu: 500m}}}, {name: app}]}"))
	Want(t, result, "m Pod default/without")
	if len(result.Findings[0].Patch) != 1 {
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
