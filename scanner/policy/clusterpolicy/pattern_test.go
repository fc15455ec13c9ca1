package clusterpolicy_test

import (
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

// patterns has a pattern for a spec, a spec, and the verdict.
func patterns() [][3]string {
	return [][3]string{
		{`{a: "x*"}`, `{a: xy}`, "pass"},
		{`{a: "x?"}`, `{a: xyz}`, "fail"},
		{`{a: "*"}`, `{a: {}}`, "pass"},
		{`{a: "*"}`, `{}`, "fail"},
		{`{a: "?*"}`, `{a: ""}`, "fail"},
		{`{a: "!x"}`, `{}`, "fail"},
		{`{a: "<1"}`, `{}`, "pass"},
		{`{a: "false"}`, `{a: false}`, "pass"},
		{`{a: "x | y"}`, `{a: "y"}`, "pass"},
		{`{a: ">1 & <3 | 9"}`, `{a: 3}`, "fail"},
		{`{a: "1-5"}`, `{a: 5}`, "pass"},
		{`{a: "1!-5"}`, `{a: 5}`, "fail"},
		{`{a: "<=1Gi"}`, `{a: 1024Mi}`, "pass"},
		{`{a: ">1h"}`, `{a: 59m30s}`, "fail"},
		{`{a: 2}`, `{a: "2"}`, "pass"},
		{`{a: [{b: 1}]}`, `{a: []}`, "pass"},
		{`{a: [{b: 1}]}`, `{}`, "fail"},
		{`{a: [{b: 1}]}`, `{a: [{b: 1}, {b: 2}]}`, "fail"},
		{`{a: ["x*"]}`, `{a: [x1, y1]}`, "fail"},

		{`{"(a)": 1, b: 1}`, `{a: 1, b: 2}`, "fail"},
		{`{"(a)": 1, b: 1}`, `{a: 2, b: 2}`, "pass"},
		{`{"(a)": 1, b: 1}`, `{b: 2}`, "pass"},
		{`{l: [{"(a)": 1, b: 1}]}`, `{l: [{a: 2, b: 2}, {a: 1, b: 2}]}`, "fail"},
		{`{"=(a)": 1}`, `{}`, "pass"},
		{`{"=(a)": 1}`, `{a: 2}`, "fail"},
		{`{"X(a)": "null"}`, `{a: 0}`, "fail"},
		{`{"X(a)": "null"}`, `{b: 0}`, "pass"},
		{`{"^(l)": [{a: 1}]}`, `{l: [{a: 2}, {a: 1}]}`, "pass"},
		{`{"^(l)": [{a: 1}]}`, `{l: [{a: 2}]}`, "fail"},
		{`{"^(l)": [{a: 1}], b: 1}`, `{b: 2}`, "error"},
		{`{l: [{"<(a)": 1}], b: 1}`, `{l: [{a: 1}], b: 2}`, "fail"},
		{`{l: [{"<(a)": 1}], b: 1}`, `{l: [{a: 2}], b: 2}`, "pass"},

		{`{a: "{{ request.object.spec.b }}"}`, `{a: 1, b: 1}`, "pass"},
		{`{a: "x-{{ request.object.spec.b }}"}`, `{a: x-1, b: 2}`, "fail"},
		{`{a: "{{ request.object.spec.b }}"}`, `{a: 1}`, "error"},
		{`{"{{ request.object.spec.key }}": 1}`, `{key: a, a: 2}`, "fail"},
		{`{a: "{{ request.object.spec.{{ request.object.spec.key }} }}"}`, `{key: b, a: 1, b: 1}`, "pass"},
		{`{a: '\{{ x }}'}`, `{a: "{{ x }}"}`, "pass"},
		{`{a: "{{@}}"}`, `{a: 7}`, "pass"},

		// A reference reads the pattern, and not the object.
		{`{a: "$(./../b)", b: "x*"}`, `{a: x1, b: x2}`, "pass"},
		{`{a: "$(./../b)", b: "x*"}`, `{a: y1, b: x2}`, "fail"},
		{`{a: {low: "$(<=./../../b/high)"}, b: {high: 2Gi}}`, `{a: {low: 1Gi}, b: {high: 2Gi}}`, "pass"},
		{`{a: {low: "$(<=./../../b/high)"}, b: {high: 2Gi}}`, `{a: {low: 3Gi}, b: {high: 2Gi}}`, "fail"},
		{`{a: "$(/spec/b)", b: "x*"}`, `{a: y1, b: x2}`, "fail"},
		{`{a: '\$(b)'}`, `{a: "$(b)"}`, "pass"},
	}
}

func TestPatterns(t *testing.T) {
	for _, test := range patterns() {
		if got := verdict(t, on("Widget", "validate: {pattern: {spec: "+test[0]+"}}"), widget(test[1])); got != test[2] {
			t.Errorf("%s on %s: %s, want %s", test[0], test[1], got, test[2])
		}
	}
}

func TestAnyPatternNamesEachPlaceThatFails(t *testing.T) {
	policy := on("Widget", `validate: {message: "{{ request.name }} needs a or b", anyPattern: [{spec: {a: 1}}, {spec: {b: 1}}]}`)
	Want(t, Scan(t, policy, widget("{b: 1}")))
	wantMessage(t, Scan(t, policy, widget("{}")), "w needs a or b (at spec.a or spec.b)")
}

func TestAWildcardKeyHoldsForEveryKeyThatItMatches(t *testing.T) {
	policy := on("ConfigMap", `validate: {pattern: {metadata: {"=(annotations)": {"=(profile/*)": safe}}}}`)
	Want(t, Scan(t, policy, ConfigMap("ok, annotations: {profile/a: safe, other: x}", ""), ConfigMap("bad, annotations: {profile/a: safe, profile/b: x}", "")),
		"p ConfigMap default/bad")
}

// conditions has a key, an operator, a value, and the verdict of a rule that denies by them.
func conditions() [][4]string {
	return [][4]string{
		{`abc`, "Equals", `"a*"`, "fail"},
		{`1024Mi`, "Equals", `1Gi`, "fail"},
		{`1h`, "Equals", `3600s`, "fail"},
		{`[a]`, "NotEquals", `[a]`, "pass"},
		{`[a, b]`, "AnyIn", `[b, c]`, "fail"},
		{`[a, b]`, "AllIn", `[b, c]`, "pass"},
		{`[a, b]`, "AnyNotIn", `[b, c]`, "fail"},
		{`[a, b]`, "AllNotIn", `[b, c]`, "pass"},
		{`["a*"]`, "AnyIn", `[ab]`, "fail"},
		{`[80, 8080]`, "AllIn", `1-1024`, "pass"},
		{`a`, "AnyIn", `'["a", "b"]'`, "fail"},
		{`a`, "In", `[a]`, "fail"},
		{`a`, "NotIn", `[a]`, "pass"},
		{`2Gi`, "GreaterThan", `2000Mi`, "fail"},
		{`1.10.0`, "LessThan", `1.9.0`, "pass"},
		{`2`, "LessThanOrEquals", `2`, "fail"},
		{`2h`, "DurationGreaterThanOrEquals", `7200`, "fail"},
		{`"{{ request.object.spec.none || null }}"`, "NotEquals", `a`, "pass"},
		{`"{{ request.object.spec.none }}"`, "NotEquals", `a`, "error"},
	}
}

func TestConditions(t *testing.T) {
	for _, test := range conditions() {
		policy := on("Widget", "validate: {deny: {conditions: {all: [{key: "+test[0]+", operator: "+test[1]+", value: "+test[2]+"}]}}}")
		if got := verdict(t, policy, widget("{}")); got != test[3] {
			t.Errorf("%v: %s", test, got)
		}
	}
}

// truths are queries that call each of Kyverno's functions.
func truths() []string {
	return []string{
		"compare('a', 'b') == `-1` && equal_fold('Go', 'gO') && to_upper('a') == 'A' && to_lower('A') == 'a'",
		"replace('aaa', 'a', 'b', `2`) == 'bba' && replace_all('aa', 'a', 'b') == 'bb' && truncate('abc', `2`) == 'ab'",
		"trim('-a-', '-') == 'a' && trim_prefix('ab', 'a') == 'b' && split('a:b', ':')[1] == 'b' && path_canonicalize('/a//b/../c') == '/a/c'",
		"regex_match('^[0-9]+$', `12`) && regex_replace_all('(a)', 'ab', '$1$1') == 'aab' && regex_replace_all_literal('a', 'ab', '$1') == '$1b'",
		"pattern_match('a*', 'ab') && to_boolean('True') && semver_compare('1.2.3', '>=1.2.0 <2.0.0')",
		"label_match({a: 'x'}, {a: 'x', b: 'y'}) && !label_match({a: 'x'}, {b: 'x'})",
		"add('1Gi', '1Gi') == '2Gi' && subtract('2h', '1h') == '1h0m0s' && multiply('100m', `3`) == '300m' && sum([`1`, `2`]) == `3`",
		"divide('4Gi', '2Gi') == `2` && modulo(`7`, `4`) == `3` && round(`1.25`, `1`) == `1.3`",
		"base64_decode(base64_encode('a')) == 'a' && starts_with(sha256(''), 'e3b0') && starts_with(sha1(''), 'da39') && starts_with(md5(''), 'd41d')",
		"parse_json('[1]')[0] == `1` && parse_yaml('a: b').a == 'b' && lookup(['a', 'b'], `1`) == 'b'",
		"items({a: 'x'}, 'k', 'v')[0].k == 'a' && object_from_lists(['a'], ['x']).a == 'x'",
		"image_normalize('app') == 'docker.io/app:latest'",
		"time_add('2027-01-01T00:00:00Z', '1h') == '2027-01-01T01:00:00Z' && time_truncate('2027-01-01T01:30:00Z', '1h') == '2027-01-01T01:00:00Z'",
		"time_diff('2027-01-01T00:00:00Z', '2027-01-01T02:00:00Z') == '2h0m0s' && time_since('', '2027-01-01T00:00:00Z', '2027-01-01T00:01:00Z') == '1m0s'",
		"time_before('2020-01-01T00:00:00Z', time_now()) && time_after(time_now_utc(), '2020-01-01T00:00:00Z')",
		"time_between('2027-01-02T00:00:00Z', '2027-01-01T00:00:00Z', '2027-01-03T00:00:00Z') && time_to_cron('2027-01-02T03:04:00Z') == '4 3 2 1 6'",
		"time_utc('2027-01-01T02:00:00+02:00') == '2027-01-01T00:00:00Z' && time_parse('2006-01-02', '2027-01-02') == '2027-01-02T00:00:00Z'",
	}
}

func TestFunctions(t *testing.T) {
	for _, holds := range truths() {
		if got := verdict(t, on("Widget", Deny(holds, "Equals", "true")), widget("{}")); got != "fail" {
			t.Errorf("%s is not true: the denial is a %s", holds, got)
		}
	}
	for _, broken := range []string{"add('1Gi', `1`)", "divide(`1`, `0`)", "x509_decode('a')", "parse_json('a')", "to_upper(`1`)"} {
		if got := verdict(t, on("Widget", Deny(broken, "Equals", "true")), widget("{}")); got != "error" {
			t.Errorf("%s gives a %s", broken, got)
		}
	}
}
