package fix_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/fix"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func plan(t *testing.T, policies loader.Options, options fix.Options, objects ...string) (*finding.Result, fix.Fix) {
	t.Helper()
	result, fixes, err := fix.Plan(t.Context(), scanner.New(Source(objects...), Loader(t, policies), scanner.Options{}), options)
	if err != nil || len(fixes) != 1 {
		t.Fatalf("%d fixes, error %v", len(fixes), err)
	}
	return result, fixes[0]
}

func withSpec(workload, fields string) string {
	return strings.Replace(workload, "spec: {containers", "spec: {"+fields+", containers", 1)
}

// rule is a policy whose one rule, "mine", sets a field.
func rule(kind, expression, path, value string) string {
	return Native("AuditPolicy", "mine", `match: {kinds: [{kinds: [`+kind+`]}]}, rules: [{name: mine, expression: "`+expression+`",
		patchExpression: "[JSONPatch{op: 'add', path: '`+path+`', value: `+value+`}]"}]`)
}

func TestWhereThereIsNoPatchFixSaysWhy(t *testing.T) {
	excepting := func(rule string) string {
		return Native("AuditException", "agreed", "policies: [pod-security], rules: ["+rule+"], reason: The driver needs it., permanent: true")
	}
	const container = "/spec/template/spec/containers/0"
	const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, maximum: 3}}}}}}}]}}`
	widget := Join(widgets, Object("example.com/v1", "Widget", "a", "spec: {}"))
	for name, test := range map[string]struct{ object, policies, rule, why string }{
		"a storage driver":   {Workload("DaemonSet", "a", Privileged+", volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]"), "", "privileged", "Bidirectional"},
		"Windows nodes":      {withSpec(Workload("DaemonSet", "a", ""), "nodeSelector: {kubernetes.io/os: windows}"), "", "capabilities_restricted", "is for Linux"},
		"excepted privilege": {Workload("DaemonSet", "a", Privileged), excepting("privileged"), "allowPrivilegeEscalation", "is privileged"},
		"an excepted root":   {Workload("DaemonSet", "a", "securityContext: {runAsUser: 0}"), excepting("runAsUser"), "runAsNonRoot", "never start"},
		"another policy's exception": {
			Workload("DaemonSet", "a", Privileged),
			Join(excepting("privileged"), rule("DaemonSet", "!containers[0].securityContext.privileged", container+"/securityContext/privileged", "false")), "mine", "the exception agreed",
		},
		"a host port that returns": {
			withSpec(Workload("DaemonSet", "a", "ports: [{containerPort: 80, hostPort: 80}]"), "hostNetwork: true"), excepting("hostNamespaces"), "hostPorts", "a host port again",
		},
		"a host port by default": {withSpec(Pod("a", "ports: [{containerPort: 80}]"), "hostNetwork: true"), excepting("hostNamespaces"), "hostPorts", "by default"},
		"a value out of range":   {widget, rule("Widget", "has(object.spec.size)", "/spec/size", "4"), "mine", "spec.size would not meet the schema"},
		"an undefined field":     {widget, rule("Widget", "has(object.spec.color)", "/spec/color", "'red'"), "mine", "spec.color is not a field"},
	} {
		t.Run(name, func(t *testing.T) {
			policies := loader.Options{PodSecurity: "restricted"}
			if test.policies != "" {
				policies.Paths = []string{File(t, test.policies)}
			}
			result, f := plan(t, policies, fix.Options{}, test.object)
			if !slices.ContainsFunc(f.Left, func(r fix.Remedy) bool { return r.Rule == test.rule && strings.Contains(r.Note, test.why) }) {
				t.Errorf("want %s left for %q, got %v", test.rule, test.why, f.Left)
			}
			for _, found := range result.Findings {
				if found.Rule == test.rule && found.Patch != nil {
					t.Errorf("the finding carries %s", found.Patch)
				}
			}
		})
	}
}

func TestOnlyTheChosenFindingsAreFixed(t *testing.T) {
	policies := loader.Options{PodSecurity: "restricted", Paths: []string{File(t, rule("Deployment", "has(object.metadata.labels)", "/metadata/labels/owner", "'shop'"))}}
	object := withSpec(Workload("Deployment", "a", Privileged), "hostPID: true, securityContext: {runAsUser: 1000}")
	for want, options := range map[string]fix.Options{
		"privileged hostNamespaces":           {Severities: []finding.Severity{finding.Critical, finding.High}},
		"mine":                                {Policies: []string{"mine"}},
		"":                                    {Rules: []string{"allowPrivilegeEscalation"}}, // That would need the end of privileged mode.
		"privileged allowPrivilegeEscalation": {Rules: []string{"allowPrivilegeEscalation", "privileged"}},
		"mine runAsNonRoot":                   {Safe: true},
	} {
		_, f := plan(t, policies, options, object)
		var fixed []string
		for _, remedy := range f.Fixed {
			fixed = append(fixed, remedy.Rule)
		}
		if strings.Join(fixed, " ") != want || len(f.Patch) != len(fixed) {
			t.Errorf("%+v fixes %v with %s, want %s", options, fixed, f.Patch, want)
		}
	}
}

func TestARuleWithoutACautionIsNotSafeForThatAlone(t *testing.T) {
	for path, object := range map[string]string{
		"/spec/template/spec/serviceAccountName":     Workload("Deployment", "a", ""),
		"/spec/template/metadata/labels/tier":        Workload("Deployment", "a", ""),
		"/metadata/annotations/example.com~1restart": Workload("Deployment", "a", ""),
		"/metadata/labels/tier":                      Pod("a", ""),
	} {
		const unchanged = "!has(object.metadata.labels) && !has(object.metadata.annotations) && !has(podSpec.serviceAccountName) && " +
			"!object.spec.?template.?metadata.?labels.?tier.hasValue()"
		policies := loader.Options{Paths: []string{File(t, rule("Deployment, Pod", "!("+unchanged+")", path, "'a'"))}}
		_, usual := plan(t, policies, fix.Options{}, object)
		_, safe := plan(t, policies, fix.Options{Safe: true}, object)
		if len(usual.Patch) == 0 || len(safe.Patch) > 0 {
			t.Errorf("%s: the patch is %s, and the safe one %s", path, usual.Patch, safe.Patch)
		}
	}
}

func TestAPatchThatRewritesAListHoldsOnlyWhatIsNew(t *testing.T) {
	policies := File(t, rule("Pod", "'--tls' in containers[0].args", "/spec/containers/0/args", "['--tls'] + containers[0].args"))
	result, f := plan(t, loader.Options{Paths: []string{policies}}, fix.Options{}, Pod("a", "args: [hunter2]"))
	found := result.Findings[0]
	if all, _ := json.Marshal(slices.Concat(found.Patch, found.Guards, f.Patch)); strings.Count(string(all), "--tls") != 2 || strings.Contains(string(all), "hunter2") {
		t.Errorf("the patches are %s", all)
	}
}
