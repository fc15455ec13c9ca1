package clusterclass

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const (
	v1beta1 = `
apiVersion: cluster.x-k8s.io/v1beta1
spec:
  variables: [{name: region}]
  infrastructure: {ref: {apiVersion: x/v1, kind: Infra}}
  controlPlane: {ref: {apiVersion: x/v1, kind: Plane}, machineInfrastructure: {ref: {apiVersion: x/v1, kind: Machine}}}
  workers:
    machineDeployments:
      - {class: linux-small, template: {bootstrap: {ref: {apiVersion: x/v1, kind: Boot}}, infrastructure: {ref: {apiVersion: x/v1, kind: Machine}}}}
    machinePools:
      - {class: spot, template: {infrastructure: {ref: {apiVersion: x/v1, kind: Pool}}}}
  patches: `
	v1beta2 = `
apiVersion: cluster.x-k8s.io/v1beta2
spec:
  variables: [{name: region}]
  infrastructure: {templateRef: {apiVersion: x/v1, kind: Infra}}
  controlPlane: {templateRef: {apiVersion: x/v1, kind: Plane}, machineInfrastructure: {templateRef: {apiVersion: x/v1, kind: Machine}}}
  workers:
    machineDeployments:
      - {class: linux-small, bootstrap: {templateRef: {apiVersion: x/v1, kind: Boot}}, infrastructure: {templateRef: {apiVersion: x/v1, kind: Machine}}}
    machinePools:
      - {class: spot, infrastructure: {templateRef: {apiVersion: x/v1, kind: Pool}}}
  patches: `
)

func selecting(kind, match string) string {
	return `[{name: a, definitions: [{selector: {apiVersion: x/v1, kind: ` + kind + `, matchResources: {` + match + `}}}]}]`
}

func stepping(step string) string {
	return `[{name: a, definitions: [{selector: {apiVersion: x/v1, kind: Infra, matchResources: {infrastructureCluster: true}}, jsonPatches: [{` + step + `}]}]}]`
}

func from(source string) string {
	return stepping(`op: add, path: /spec/a, valueFrom: {` + source + `}`)
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// faultsOf lists "rule field", with the common parts of paths shortened to P, S, M and J.
func faultsOf(t *testing.T, text string) string {
	t.Helper()
	shorten := strings.NewReplacer("spec.patches[0].definitions[0].selector.matchResources", "M", "spec.patches[0].definitions[0].selector", "S",
		"spec.patches[0].definitions[0].jsonPatches[0]", "J", "spec.patches[0]", "P")
	var found []string
	for _, violation := range validate(parse(t, text)) {
		found = append(found, violation.Rule+" "+shorten.Replace(violation.Field))
	}
	return strings.Join(found, "; ")
}

func TestRulesOfBothVersions(t *testing.T) {
	for _, c := range []struct{ patches, want string }{
		{`[]`, ""},
		{`[{name: a, definitions: []}]`, ""},
		{`[{definitions: []}]`, "patch-name P.name"},
		{`[{name: inline, definitions: []}]`, "patch-name P.name"},
		{`[{name: a, definitions: []}, {name: a, definitions: []}]`, "patch-name spec.patches[1].name"},
		{`[{name: a}]`, "patch-source P"},
		{`[{name: a, definitions: [], external: {}}]`, "patch-source P; patch-source P.external"},
		{`[{name: a, definitions: [], enabledIf: '{{ semverCompare ">1" .v }}'}]`, ""},
		{`[{name: a, definitions: [], enabledIf: '{{ if .a }}'}]`, "template P.enabledIf"},
		{`[{name: a, definitions: [], enabledIf: '{{ env "HOME" }}'}]`, "template P.enabledIf"},

		{selecting("Infra", "controlPlane: false, machinePoolClass: {names: []}"), "selector S"},
		{selecting("Plane", "controlPlane: true"), ""},
		{selecting("Machine", "controlPlane: true, machineDeploymentClass: {names: [linux-small, '*', 'linux-*', '*-small']}"), ""},
		{selecting("Boot", "machineDeploymentClass: {names: [linux-small]}"), ""},
		{selecting("Pool", "machinePoolClass: {names: [spot]}"), ""},
		{selecting("Pool", "infrastructureCluster: true, controlPlane: true"), "selector M.infrastructureCluster; selector M.controlPlane"},
		{selecting("Pool", "machineDeploymentClass: {names: [spot]}"), "selector M.machineDeploymentClass.names[0]"},
		{selecting("Boot", "machineDeploymentClass: {names: [linux]}"), "selector M.machineDeploymentClass.names[0]"},
		{selecting("Pool", "machinePoolClass: {names: ['*po*', 's*t', '-*', 'sp*']}"),
			"selector M.machinePoolClass.names[0]; selector M.machinePoolClass.names[1]; selector M.machinePoolClass.names[2]"},

		{stepping("op: remove, path: /spec/a"), ""},
		{stepping("op: move, path: /spec/a/1"), "operation J.op"},
		{stepping("op: remove, path: /specx"), "path J.path"},
		{stepping("op: remove, path: /spec/a/0"), "path J.path"},
		{stepping("op: replace, path: /spec/a/0/b/1, value: 1"), "path J.path"},
		{stepping("op: add, path: /spec/a/0/b/-, value: false"), ""},
		{stepping("op: add, path: /spec/a/1, value: 1"), "path J.path"},
		{stepping("op: add, path: /spec/a"), "value J"},
		{stepping("op: add, path: /spec/a, value: '', valueFrom: {variable: region}"), "value J"},
		{from(""), "value J.valueFrom"},
		{from("template: a, variable: region"), "value J.valueFrom"},
		{from("template: '{{'"), "template J.valueFrom.template"},
		{from("variable: 'region[0].zone'"), ""},
		{from("variable: builtin.machinePool"), ""},
		{from("variable: builtin.cluster.metadata.labels"), ""},
		{from("variable: builtin.cluster."), "variable J.valueFrom.variable"},
		{from("variable: builtin.controlPlane.class"), "variable J.valueFrom.variable"},
		{from("variable: builtin"), "variable J.valueFrom.variable"},
		{from("variable: regions"), "variable J.valueFrom.variable"},
		{from("variable: '.['"), "variable J.valueFrom.variable"},

		{`{name: a}`, "well-formed spec.patches"},
		{`[{name: a, definitions: 3}, {name: b}]`, "well-formed P.definitions; patch-source spec.patches[1]"},
		{selecting("Plane", "controlPlane: 'true'"), "well-formed M.controlPlane; selector S"},
	} {
		for _, class := range []string{v1beta1, v1beta2} {
			if got := faultsOf(t, class+c.patches); got != c.want {
				t.Errorf("%s, %s:\n got %q\nwant %q", strings.Fields(class)[1], c.patches, got, c.want)
			}
		}
	}
}

func TestRulesThatDifferByVersion(t *testing.T) {
	for _, c := range []struct{ patches, v1beta1, v1beta2 string }{
		{`[{name: a, external: {generateExtension: x}}]`, "", "patch-source P.external"},
		{`[{name: a, external: {validateTopologyExtension: x}}]`, "patch-source P.external", ""},
		{stepping("op: add, path: /spec, value: {}"), "path J.path", ""},
		{from("template: ''"), "", "value J.valueFrom"},
		{from("template: '', variable: region"), "value J.valueFrom", ""},
		{from("variable: builtin.cluster.network.ipFamily"), "", "variable J.valueFrom.variable"},
	} {
		if old, current := faultsOf(t, v1beta1+c.patches), faultsOf(t, v1beta2+c.patches); old != c.v1beta1 || current != c.v1beta2 {
			t.Errorf("%s: got %q and %q, want %q and %q", c.patches, old, current, c.v1beta1, c.v1beta2)
		}
	}
}

func TestFindingFollowsItsPatch(t *testing.T) {
	before := validate(parse(t, v1beta2+`[{name: broken}]`))
	after := validate(parse(t, v1beta2+`[{name: new, definitions: []}, {name: broken}]`))
	if before[0].Instance != after[0].Instance || after[0].Field != "spec.patches[1]" {
		t.Errorf("before %+v, after %+v", before, after)
	}
}

func TestSilentWhereNotServed(t *testing.T) {
	if plan := New().Plan(snapshot.NewCatalog(nil, snapshot.Guarantees{})); len(plan.Targets) > 0 || plan.State != finding.Evaluated {
		t.Errorf("plan = %+v", plan)
	}
}

// Whatever replaces a value, nothing panics, and every violation is of a listed rule and has its own identity.
func TestAnyValueAnywhere(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		object := parse(t, rapid.SampledFrom([]string{v1beta1, v1beta2}).Draw(r, "class")+
			rapid.SampledFrom([]string{from("variable: region"), selecting("Pool", "machinePoolClass: {names: ['*']}")}).Draw(r, "patches"))
		object["spec"] = damage(r, object["spec"])
		seen := map[string]bool{}
		for _, violation := range validate(object) {
			key := violation.Rule + " " + violation.Instance
			if seen[key] || !slices.ContainsFunc(Rules(), func(rule finding.Rule) bool { return rule.Name == violation.Rule }) {
				r.Fatalf("repeated or unknown: %+v", violation)
			}
			seen[key] = true
		}
	})
}

func damage(r *rapid.T, value any) any {
	if rapid.IntRange(0, 14).Draw(r, "roll") == 7 {
		return rapid.SampledFrom([]any{nil, "", "*", ".", int64(1), true, []any{nil, "a"}, map[string]any{}}).Draw(r, "value")
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = damage(r, value[key])
		}
	case []any:
		for i := range value {
			value[i] = damage(r, value[i])
		}
	}
	return value
}
