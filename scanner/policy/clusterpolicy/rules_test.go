package clusterpolicy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func TestMatchAndExclude(t *testing.T) {
	objects := []string{
		Namespace("prod", "env: prod"), Namespace("dev", ""), Object("rbac.authorization.k8s.io/v1", "ClusterRole", "role", ""),
		ConfigMap("prod/web-1, labels: {tier: front}, annotations: {note: abc}", ""), ConfigMap("dev/db", ""),
	}
	const prod, dev, role, web, db = "p Namespace prod", "p Namespace dev", "p ClusterRole role", "p ConfigMap prod/web-1", "p ConfigMap dev/db"
	const maps, all = "kinds: [ConfigMap]", "kinds: [ConfigMap, Namespace, ClusterRole]"
	for criteria, want := range map[string][]string{
		"match: {resources: {kinds: [v1/ConfigMap, 'rbac.authorization.k8s.io/*/Cluster*e']}}":                       {web, db, role},
		"match: {resources: {kinds: [example.com/v1/ConfigMap, Namespace]}}":                                         {prod, dev},
		"match: {resources: {" + all + ", namespaces: ['pr*']}}":                                                     {prod, web},
		"match: {resources: {" + maps + ", names: ['web-?']}}":                                                       {web},
		"match: {resources: {" + maps + ", annotations: {'no*': 'a*'}}}":                                             {web},
		"match: {resources: {" + maps + ", selector: {matchLabels: {tier: '*'}}}}":                                   {web},
		"match: {any: [{resources: {" + maps + ", name: db}}, {resources: {kinds: [ClusterRole]}}]}":                 {db, role},
		"match: {all: [{resources: {" + maps + "}}, {resources: {namespaces: [dev]}}]}":                              {db},
		"match: {resources: {" + maps + "}}, exclude: {any: [{resources: {name: db}}, {resources: {name: web-1}}]}":  nil,
		"match: {resources: {" + maps + "}}, exclude: {all: [{resources: {name: db}}, {resources: {name: 'web*'}}]}": {web, db},
		// A namespace selector never holds for a Namespace, and other cluster-scoped objects have no labels to it.
		"match: {resources: {" + all + ", namespaceSelector: {matchLabels: {env: prod}}}}":                                  {web},
		"match: {resources: {" + all + ", namespaceSelector: {matchLabels: {'e*': 'p*'}}}}":                                 {web},
		"match: {resources: {" + all + ", namespaceSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}}}":    {db, role},
		"match: {resources: {" + all + "}}, exclude: {any: [{resources: {namespaceSelector: {matchLabels: {env: prod}}}}]}": {prod, dev, role, db},
	} {
		t.Run(criteria, func(t *testing.T) {
			Want(t, Scan(t, ClusterPolicy("p", "", "{name: r, "+criteria+", "+always+"}"), objects...), want...)
		})
	}
}

func TestANamespaceThatFilesLackIsAGapForItsRuleAlone(t *testing.T) {
	selective := "{name: selective, match: {resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {env: prod}}}}, " + always + "}"
	result := Scan(t, ClusterPolicy("p", "", selective, KyvernoRule("plain", "ConfigMap", always)), ConfigMap("a/m", ""))
	wantRules(t, result, "plain m")
	if len(result.Gaps) != 1 || result.Gaps[0].Subject != "namespace a" {
		t.Errorf("gaps = %v", result.Gaps)
	}
}

func TestApplyRulesOneStopsAtTheFirstPassOrFailure(t *testing.T) {
	rules := []string{
		KyvernoRule("first", "ConfigMap", `preconditions: [{key: "{{ request.object.data.first || '' }}", operator: NotEquals, value: ''}], `+Deny("request.object.data.first", "Equals", "bad")),
		KyvernoRule("second", "ConfigMap", always),
	}
	objects := []string{ConfigMap("passes", "first: good"), ConfigMap("fails", "first: bad"), ConfigMap("skips", "")}
	wantRules(t, Scan(t, ClusterPolicy("p", "applyRules: One", rules...), objects...), "first fails", "second skips")
	wantRules(t, Scan(t, ClusterPolicy("p", "", rules...), objects...), "first fails", "second fails", "second passes", "second skips")
}

func TestAutogenReportsTheRuleAsWritten(t *testing.T) {
	objects := []string{
		Pod("bare", ""), Workload("Deployment", "web", ""),
		Object("batch/v1", "CronJob", "nightly", "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: 'app:1'}]}}}}}"),
	}
	for _, check := range []string{
		"validate: {pattern: {spec: {containers: [{name: '!app'}]}}}",
		Deny("request.object.spec.containers[0].name", "Equals", "app"),
		Deny("images.containers.app.tag", "Equals", "'1'"),
		`validate: {cel: {expressions: [{expression: "object.spec.containers[0].name != 'app'"}]}}`,
		"validate: {podSecurity: {level: restricted}}",
	} {
		Want(t, Scan(t, on("Pod", check), objects...), "p Pod default/bare", "p Deployment default/web", "p CronJob default/nightly")
	}
	rule := KyvernoRule("r", "Pod", always)
	const chosen = "p, annotations: {pod-policies.kyverno.io/autogen-controllers: %s}"
	wantRules(t, Scan(t, ClusterPolicy(fmt.Sprintf(chosen, "CronJob"), "", rule), objects...), "r bare", "r nightly")
	wantRules(t, Scan(t, ClusterPolicy(fmt.Sprintf(chosen, "none"), "", rule), objects...), "r bare")
	named := "{name: named, match: {resources: {kinds: [Pod], names: [other]}}, " + always + "}"
	wantRules(t, Scan(t, ClusterPolicy("p", "", rule, named), objects...), "r bare")
}

func TestForEach(t *testing.T) {
	const groups = "{groups: [{items: [a, b]}, {items: [c]}, {}]}"
	denies := func(query, value string) string {
		return strings.TrimSuffix(strings.TrimPrefix(Deny(query, "Equals", value), "validate: {"), "}")
	}
	for loop, want := range map[string]string{
		"list: request.object.spec.groups, " + denies("elementIndex", "2"):                                                               "fail",
		"list: request.object.spec.groups, " + denies("elementIndex", "3"):                                                               "pass",
		"list: request.object.spec.missing, deny: {}":                                                                                    "pass",
		"list: request.object.spec.groups, pattern: {items: ['?']}":                                                                      "fail",
		"list: request.object.spec.groups, elementScope: false, pattern: {kind: Widget}":                                                 "pass",
		"list: 'request.object.spec.groups[0].items', elementScope: true, pattern: {a: b}":                                               "error",
		"list: request.object.spec.groups, preconditions: [{key: '{{ element.items[0] }}', operator: Equals, value: z}], deny: {}":       "pass",
		"list: request.object.spec.groups, foreach: [{list: element.items, " + denies("[elementIndex0, elementIndex1]", "[0, 1]") + "}]": "fail",
		"list: request.object.spec.groups, foreach: [{list: element.items, " + denies("[elementIndex0, elementIndex]", "[1, 1]") + "}]":  "pass",
		"list: request.object.spec.groups, foreach: [{list: element.items, " + denies("[element0.items, element]", "[[c], c]") + "}]":    "fail",
	} {
		if got := verdict(t, on("Widget", "validate: {foreach: [{"+loop+"}]}"), widget(groups)); got != want {
			t.Errorf("%s: %s, want %s", loop, got, want)
		}
	}
	containers := on("Pod", "validate: {message: pin it, foreach: [{list: 'request.object.spec.[initContainers, containers][]', pattern: {image: '*@*'}}]}")
	wantMessage(t, Scan(t, containers, Pod("a", "")), "container app: pin it (at image)")
}

func TestAValueCannotMakeALoopPassOverItsElement(t *testing.T) {
	loop := func(key string) string {
		return on("Pod", `validate: {foreach: [{list: request.object.spec.containers, preconditions: [{key: "`+key+`", operator: NotEquals, value: trusted}], deny: {}}]}`)
	}
	Want(t, Scan(t, loop("in {{ element.workingDir }}"), Pod("a", "workingDir: '{{ x }}'")), "p Pod default/a!")
	sibling := Object("v1", "Pod", "a", "spec: {containers: [{name: app, image: app}, {name: other, image: 'No Image'}]}")
	Want(t, Scan(t, loop("{{ images.containers.app.registry }}"), sibling), "p Pod default/a!")
}

func TestPodSecurityExclusions(t *testing.T) {
	pod := Object("v1", "Pod", "a", `spec: {hostPID: true, containers: [{name: agent, image: 'agent:1', securityContext: {capabilities: {add: [NET_ADMIN]}}}]}`)
	const hostPID = "{controlName: Host Namespaces}, "
	const added = "restrictedField: 'spec.containers[*].securityContext.capabilities.add'"
	for exclusions, want := range map[string]string{
		hostPID:                                 "fail",
		hostPID + "{controlName: Capabilities}": "fail",
		hostPID + "{controlName: Capabilities, images: ['other:*']}":                              "fail",
		hostPID + "{controlName: Capabilities, images: ['agent:*']}":                              "pass",
		hostPID + "{controlName: Capabilities, images: ['*'], " + added + ", values: [NET_*]}":    "pass",
		hostPID + "{controlName: Capabilities, images: ['*'], " + added + ", values: [SYS_TIME]}": "fail",
	} {
		if got := verdict(t, on("Pod", "validate: {podSecurity: {level: baseline, exclude: ["+exclusions+"]}}"), pod); got != want {
			t.Errorf("%s: %s, want %s", exclusions, got, want)
		}
	}
	hardened := "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, capabilities: {drop: [ALL]}}"
	wantMessage(t, Scan(t, on("Pod", "validate: {podSecurity: {level: restricted}}"), Pod("a", hardened)),
		"it breaks Pod Security restricted:latest: spec.containers[app].securityContext.allowPrivilegeEscalation is not set (allowPrivilegeEscalation)")
	probe := Pod("a", "livenessProbe: {tcpSocket: {host: other, port: 1}}")
	Want(t, Scan(t, on("Pod", "validate: {podSecurity: {level: baseline}}"), probe, Pod("b", "livenessProbe: {tcpSocket: {port: 1}}")), "p Pod default/a")
}

func TestCELTakesParametersAndPreconditions(t *testing.T) {
	policy := on("Pod", `celPreconditions: [{name: c, expression: "object.metadata.name != 'free'"}], validate: {cel: {paramKind: {apiVersion: v1, kind: ConfigMap},
		paramRef: {name: limit, parameterNotFoundAction: Deny}, expressions: [{expression: "size(object.spec.containers) <= int(params.data.most)"}]}}`)
	Want(t, Scan(t, policy, ConfigMap("a/limit", "most: '0'"), ConfigMap("b/limit", "most: '1'"), Pod("a/p", ""), Pod("a/free", ""), Pod("b/p", ""), Pod("c/p", "")),
		"p Pod a/p", "p Pod c/p!")
}

func TestARuleThatCannotRunIsListedAndTheOthersAreJudged(t *testing.T) {
	usesEntry := func(source string) string { return "context: [{name: x, " + source + "}], " + Deny("x", "Equals", "a") }
	for _, test := range []struct {
		rule, reason string
		state        finding.State
	}{
		{Deny("request.userInfo.username", "Equals", "a"), "userInfo", finding.NotAuditable},
		{Deny("request.oldObject.data", "Equals", "a"), "oldObject", finding.NotAuditable},
		{Deny("serviceAccountName", "Equals", "a"), "requesting user", finding.NotAuditable},
		{Deny("request.operation || 'BACKGROUND'", "AnyIn", "[UPDATE, DELETE]"), "other operations", finding.NotAuditable},
		{Deny("random('[a-z]')", "Equals", "a"), "by chance", finding.NotAuditable},
		{"exclude: {clusterRoles: [admin]}, " + always, "roles", finding.NotAuditable},
		{usesEntry("imageRegistry: {reference: app}"), "network", finding.NotAuditable},
		{usesEntry("apiCall: {service: {url: 'https://example.com'}}"), "network", finding.NotAuditable},
		{usesEntry("apiCall: {urlPath: /apis/a/v1/reviews, method: POST}"), "only reads", finding.NotAuditable},
		{usesEntry("globalReference: {name: g}"), "GlobalContextEntry", finding.NotAuditable},
		{"mutate: {patchStrategicMerge: {data: {a: b}}}", "mutate", finding.Unsupported},
		{"generate: {kind: ConfigMap}", "generate", finding.Unsupported},
		{"verifyImages: [{imageReferences: ['*']}]", "verifyImages", finding.Unsupported},
	} {
		result := Scan(t, ClusterPolicy("p", "", KyvernoRule("runs", "ConfigMap", always), KyvernoRule("other", "ConfigMap", test.rule)), ConfigMap("m", ""))
		wantRules(t, result, "runs m")
		if got := Policy(t, result, "p").Rules[1]; got.State != test.state || !strings.Contains(got.Reason, test.reason) {
			t.Errorf("%s is %s: %s", test.rule, got.State, got.Reason)
		}
	}
}

func TestATestOfTheOperationThatACreationPassesLeavesTheRuleAuditable(t *testing.T) {
	const operation = `key: "{{ request.operation || 'BACKGROUND' }}", operator: `
	for _, conditions := range []string{
		"all: [{" + operation + "NotEquals, value: DELETE}]",
		"any: [{" + operation + "Equals, value: UPDATE}, {key: '{{ request.name }}', operator: Equals, value: m}]",
		"any: [{" + operation + "Equals, value: CREATE}, {key: '{{ request.oldObject.data }}', operator: Equals, value: m}]",
		"all: [{" + operation + "Equals, value: '{{ request.object.data.k }}'}]",
	} {
		Want(t, Scan(t, on("ConfigMap", "preconditions: {"+conditions+"}, "+always), ConfigMap("m", "k: CREATE")), "p ConfigMap default/m")
	}
}

func TestAnAdmissionReviewGivesWhatAStoredObjectLacks(t *testing.T) {
	review := func(name, user string) string {
		return fmt.Sprintf("{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {operation: UPDATE, userInfo: {username: %s}, object: %s, oldObject: %s}}",
			user, ConfigMap(name, "k: new"), ConfigMap(name, "k: old"))
	}
	policy := on("ConfigMap", "exclude: {subjects: [{kind: User, name: admin}]}, "+Deny("request.oldObject.data.k", "NotEquals", "'{{ request.object.data.k }}'"))
	Want(t, Scan(t, policy, review("a", "guest"), review("b", "admin")), "p ConfigMap default/a")
}

func TestAPolicyFromAFileRunsWithBackgroundScansOff(t *testing.T) {
	Want(t, Scan(t, ClusterPolicy("p", "background: false", KyvernoRule("r", "ConfigMap", always)), ConfigMap("m", "")), "p ConfigMap default/m")
}

func TestExceptions(t *testing.T) {
	exception := func(rules, spec string) string {
		return Object("kyverno.io/v2", "PolicyException", "x/e", "spec: {exceptions: [{policyName: p, ruleNames: ["+rules+"]}], "+spec+"}")
	}
	const named = "match: {any: [{resources: {kinds: [Pod, Deployment], names: ['a*']}}]}"
	objects := []string{Pod("a", Privileged), Pod("b", Privileged), Workload("Deployment", "api", Privileged)}
	const a, b, api = "p Pod default/a", "p Pod default/b", "p Deployment default/api"
	for given, want := range map[string][]string{
		exception("r", named):                       {a + "~", b, api},
		exception("r, 'autogen-*'", named):          {a + "~", b, api + "~"},
		exception("other", named):                   {a, b, api},
		exception("r", named+", background: false"): {a, b, api},
		exception("'*'", named+", conditions: {all: [{key: '{{ request.object.kind }}', operator: Equals, value: Pod}]}"):                  {a + "~", b, api},
		exception("'*'", named+", conditions: {all: [{key: '{{ request.object.metadata.labels.none }}', operator: NotEquals, value: x}]}"): {a, b, api},
		exception("r", named+", podSecurity: [{controlName: Privileged Containers, images: ['app:*']}]"):                                   {a + "~", b, api},
		exception("r", named+", podSecurity: [{controlName: Host Ports, images: ['app:*']}]"):                                              {a, b, api},
	} {
		Want(t, Scan(t, Join(on("Pod", "validate: {podSecurity: {level: baseline}}"), given), objects...), want...)
	}
}

func TestAFaultNamesItsFileLineAndRule(t *testing.T) {
	const head = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  rules:\n    - name: r\n      match: {resources: {kinds: [Pod]}}\n      validate:\n        message: m\n        "
	for check, cause := range map[string]string{
		`pattern: {spec: {"=(hostPID": false}}`:         "none of the anchors",
		`pattern: {spec: {"^(containers)": {name: a}}}`: "needs a list of maps",
		`pattern: [a]`:           "must be a map",
		`anyPattern: {spec: {}}`: "must be a list",
		`pattern: {spec: {hostname: "{{ request.object.[ }}"}}`:            "is not valid JMESPath",
		`pattern: {spec: {hostname: "{{ request.name }"}}`:                 "not closed",
		`pattern: {spec: {hostname: "{{ requets.name }}"}}`:                "reads requets",
		`pattern: {spec: {hostname: "{{ shout(request.name) }}"}}`:         "no function shout",
		`pattern: {spec: {hostname: "{{ regex_match('(', 'a') }}"}}`:       "regex_match",
		`pattern: {spec: {hostname: "$(./../none)"}}`:                      "leads to no text",
		`deny: {conditions: [{key: a, operator: Is, value: a}]}`:           `"Is" is none of`,
		`deny: {conditions: {every: []}}`:                                  "unknown field",
		`deny: {conditions: [{operator: Equals, value: a}]}`:               "needs a key",
		`foreach: [{list: "{{ request.object.spec.volumes }}", deny: {}}]`: "takes no {{ }}",
		`podSecurity: {level: strict}`:                                     "none of privileged",
		`cel: {expressions: [{expression: "1 +"}]}`:                        "validate.cel.expressions[0]",
		`patern: {}`: "unknown field",
	} {
		Refused(t, head+check, "given.yaml:10: ClusterPolicy p", `rule "r"`, cause)
	}
	Refused(t, on("Pod", "validate: {pattern: {spec: {hostPid: false}}}"), "object.spec.hostPid")
}

func TestAFolderOfPoliciesMayHoldTheirTests(t *testing.T) {
	folder := t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, ".chainsaw-test"), 0o700); err != nil {
		t.Fatal(err)
	}
	Write(t, filepath.Join(folder, "p.yaml"), on("ConfigMap", always))
	Write(t, filepath.Join(folder, ".chainsaw-test", "ready.yaml"), Object("kyverno.io/v1", "ClusterPolicy", "p", "status: {ready: true}"))
	Want(t, ScanWith(t, loader.Options{Paths: []string{folder}}, ConfigMap("m", "")), "p ConfigMap default/m")
}
