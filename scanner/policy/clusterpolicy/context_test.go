package clusterpolicy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// telling writes a rule whose message is the value of its context entry x.
func telling(entries string) string {
	return KyvernoRule("r", "Widget", "context: ["+entries+"], validate: {message: '{{ x }}', deny: {conditions: [{key: '{{ type(x) }}', operator: Equals, value: '*'}]}}")
}

func surroundings() []string {
	return []string{widget("{size: 3}"), Namespace("a", "env: dev"), Namespace("b", ""), ConfigMap("a/own, labels: {k: v}", "k: mine"), ConfigMap("b/other", "k: theirs")}
}

func TestContext(t *testing.T) {
	const names = "jmesPath: 'items[].metadata.name'"
	for entries, want := range map[string]string{
		"{name: x, variable: {jmesPath: request.object.spec.size}}":                                                          "3",
		"{name: x, variable: {jmesPath: request.object.spec.none, default: 1}}":                                              "1",
		"{name: x, variable: {value: {a: '{{ request.name }}'}, jmesPath: a}}":                                               "w",
		"{name: unused, configMap: {name: none}}, {name: x, variable: {value: fine}}":                                        "fine",
		"{name: m, configMap: {name: own, namespace: '{{ request.namespace }}'}}, {name: x, variable: {jmesPath: m.data.k}}": "mine",
		"{name: x, apiCall: {urlPath: '/api/v1/namespaces/{{ request.namespace }}', jmesPath: metadata.labels.env}}":         "dev",
		"{name: x, apiCall: {urlPath: /api/v1/configmaps, " + names + "}}":                                                   `["own","other"]`,
		"{name: x, apiCall: {urlPath: /api/v1/namespaces/b/configmaps, " + names + "}}":                                      `["other"]`,
		"{name: x, apiCall: {urlPath: '/api/v1/configmaps?labelSelector=k%3Dv', " + names + "}}":                             `["own"]`,
		"{name: x, apiCall: {urlPath: '/api/v1/configmaps?fieldSelector=metadata.namespace=b', " + names + "}}":              `["other"]`,
		"{name: x, apiCall: {urlPath: /api/v1/namespaces/a/configmaps/none, default: absent}}":                               "absent",
		"{name: x, apiCall: {urlPath: /api/v1/namespaces/a/configmaps/none}}":                                                "context entry x: GET `/api/v1/namespaces/a/configmaps/none`: there is no such object or resource",
		"{name: x, configMap: {name: none}}":                                                                                 "context entry x: there is no ConfigMap default/none; add it with -f",
	} {
		wantMessage(t, Scan(t, ClusterPolicy("p", "", telling(entries)), surroundings()...), want)
	}
}

func TestAPolicyJudgesAndReadsOnlyItsNamespace(t *testing.T) {
	Want(t, Scan(t, ClusterPolicy("a/p", "", KyvernoRule("r", "ConfigMap, Namespace", always)), surroundings()...), "a/p ConfigMap a/own")
	own := ClusterPolicy("a/p", "", telling("{name: m, configMap: {name: own}}, {name: x, variable: {jmesPath: m.data.k}}"))
	wantMessage(t, Scan(t, own, surroundings()...), "mine")
	for _, source := range []string{
		"configMap: {name: other, namespace: b}",
		"apiCall: {urlPath: /api/v1/configmaps}",
		"apiCall: {urlPath: /api/v1/namespaces/b}",
		"apiCall: {urlPath: /api/v1/namespaces}",
		"apiCall: {urlPath: /api/v1/namespaces/a/nodes}",
		"apiCall: {urlPath: \"/api/v1/namespaces/{{ 'b' }}/configmaps/other\"}",
	} {
		policy := ClusterPolicy("a/p", "", telling("{name: x, "+source+"}"))
		result := Scan(t, policy, surroundings()...)
		if Want(t, result, "a/p Widget a/w!"); !strings.Contains(result.Findings[0].Message, "only its own namespace") {
			t.Errorf("%s gives %s", source, result.Findings[0].Message)
		}
		objects := Source(surroundings()...)
		snap, _ := objects.Discover(t.Context())
		set, _ := Loader(t, loader.Options{Paths: []string{File(t, policy)}}).Load(t.Context(), objects, snap, time.Now())
		for _, lookup := range set.Policies[0].Plan(snap.Catalog).Lookups {
			if !lookup.Local || !lookup.Type.Namespaced && !lookup.Type.IsNamespace() {
				t.Errorf("%s makes the scan read %s everywhere", source, lookup.Type.Kind)
			}
		}
	}
}

func TestAPolicyTakesNoMoreMemoryThanAnyOther(t *testing.T) {
	CapMemory(t)
	const text = "request.object.data.s"
	query := func(query string) string { return on("ConfigMap", Deny(query, "Equals", "a")) }
	chain := func(step string) string {
		entries := []string{"{name: v0, variable: {jmesPath: " + text + "}}"}
		for i := range 40 {
			entries = append(entries, fmt.Sprintf("{name: v%d, variable: {value: %s}}", i+1, strings.ReplaceAll(step, "V", fmt.Sprintf("{{ v%d }}", i))))
		}
		return on("ConfigMap", "context: ["+strings.Join(entries, ", ")+"], "+Deny("v40", "Equals", "a"))
	}
	var bomb strings.Builder
	bomb.WriteString("- &a0 [a]\n")
	for i := range 40 {
		fmt.Fprintf(&bomb, "- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, policy := range map[string]string{
		"texts":     chain("'VV'"),
		"lists":     chain("['V', 'V']"),
		"replace":   query("replace_all(" + text + ", 'a', " + text + ")"),
		"regexp":    query("regex_replace_all('a', " + text + ", " + text + ")"),
		"split":     query("split(" + text + ", '') | [@, @, @, @, @, @, @, @] | [@, @, @, @, @, @, @, @]"),
		"base64":    query(strings.Repeat("base64_encode(", 80) + text + strings.Repeat(")", 80)),
		"aliases":   query("parse_yaml('" + bomb.String() + "')"),
		"quantity":  query("add('1e999999999', '1')"),
		"wildcard":  on("ConfigMap", Deny(text, "Equals", "'*{{ "+text+" }}b'")),
		"in a loop": on("ConfigMap", `validate: {foreach: [{list: "split(`+text+`, '')", pattern: {data: {s: "{{ `+text+` }}"}}}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, policy, LargeConfigMaps(2, 100_000)...), "error: ")
		})
	}
}
