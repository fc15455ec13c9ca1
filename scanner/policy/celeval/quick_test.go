package celeval_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// grammar has the forms of each type: B for bool, N for a number, S for a string, L for a list of
// strings and D for a value of any type. The first two forms of each hold no other expression.
func grammar() map[byte][]string {
	return map[byte][]string{
		'B': {
			"has(object.extra)", "object.flag", "§B && §B", "§B || §B", "!§B", "§D == §D", "§N < §N", "§S in §L", "§S in ['a', 'ab']", "§S in object.labels",
			"§S.contains(§S)", "§S.startsWith(§S)", "§S.matches('^a+b?$')", "§S.matches(§S)", "isQuantity(§S)", "sets.intersects(§L, §L)",
			"§L.all(x, §B || x == §S)", "§L.exists(x, x.endsWith(§S))", "§L.exists_one(x, x == §S)", "object.labels.all(k, v, k != v)",
			"object.?extra.or(object.?text).hasValue()", "§L.isSorted()", "isURL(§S)",
		},
		'N': {"2", "object.count", "§N + §N", "§N / §N", "size(§L)", "size(§S)", "int(§S)", "§S.indexOf(§S)", "(§B ? §N : §N)", "object.?missing.orValue(§N)"},
		'S': {
			"'a'", "object.text", "§S + §S", "§L[§N]", "object.labels[§S]", "object.labels[?§S].orValue(§S)", "§S.replace(§S, §S)", "§S.replace('a', §S, §N)",
			"§L.join(§S)", "§S.upperAscii()", "§S.substring(§N)", "string(§D)", "'%s-%d'.format([§S, §N])", "§S.find('[ab]+')", "cel.bind(y, §S, y + y)",
			"strings.quote(§S)", "§L.first().orValue('')", "(§B ? §S : §S)", "dyn(§D)",
		},
		'L': {
			"['b', 'a']", "object.list", "§L + §L", "[string(§S), string(§S)]", "§S.split(§S)", "§S.findAll('a|b')", "§S.findAll('a', §N)", "§L.map(x, x + §S)",
			"§L.filter(x, §B && x != §S)", "§L.sort()", "§L.distinct()", "§L.reverse()", "§L.slice(0, §N)", "[dyn(§L), dyn(§L)].flatten()",
			"§L.transformMap(i, x, x + §S).transformList(i, x, x).sort()", "lists.range(§N).map(i, string(i))",
		},
		'D': {"object.extra", "object.missing", "dyn(§B)", "dyn(§N)", "dyn(§S)", "dyn(§L)", "dyn({'k': §S})", "dyn(§D + §D)"},
	}
}

func drawExpression(t *rapid.T, kind byte, depth int) string {
	forms := grammar()[kind]
	if depth == 0 {
		forms = forms[:2]
	}
	parts := strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "§")
	for i, part := range parts[1:] {
		parts[i+1] = "(" + drawExpression(t, part[0], depth-1) + ")" + part[1:]
	}
	return strings.Join(parts, "")
}

// drawObject has values on both sides of the sizes at which a quick run gives up.
func drawObject(t *rapid.T) map[string]any {
	text := rapid.SampledFrom([]string{"a", "", "ab", "b", "1", "1Gi", "(", "é/a", strings.Repeat("ab", 100), strings.Repeat("a", 201), strings.Repeat("b", 4097)})
	list := make([]any, rapid.SampledFrom([]int{2, 0, 1, 3, 20, 21, 257}).Draw(t, "length"))
	for i := range list {
		list[i] = "x"
		if i < 3 {
			list[i] = text.Draw(t, "element")
		}
	}
	return map[string]any{
		"text": text.Draw(t, "text"), "list": list, "flag": rapid.Bool().Draw(t, "flag"), "count": rapid.Int64Range(-1, 3).Draw(t, "count"),
		"labels": map[string]any{"a": text.Draw(t, "label")}, "extra": rapid.SampledFrom([]any{nil, "a", int64(1), 1.0, []any{"a"}}).Draw(t, "extra"),
	}
}

func describe(value ref.Val, err error) string {
	if err != nil {
		return "error"
	}
	return value.Type().TypeName() + " " + types.Format(value)
}

// The third party is cel-go as the API server sets it up, with none of our steps in it.
func TestTheQuickPathTheTrackedOneAndKubernetesAgree(t *testing.T) {
	dialect, err := celeval.Lazy(func() celeval.Additions { return celeval.Additions{Options: []cel.EnvOption{ext.Bindings()}} })()
	if err != nil {
		t.Fatal(err)
	}
	plain, err := environment.MustBaseEnvSet(version.MajorMinor(1, snapshot.LibraryMinor)).StoredExpressionsEnv().Extend(ext.Bindings(), cel.Variable("object", cel.DynType))
	if err != nil {
		t.Fatal(err)
	}
	in, err := policy.NewInput(&policy.World{}, Source(ConfigMap("a", "")).Objects()[0], fields.Everything())
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			source := drawExpression(t, rapid.SampledFrom([]byte("BNSL")).Draw(t, "type"), 3)
			program := dialect.NewProgram()
			expression, err := program.Compile(source, nil)
			if err != nil {
				counts["refused"]++
				continue
			}
			bindings := celeval.Bindings{Input: in, Object: drawObject(t)}
			var outcome, message string
			evaluate := func(run *celeval.Run) policy.Verdict {
				value, err := run.Eval(expression)
				outcome = describe(value, err)
				message = fmt.Sprint(err)
				return policy.Verdict{}
			}
			overran := program.Tracked(bindings, evaluate).Overrun > 0
			tracked, trackedMessage := outcome, message
			switch _, finished := program.Quickly(bindings, evaluate); {
			case !finished:
				counts["abandoned"]++
			case strings.Contains(trackedMessage, "internal error: interface conversion"):
				counts["cel-go's cost tracker crashed"]++ // It does where a list function's argument is an error.
			case outcome != tracked || message != trackedMessage:
				t.Fatalf("%s\nquick:   %.300s, %.300s\ntracked: %.300s, %.300s", source, outcome, message, tracked, trackedMessage)
			default:
				counts[strings.Fields(outcome)[0]]++
			}
			if theirs := evaluatePlainly(plain, source, bindings.Object); !overran && theirs != tracked {
				t.Fatalf("%s\nKubernetes: %.300s\ntracked:    %.300s, %.300s", source, theirs, tracked, trackedMessage)
			}
		}
	})
	t.Log(counts)
	for _, outcome := range []string{"bool", "int", "string", "list", "error", "abandoned"} {
		if counts[outcome] < 20 {
			t.Errorf("only %d cases came to %s", counts[outcome], outcome)
		}
	}
}

func evaluatePlainly(env *cel.Env, source string, object map[string]any) string {
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return issues.Err().Error()
	}
	program, err := env.Program(checked)
	if err != nil {
		return err.Error()
	}
	value, _, err := program.Eval(map[string]any{"object": object})
	return describe(value, err)
}
