package clusterpolicy_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// anyValue has few keys and scalars, so that objects often differ in just one place.
func anyValue(t *rapid.T, depth int, keys, scalars []string) string {
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth == 0 || kind == 0:
		return pick(t, scalars...)
	case kind == 1:
		elements := make([]string, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range elements {
			elements[i] = anyValue(t, depth-1, keys, scalars)
		}
		return "[" + strings.Join(elements, ", ") + "]"
	}
	var entries []string
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 0, 2, rapid.ID).Draw(t, "keys") {
		entries = append(entries, key+": "+anyValue(t, depth-1, keys, scalars))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func anyQuery(t *rapid.T, root string) string {
	query := root
	for range rapid.IntRange(0, 3).Draw(t, "steps") {
		query = fmt.Sprintf(pick(t, "%s.a", "%s.a", "%s.b", "%s[0]", "%s[]", "%s[*]", "%s.*", "%s[1:]", "%s[?a]", "%s[?a == b]", "%s[?@ == 'x']", "%s.[a, b]", "%s.{a: b}",
			"(%s || 'x')", "(!(%s))", "(%s && request.object.spec.b)", "(%s | @)", "length(%s)", "keys(%s)", "not_null(%s, 'x')", "type(%s)", "to_array(%s)", "map(&a, %s)"), query)
	}
	return query
}

func anyCheck(t *rapid.T, root string, depth int) string {
	switch pick(t, "deny", "pattern", "foreach") {
	case "pattern":
		scalars := []string{"x", "'*'", "'!x'", "1", "null", fmt.Sprintf("%q", "{{ "+anyQuery(t, root)+" }}")}
		return "pattern: {" + pick(t, "spec", "a") + ": " + anyValue(t, 3, []string{"a", "b", "'(a)'", "'=(b)'", "'X(a)'", "'<(b)'"}, scalars) + "}"
	case "foreach":
		if depth > 0 {
			return fmt.Sprintf("foreach: [{list: %q, %s %s}]", anyQuery(t, root), pick(t, "", "", "elementScope: false,"), anyCheck(t, "element", depth-1))
		}
	}
	return fmt.Sprintf("deny: {conditions: [{key: %q, operator: %s, value: %s}]}", pick(t, "", "", "as ")+"{{ "+anyQuery(t, root)+" }}",
		pick(t, "Equals", "NotEquals", "AnyIn", "GreaterThan"), pick(t, "x", "1", "true", "[x]", "'*x*'"))
}

// Scan fails where objects that agree on what a rule is thought to read do not get the same verdict.
func TestObjectsThatShareAVerdictWouldEachGetIt(t *testing.T) {
	anyWidget := rapid.Custom(func(t *rapid.T) string { return anyValue(t, 3, []string{"a", "b"}, []string{"x", "z", "1", "''"}) })
	var objects []string
	for seed := range 150 {
		objects = append(objects, Object("example.com/v1", "Widget", fmt.Sprint("w", seed), "spec: "+anyWidget.Example(seed)))
	}
	rapid.Check(t, func(r *rapid.T) {
		var policies []string
		for i := range 4 {
			context := fmt.Sprintf("context: [{name: v, variable: {jmesPath: %q, default: x}}], ", anyQuery(r, "request.object.spec"))
			rule := KyvernoRule("r", "Widget", context+"validate: {"+anyCheck(r, pick(r, "request.object.spec", "v"), 2)+"}")
			policies = append(policies, ClusterPolicy(fmt.Sprint("p", i), "", rule))
		}
		Scan(failing{t, r}, Join(policies...), objects...)
	})
}

// failing lets a property fail in a helper that needs a whole test.
type failing struct {
	testing.TB
	property *rapid.T
}

func (f failing) Fatalf(format string, args ...any) { f.property.Fatalf(format, args...) }

func FuzzRule(f *testing.F) {
	for _, test := range patterns() {
		f.Add("validate: {pattern: {spec: "+test[0]+"}}", test[1])
	}
	for _, test := range conditions() {
		f.Add("validate: {deny: {conditions: [{key: "+test[0]+", operator: "+test[1]+", value: "+test[2]+"}]}}", "{}")
	}
	for _, query := range truths()[:6] {
		f.Add("context: [{name: x, apiCall: {urlPath: /api/v1/namespaces}}], "+Deny(query, "Equals", "'{{ x.items }}'"), "{a: [1]}")
	}
	f.Fuzz(func(t *testing.T, rule, spec string) {
		if _, err := loader.New(loader.Options{Paths: []string{File(t, on("Widget", rule))}}); err != nil {
			if strings.Contains(err.Error(), "crashed") || !strings.Contains(err.Error(), "given.yaml") && !strings.Contains(err.Error(), "found no policies") {
				t.Fatal(err)
			}
			return
		}
		for _, found := range Scan(t, on("Widget", rule), widget(spec), Namespace("a", "")).Findings {
			if strings.Contains(found.Message, "the policy crashed") {
				t.Fatal(found.Message)
			}
		}
	})
}
