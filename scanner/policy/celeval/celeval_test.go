package celeval_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

func TestWhatExpressionsRead(t *testing.T) {
	dialect, err := celeval.Lazy(func() celeval.Additions { return celeval.Additions{} })()
	if err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"object.spec.volumes.all(v, !has(v.hostPath))":                                      "spec.volumes[].hostPath",
		"(object.spec.a + object.spec.?b.orValue([])).filter(c, c.x > 1).map(c, c.y) == []": "spec.a[].x.* spec.a[].y.* spec.b[].x.* spec.b[].y.*",
		"object.kind == 'Pod' ? object.spec.hostPID : object.spec.template.spec.hostPID":    "spec.hostPID.*",
		"object.metadata.labels[request.name] == 'x'":                                       "metadata.labels[] metadata.name",
		"object.spec == object.status":                                                      "spec.* status.*",
	} {
		program := dialect.NewProgram()
		expression, err := program.Compile(source, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := program.Uses(celeval.AtRest{Kind: "Pod"}, expression).ObjectReads().String(); got != want {
			t.Errorf("%s reads %q, want %q", source, got, want)
		}
	}
}

func TestWhatCannotBeJudgedAtRest(t *testing.T) {
	for expression, reason := range map[string]string{
		"request.userInfo.username != 'x'":                                        "userInfo",
		"variables.user != 'x'":                                                   "userInfo",
		"authorizer.path('/').check('get').allowed()":                             "authorizer",
		"object.data == oldObject.data":                                           "oldObject",
		"oldObject == null || object.data == oldObject.data":                      "only to updates",
		"request.operation != 'UPDATE' || has(object.data)":                       "only to updates",
		"object.data.all(k, oldObject == null || k in oldObject.data)":            "only to updates",
		"(request.operation == 'DELETE' ? oldObject : object).data.size() == 0":   "",
		"[object, oldObject].all(o, o == null || o.data.size() == 0)":             "",
		"[object, oldObject].all(o, o.data.size() == 0)":                          "oldObject",
		"[oldObject].all(o, o == null || o.data == object.data)":                  "oldObject",
		"oldObject != null && object.data == oldObject.data || !has(object.data)": "",
	} {
		result := Scan(t, Validating("p", Rules("", "configmaps")+", variables: [{name: user, expression: request.userInfo.username}]", expression, "true"), ConfigMap("a", "k: v"))
		rule := Policy(t, result, "p").Rules[0]
		if reason == "" {
			Want(t, result, "p ConfigMap default/a")
		} else if Want(t, result); rule.State != finding.NotAuditable || !strings.Contains(rule.Reason, reason) || rule.Judged != 0 {
			t.Errorf("%s: %+v, want a reason with %q", expression, rule, reason)
		}
	}
}

func TestAnExpensivePolicyEndsAsAnError(t *testing.T) {
	doubling := func(first, step string) string {
		variables := []string{"{name: v0, expression: \"" + first + "\"}"}
		for i := 1; i <= 45; i++ {
			variables = append(variables, fmt.Sprintf("{name: v%d, expression: %q}", i, strings.ReplaceAll(step, "V", fmt.Sprint("variables.v", i-1))))
		}
		return Validating("p", Rules("", "configmaps")+", variables: ["+strings.Join(variables, ",")+"]", "variables.v45 == variables.v45")
	}
	nearLimit := "lists.range(330).all(a, lists.range(330).all(b, a + b >= %d))"
	var many []string
	for i := range 30 {
		many = append(many, fmt.Sprintf(nearLimit, -i))
	}
	for name, policy := range map[string]string{
		"loops":  Validating("p", Rules("", "configmaps"), "lists.range(200).all(a, lists.range(200).all(b, lists.range(200).all(c, true)))"),
		"budget": Validating("p", Rules("", "configmaps"), many...),
		"text":   doubling("object.data.k", "V + V"),
		"joined": doubling("[object.data.k]", "V + V"),
		"nested": doubling("object.data.k", "dyn([V, V])"),
		"both":   doubling("object.data.k", "dyn([V] + [V])"),
	} {
		other := Validating("other", Rules("", "configmaps"), "false")
		t.Run(name, func(t *testing.T) {
			Want(t, Scan(t, Join(policy, other), ConfigMap("a", "k: v")), "p ConfigMap default/a!", "other ConfigMap default/a")
		})
	}
	long := strings.Repeat("x", 4000)
	pairwise := Validating("p", Rules("", "configmaps"), "object.data.all(a, object.data.all(b, object.data[a].contains(object.data[b])))")
	Want(t, Scan(t, pairwise, ConfigMap("long", "a: "+long+", b: "+long+", c: "+long), ConfigMap("short", "a: x, b: x")), "p ConfigMap default/long!")
	nested := strings.Repeat("(", 25) + "true" + strings.Repeat(" in [true])", 25)
	Want(t, Scan(t, Validating("p", Rules("", "configmaps"), fmt.Sprintf(nearLimit, 1), nested), ConfigMap("a", "")), "p ConfigMap default/a")
}

func TestRuleNamesSurviveReorderingAndLayout(t *testing.T) {
	names := func(expressions ...string) (names []string) {
		for _, f := range Scan(t, Validating("p", Rules("", "configmaps"), expressions...), ConfigMap("a", "k: v")).Findings {
			names = append(names, f.Rule)
		}
		return names
	}
	before, after := names("object.data.k == 'a b'", "object.data.k == 'a  b'"), names("object.data.k=='a  b'", "true", "object.data.k\n  == 'a b'")
	if len(before) != 2 || fmt.Sprint(before) != fmt.Sprint(after) {
		t.Errorf("rules %v became %v", before, after)
	}
}

// The names are those that version 0.1 gave these expressions.
func TestCommentsRenameNoRule(t *testing.T) {
	const plain, commented = "object.data.k == 'http://a b'", "object.data.k == 'http://a b' // it's so"
	names := func(expressions ...string) string {
		var names []string
		for _, rule := range Policy(t, Scan(t, Validating("p", Rules("", "configmaps"), expressions...), ConfigMap("a", "")), "p").Rules {
			names = append(names, strings.TrimSuffix(rule.Name+" was "+rule.FormerName, " was "))
		}
		slices.Sort(names)
		return strings.ReplaceAll(strings.Join(names, ", "), "validation-", "")
	}
	for want, expressions := range map[string][]string{
		"f945c0d3":                              {plain},
		"f945c0d3 was 1c0016e9":                 {commented},
		"f945c0d3 was b82be67c":                 {"// why\nobject.data.k\n  == 'http://a b'"},
		"640bb2dc":                              {`object.data.k == """say "a b" '"""`},
		"f945c0d3, f945c0d3-again was 1c0016e9": {commented, plain},
	} {
		if got := names(expressions...); got != want {
			t.Errorf("%q is named %s, want %s", expressions, got, want)
		}
	}
	raw := names(`object.data.k == r'\' || false`)
	if name, former, _ := strings.Cut(raw, " was "); former != "a5861f78" || name != names(`object.data.k==r'\'||false`) {
		t.Errorf("white space after a raw string counts: %s", raw)
	}
}
