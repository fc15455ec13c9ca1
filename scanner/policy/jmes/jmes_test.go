package jmes_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kyverno/go-jmespath"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

func decoded(t *testing.T) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(`{"a": [{"n": 2, "s": "x"}, {"n": 1, "l": [[1], 2]}, null], "m": {"k": {"n": 3}}, "s": "text"}`), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func search(q *jmes.Query, value any) (found any, err error) {
	var e jmes.Evaluator
	allow := func(bytes int) error {
		if bytes > 1<<20 {
			return policy.ErrMemory
		}
		return nil
	}
	if stop := e.Within(jmes.Limits{Allow: allow, Deadline: time.Now().Add(jmes.Timeout)}, func() { found, err = e.Search(q, value) }); stop != nil {
		return nil, stop
	}
	return found, err
}

// plain runs the library without guards. It panics on some queries that assay answers.
func plain(source string, value any) (found any, answered bool) {
	defer func() { _ = recover() }()
	found, err := jmespath.Search(source, value)
	return found, err == nil
}

// unorderedPattern finds what may go through the entries of a map, which the library does in any order.
var unorderedPattern = regexp.MustCompile(`keys|values|(^|[^\[])\*|(^|[^\w\]])\[\*|\*[^\]]`)

// The guards must change neither a result nor the input.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		"a[].n", "a[?n > `1`].s | [0]", "a[*].l[][]", "m.*.n", "sort_by(a[:2], &n)[0].n", "{x: s, y: [none, m.k]}", "none || 'x'", "!none.k",
		"length(s) == `4` && contains(s, 'ex')", "map(&n, a)", "join(',', a[].s)", "max(a[].n)", "a[::-1]", "merge(m, {b: s})", "a[", "length()", "{a: &[]}", "&[]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		q, err := jmes.Standard().Compile(source)
		if err != nil {
			return
		}
		value := decoded(t)
		got, err := search(q, value)
		if !reflect.DeepEqual(value, decoded(t)) {
			t.Errorf("%s changes its input", source)
		}
		if err != nil || unorderedPattern.MatchString(strings.TrimPrefix(source, "m.*")) {
			return
		}
		if want, answered := plain(source, decoded(t)); answered && !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, and in the library %v", source, got, want)
		}
	})
}

func TestTheEntriesOfAMapComeInTheOrderOfTheirKeys(t *testing.T) {
	q, err := jmes.Standard().Compile("[keys(@), values(@), *] | [] | join('', @)")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := search(q, map[string]any{"d": "4", "b": "2", "a": "1", "c": "3"}); got != "abcd12341234" {
		t.Errorf("it gives %v (%v)", got, err)
	}
}
