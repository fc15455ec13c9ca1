package native_test

import (
	"encoding/json"
	"fmt"

	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func onConfigMaps(expression string) string {
	return policy("kinds: [{kinds: [ConfigMap]}]", fmt.Sprintf("expression: %q", expression))
}

func TestIndexesStayWithinMemory(t *testing.T) {
	CapMemory(t)
	// Each new path has every object decoded, and that never ends where each object brings its own.
	computed := onConfigMaps("[1, 2, 3, 4, 5, 6, 7, 8].all(n, size(lookup.where('configmaps', '', 'data.' + object.data.i + string(n), 'a')) == 0)")
	WantOutcome(t, ScanWithinMemory(t, computed, LargeConfigMaps(300, 10)...), "at most 32 different paths")

	var calls []string
	for i := range 33 {
		calls = append(calls, fmt.Sprintf("size(lookup.where('configmaps', '', 'data.k%d', 'a')) == 0", i))
	}
	Refused(t, onConfigMaps(strings.Join(calls, " && ")), "at most 32 different paths")
	Want(t, Scan(t, onConfigMaps(strings.Join(calls[1:], " && ")), ConfigMap("a", "")))
}

func TestLongTextsAreFoundAndTooManyAreAGap(t *testing.T) {
	long := strings.Repeat("a", 100)
	twins := onConfigMaps("size(lookup.where('configmaps', '', 'data.s', object.data.s)) == 1")
	Want(t, Scan(t, twins, ConfigMap("a", "s: "+long), ConfigMap("b", "s: "+long), ConfigMap("c", "s: "+long+"a")), "p ConfigMap default/a", "p ConfigMap default/b")

	names := make([]string, 60_000)
	for i := range names {
		names[i] = fmt.Sprint("n", i)
	}
	crowded := Object("example.com/v1", "Crowd", "a", "names: ["+strings.Join(names, ", ")+"]")
	for _, path := range []string{"'names[]'", "object.data.path"} {
		result := Scan(t, onConfigMaps("size(lookup.where('crowds.example.com', '', "+path+", 'n1')) == 0"), crowded, ConfigMap("a", "path: 'names[]'"))
		if len(result.Findings) > 0 || len(result.Gaps) == 0 || !strings.Contains(fmt.Sprint(result.Gaps), "too many") {
			t.Errorf("%s gives %q, and the gaps %v", path, Lines(result), result.Gaps)
		}
	}
}

func TestIndexesSelectWhatKubernetesSelects(t *testing.T) {
	key := rapid.SampledFrom([]string{"a", "b", "c"})
	value := rapid.SampledFrom([]string{"p", "q", ""})
	operator := rapid.SampledFrom([]metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"})
	term := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		term := metav1.LabelSelectorRequirement{Key: key.Draw(t, "key"), Operator: operator.Draw(t, "operator")}
		if strings.HasSuffix(string(term.Operator), "In") {
			term.Values = rapid.SliceOfN(value, 1, 3).Draw(t, "values")
		}
		return term
	})
	asJSON := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	listing := func(kind, call string) string {
		return Native("AuditPolicy", strings.ToLower(kind), fmt.Sprintf(`match: {kinds: [{kinds: [%s]}]},
			rules: [{name: r, expression: 'false', messageExpression: "'of ' + %s.map(o, o.metadata.name).join('')"}]`, kind, call))
	}
	policies := Loader(t, loader.Options{Paths: []string{File(t,
		listing("PodDisruptionBudget", "lookup.labelled('pods', '', object.spec.selector)"),
		listing("Pod", "lookup.selecting('poddisruptionbudgets.policy', '', 'spec.selector', podLabels)"))}})
	rapid.Check(t, func(t *rapid.T) {
		sets := rapid.SliceOfN(rapid.MapOf(key, value), 4, 4).Draw(t, "labels")
		var objects []string
		want := map[string]string{}
		for i, set := range sets {
			objects = append(objects, Pod(fmt.Sprintf("p%d, labels: %s", i, asJSON(set)), ""))
			given := metav1.LabelSelector{MatchExpressions: rapid.SliceOfN(term, 0, 2).Draw(t, "terms")}
			objects = append(objects, Object("policy/v1", "PodDisruptionBudget", fmt.Sprint("b", i), "spec: {selector: "+asJSON(given)+"}"))
			selector, _ := metav1.LabelSelectorAsSelector(&given)
			for k := range sets {
				if selector.Matches(labels.Set(sets[k])) {
					want[fmt.Sprint("b", i)] += fmt.Sprint("p", k)
					want[fmt.Sprint("p", k)] += fmt.Sprint("b", i)
				}
			}
		}
		result, err := scanner.New(Source(objects...), policies, scanner.Options{}).Scan(t.Context(), scanner.Cluster{})
		if err != nil || len(result.Findings) != len(objects) {
			t.Fatal(err, result)
		}
		for _, f := range result.Findings {
			if f.Message != strings.TrimSpace("of "+want[f.Resource.Name]) {
				t.Fatalf("%s has %q, want %q", f.Resource, f.Message, want[f.Resource.Name])
			}
		}
	})
}
