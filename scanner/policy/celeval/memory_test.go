package celeval_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

func TestAFunctionMustBeBoundedOrHarmless(t *testing.T) {
	repeat := cel.Function("repeat", cel.Overload("repeat", []*cel.Type{cel.StringType}, cel.StringType, cel.UnaryBinding(func(v ref.Val) ref.Val { return v })))
	_, err := celeval.Lazy(func() celeval.Additions { return celeval.Additions{Options: []cel.EnvOption{repeat}} })()
	if !strings.Contains(fmt.Sprint(err), "repeat is neither bounded nor listed as harmless") {
		t.Errorf("error = %v", err)
	}
}

// tenantPolicy has the variables s, of the object; huge, which is 200 times that; and many, which
// holds the object so often that it cannot be written out.
func tenantPolicy(expression string, variables ...string) string {
	variables = append([]string{
		"s: string(object.data.s)", "huge: variables.s.replace('a', '" + strings.Repeat("a", 200) + "')", "many: lists.range(20000).map(i, object)",
	}, variables...)
	for i, variable := range variables {
		name, source, _ := strings.Cut(variable, ": ")
		variables[i] = fmt.Sprintf("{name: %s, expression: %q}", name, source)
	}
	return Object("policies.kyverno.io/v1", "NamespacedValidatingPolicy", "tenant/p",
		"spec: {"+Rules("", "configmaps")+", variables: ["+strings.Join(variables, ", ")+"], "+Validations(expression)+"}")
}

// hostileCall gives each parameter the worst value of its type. It is empty for a function that
// expressions cannot call by name.
func hostileCall(name string, overload *decls.OverloadDecl) string {
	var args []string
	for _, t := range overload.ArgTypes() {
		arg := map[types.Kind]string{
			types.StringKind: "variables.huge", types.BytesKind: "bytes(variables.s)", types.IntKind: "1000000000",
			types.ListKind: "variables.many", types.DynKind: "variables.many", types.TypeParamKind: "object",
		}[t.Kind()]
		switch t.String() {
		case "list(string)":
			arg = "variables.s.split('')"
		case "kubernetes.URL":
			arg = "url('/?' + variables.s.replace('a', 'a&'))"
		}
		if arg == "" || strings.Contains(name, "@") {
			return ""
		}
		args = append(args, "dyn("+arg+")")
	}
	switch {
	case name == "_+_":
		return args[0] + " + " + args[1]
	case overload.IsMemberFunction():
		return args[0] + "." + name + "(" + strings.Join(args[1:], ", ") + ")"
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func TestNoFunctionOfKubernetesTakesTheMemory(t *testing.T) {
	CapMemory(t)
	dialect, err := celeval.Lazy(func() celeval.Additions {
		return celeval.Additions{Options: []cel.EnvOption{ext.Encoders(ext.EncodersVersion(0)), ext.Regex()}}
	})()
	if err != nil {
		t.Fatal(err)
	}
	tried := map[string]bool{}
	for name, function := range dialect.Growing() {
		for _, overload := range function.OverloadDecls() {
			call := hostileCall(name, overload)
			if call == "" || tried[call] {
				continue
			}
			tried[call] = true
			t.Run(overload.ID(), func(t *testing.T) {
				outcome := ScanWithinMemory(t, tenantPolicy("lists.range(30).map(i, dyn("+call+")).size() > 0"), LargeConfigMaps(1, 100_000)...)
				if strings.HasPrefix(outcome, "refused") {
					t.Error(outcome)
				}
			})
		}
	}
}

func TestAPolicyThatGrowsGetsAnError(t *testing.T) {
	CapMemory(t)
	const s = "variables.s"
	repeated := func(text string) string { return s + ".replace('a', '" + text + "')" }
	for name, value := range map[string]string{
		"replace":          s + ".replace('a', " + s + ")",
		"join":             s + ".split('').join(" + s + ")",
		"split":            "variables.huge.split('')",
		"format":           "'%s'.format([variables.many])",
		"precision":        "dyn('%.999999999f').format([1.0])",
		"findAll":          "variables.huge.findAll('a')",
		"regex.replace":    "regex.replace(" + s + ", 'a', " + s + ")",
		"references":       "regex.replace(" + s + ", '.+', " + repeated(`\\0`) + ")",
		"pattern":          "'a'.matches(" + s + ".substring(97000).replace('a', 'a{1000}'))",
		"groups":           s + ".matches(" + s + ".substring(90000).replace('a', '(a?)'))",
		"classes":          "'a'.matches(" + repeated(`\\pL`) + ")",
		"quantity":         "quantity('1e999999999').add(1)",
		"isQuantity":       "isQuantity('1e-999999999')",
		"range":            "lists.range(1000000000)",
		"twice in a map":   "[1, 2].transformMapEntry(i, v, {variables.many: 1})",
		"through a map":    "json.marshal(lists.range(20000).transformMap(i, v, object))",
		"json.marshal":     "json.marshal(variables.many)",
		"json.unmarshal":   "json.unmarshal('[' + " + repeated(strings.Repeat("{},", 60)) + " + '1]')",
		"yaml.parse":       "yaml.parse('[' + " + repeated(strings.Repeat("{},", 60)) + " + '1]')",
		"yaml alias":       "yaml.parse('[&a ' + " + s + " + " + s + ".substring(80000).replace('a', ',*a') + ']')",
		"gzip.compress":    "gzip.compress(variables.huge)",
		"gzip.decompress":  "cel.bind(z, gzip.compress(" + repeated("aaaaaaaaaa") + "), lists.range(999).map(i, gzip.decompress(z)))",
		"x509.decode":      "x509.decode(variables.huge)",
		"image":            "image(variables.huge)",
		"hash":             "sha256(variables.huge + 'a')",
		"service account":  "parseServiceAccount(variables.huge)",
		"listObjToMap":     "listObjToMap(variables.many, variables.many, 'kind', 'data')",
		"lookup":           "resource.Get('v1', 'configmaps', variables.huge)",
		"many lookups":     "lists.range(9999).map(i, resource.Get('v1', 'configmaps', string(i) + " + s + ") == null)",
		"kept comparisons": "lists.range(9999).map(i, " + s + ".upperAscii())",
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, tenantPolicy("dyn("+value+") != null"), LargeConfigMaps(1, 100_000)...), "error: ")
		})
	}
}

func TestManyObjectsAndCoresTakeNoMoreMemory(t *testing.T) {
	CapMemory(t)
	const large = "variables.s.replace('a', variables.s)" // 36 MB
	for name, test := range map[string]struct {
		policy        string
		count, length int
		want          string
	}{
		"within the limit": {tenantPolicy("request.name.endsWith('00') ? " + large + " == '' : true"), 1000, 6000, "fail: "},
		"error texts":      {tenantPolicy("object.data[variables.huge + request.name] == ''"), 600, 5000, "error: "},
		"parts of a text":  {tenantPolicy("request.name == '' ||> (request.name + '/' + variables.huge).split('/')[0]"), 600, 5000, "fail: m1"},
		"looked-up objects": {
			tenantPolicy("request.name != 'm0' || resource.List('v1', 'configmaps').items.map(m, m).size() == 0"), 138, 500_000, "more than 64 MiB",
		},
		"lookups": {
			tenantPolicy("lists.range(500).all(i, resource.Get('v1', 'configmaps', request.name + string(i) + variables.s) == null)"),
			1000, 1000, "more than 32 MiB in this scan",
		},
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, test.policy, LargeConfigMaps(test.count, test.length)...), test.want)
		})
	}
}

func TestCompilingTakesNoMoreMemory(t *testing.T) {
	CapMemory(t)
	numbered := func(count int, format string) (all []string) {
		for i := range count {
			all = append(all, strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(format))
		}
		return all
	}
	for name, test := range map[string]struct{ policy, want string }{
		"doubled types":     {tenantPolicy("[1]" + strings.Repeat(".map(a, {a: a})", 40) + ".size() == 0"), "error: "},
		"through variables": {tenantPolicy("variables.v60 == null", append([]string{"v0: 1"}, numbered(60, "v#: {variables.v@: variables.v@}")...)...), ""},
		"deep types":        {tenantPolicy("[1]" + strings.Repeat(".map(a, "+strings.Repeat("[", 100)+"a"+strings.Repeat("]", 100)+")", 100) + " == []"), "nested lists"},
		"patterns":          {tenantPolicy(strings.Repeat("'a'.matches('"+strings.Repeat("a{1000}", 100)+"') && ", 100) + "true"), "when compiled"},
		"one pattern":       {tenantPolicy("'a'.matches('" + strings.Repeat("a{1000}", 3000) + "')"), "too large"},
		"many expressions":  {tenantPolicy("true", numbered(20000, "v#: object.a")...), "when compiled"},
		"long expression":   {tenantPolicy("[" + strings.Repeat("a.b+c.d+1,", 9900) + "1] == []"), "when compiled"},
		"long path":         {tenantPolicy("variables.v100 == 1", append([]string{"v0: object.data"}, numbered(100, "v#: variables.v@"+strings.Repeat(".a", 200))...)...), "error: "},
		"parentheses":       {tenantPolicy(strings.Repeat(strings.Repeat("(", 200)+"true"+strings.Repeat(")", 200)+"&&", 230) + "true"), "parentheses"},
		"nested loops":      {tenantPolicy(strings.Repeat("object.data.all(a, ", 40) + "true" + strings.Repeat(")", 40)), "nests more than"},
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, test.policy, LargeConfigMaps(1, 10)...), test.want)
		})
	}
}
