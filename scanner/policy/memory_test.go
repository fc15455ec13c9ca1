package policy_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestJMESPathsPatchesAndMutationsTakeNoMoreMemory(t *testing.T) {
	CapMemory(t)
	audit := func(rule string) string {
		return Native("AuditPolicy", "p", "match: {kinds: [{kinds: [ConfigMap]}]}, rules: [{name: r, "+rule+"}]")
	}
	path := func(path string) string { return audit(fmt.Sprintf("path: %q, condition: MustExist", path)) }
	mutating := func(kind, field, expression string, variables ...string) string {
		return Object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "p", fmt.Sprintf(
			"spec: {%s, reinvocationPolicy: Never, variables: [%s], mutations: [{patchType: %s, %s: {expression: %q}}]}",
			Rules("", "configmaps"), strings.Join(variables, ", "), kind, field, expression))
	}
	objects := []string{`{name: v0, expression: "Object{}"}`}
	for i := range 45 {
		objects = append(objects, fmt.Sprintf(`{name: v%d, expression: "Object{a: variables.v%d, b: variables.v%[2]d}"}`, i+1, i))
	}
	const manyTimes = "lists.range(9999).map(i, object)"
	const patch = "[JSONPatch{op: 'add', path: '/data/x', value: " + manyTimes + "}]"
	for name, test := range map[string]struct{ policy, want string }{
		"flatten":     {path("@" + strings.Repeat(" | [@, @][]", 40)), "error: "},
		"to_string":   {path(strings.Repeat("to_string([", 40) + "@" + strings.Repeat("])", 40)), "error: "},
		"quoted":      {path("@" + strings.Repeat(" | {a: @, b: @}", 40) + " | abs(@)"), "error: "},
		"join":        {path("data.s" + strings.Repeat(" | join(@, [@, @, @])", 12)), "error: "},
		"literals":    {path("[@]" + strings.Repeat(" | [*].[`["+strings.Repeat("1,", 99)+"1]`][][]", 6)), "error: "},
		"ordinary":    {path("{a: data.s, b: join(',', keys(data))}.b == 'x' || length(to_string(@)) < `5`"), "fail: "},
		"patch":       {audit(fmt.Sprintf("expression: 'false', patchExpression: %q", patch)), "fail: "},
		"items":       {audit(`expression: 'false', itemsExpression: "lists.range(9999).map(i, object.data.s)"`), "items are unknown"},
		"JSON patch":  {mutating("JSONPatch", "jsonPatch", patch), "error: "},
		"copies":      {mutating("JSONPatch", "jsonPatch", "lists.range(40).map(i, JSONPatch{op: 'copy', from: '/data', path: '/data/' + string(i)})"), "more than 64 MiB"},
		"merge":       {mutating("ApplyConfiguration", "applyConfiguration", "Object{data: "+manyTimes+"}"), "more than 64 MiB"},
		"Object type": {mutating("ApplyConfiguration", "applyConfiguration", "Object{data: variables.v45}", objects...), "more than 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, test.policy, LargeConfigMaps(1, 100_000)...), test.want)
		})
	}
	t.Run("one large patch for many objects", func(t *testing.T) {
		large := mutating("JSONPatch", "jsonPatch", "[JSONPatch{op: 'add', path: '/data/x', value: '"+strings.Repeat("x", 90_000)+"'}]")
		if outcome := ScanWithinMemory(t, large, LargeConfigMaps(400, 1)...); outcome != "fail: the policy would change the object: add /data/x" {
			t.Errorf("outcome = %.600s", outcome)
		}
	})
	t.Run("messages", func(t *testing.T) {
		var expressions []string
		for i := range 100 {
			expressions = append(expressions, fmt.Sprintf("object.data.i == 'x%d' ||> string(object.data.s + object.data.i)", i))
		}
		outcome := ScanWithinMemory(t, Validating("p", Rules("", "configmaps"), expressions...), LargeConfigMaps(1000, 4000)...)
		WantOutcome(t, outcome, "more than 32 MiB in this scan")
	})
}
