package yamledit

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

const block = `metadata:
  name: "web"   # stays quoted

spec:
  # about the list
  list:
  - name: é first
    script: |
      # no comment
      run

  - name: second # trailing
    empty: {}
  flow: {a: [1, 'x]'], b: "}"}
  nothing:
  only:
    key: value
# the end
`

// annotated is the same object, with a comment wherever one can stand.
const annotated = `metadata: {name: web}
spec: # c1.
  list: # c2.
  # c3.
  - name: é first # c4.
    # c5.
    script: | # c6.
      # no comment
      run
  # c7.
  - name: second # c8.
    empty: {} # c9.
  flow: { # c10.
    a: [1, # c11.
      # c12.
      'x]', # c13.
    ],
    # c14.
    b: "}" # c15.
  } # c16.
  nothing: # c17.
  only: # c18.
    # c19.
    key: value # c20.
`

func TestEditsChangeOnlyWhatTheyMust(t *testing.T) {
	for _, test := range []struct {
		operation finding.Operation
		old, new  string
	}{
		{patch.Set("/spec/list/0/on", `"yes"`), "      run\n", "      run\n    \"on\": \"yes\"\n"},
		{patch.Set("/spec/list/1/name", `"2"`), "second #", `"2" #`},
		{patch.Set("/spec/list/1/empty/a", `["b"]`), "empty: {}\n", "empty:\n      a:\n      - b\n"},
		{patch.Set("/spec/list/-", `{"name":"third"}`), "empty: {}\n", "empty: {}\n  - name: third\n"},
		{patch.Set("/spec/flow/c", `{"d":true}`), `"}"}`, `"}", c: {d: true}}`},
		{patch.Set("/spec/nothing", `{"a":1}`), "nothing:\n", "nothing:\n    a: 1\n"},
		{patch.Remove("/spec/list/0/name"), "name: é first\n    script", "script"},
		{patch.Remove("/spec/only/key"), "only:\n    key: value", "only: {}"},
		{patch.Remove("/spec/flow"), "  flow: {a: [1, 'x]'], b: \"}\"}\n", ""},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			got, err := Apply([]byte(strings.ReplaceAll(block, "\n", newline)), []Object{{1, "web", []finding.Operation{test.operation}}})
			if want := strings.ReplaceAll(strings.Replace(block, test.old, test.new, 1), "\n", newline); err != nil || string(got) != want {
				t.Errorf("%s %s gives (%v):\n%s", test.operation.Op, test.operation.Path, err, got)
			}
		}
	}
}

func TestEditedTextHoldsThePatchedObject(t *testing.T) {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(block), &object); err != nil {
		t.Fatal(err)
	}
	pretty, _ := json.MarshalIndent(object, "", "  ")
	compact, _ := json.Marshal(object)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{block, annotated, strings.TrimSpace(annotated), strings.ReplaceAll(block, "\n", "\r\n"), string(pretty), string(compact)}).Draw(t, "text")
		fitted, want, err := patch.Fit(object, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) finding.Operation {
			path := "/spec/" + rapid.SampledFrom(strings.Fields("list/0 list/1 list/- list/0/script list/0/name list/1/empty/x list flow/a/0 flow/a/- flow/b flow/a nothing/x only/key only/x/y new")).Draw(t, "path")
			value := rapid.SampledFrom([]string{`true`, `"a, b: #c"`, `"two\nlines"`, `{"k":[{"l":"no"}]}`, `[]`, `{}`}).Draw(t, "value")
			return rapid.SampledFrom([]finding.Operation{patch.Set(path, value), patch.Remove(path)}).Draw(t, "op")
		}), 1, 4).Draw(t, "patch"))
		if err != nil {
			t.Skip("the patch does not fit")
		}
		edited, err := Apply([]byte(text), []Object{{1, "web", fitted}})
		var got map[string]any
		if err != nil || yaml.Unmarshal(edited, &got) != nil || !reflect.DeepEqual(got, want) || json.Valid([]byte(text)) != json.Valid(edited) {
			t.Fatalf("error %v, want %v in:\n%s", err, want, edited)
		}
		for _, comment := range regexp.MustCompile(`# c\d+\.`).FindAllString(text, -1) {
			if strings.Count(string(edited), comment) != 1 {
				t.Fatalf("want %q once in:\n%s", comment, edited)
			}
		}
	})
}

func TestCommentsOutliveTheirLines(t *testing.T) {
	const head = "metadata: {name: web}\n"
	for _, test := range []struct {
		operation  finding.Operation
		text, want string
	}{
		{patch.Remove("/a/b"), "a:  # 1\n  b: # 2\n  # 3\n  - x # 4\n", "a: {}  # 1\n  # 2\n  # 3\n  # 4\n"},
		{patch.Remove("/a/b"), "a:\n  b: # 1\n  # 2\n  - 'x # no' # 3\n  c: 1\n", "a:\n  # 1\n  # 2\n  # 3\n  c: 1\n"},
		{patch.Remove("/a/0"), "a:\n- x # 1\n- z # 2\n", "a:\n# 1\n- z # 2\n"},
		{patch.Remove("/a/0/b"), "a:\n- b: 1\n  # 1\n  c: 2\n", "a:\n- # 1\n  c: 2\n"},
		{patch.Remove("/a/1"), "a: [\n  x, # 1\n  z # 2\n]\n", "a: [\n  x, # 1\n  # 2\n]\n"},
		{patch.Remove("/a/0"), "a: [x,\n  # 1\n  z]\n", "a: [ # 1\n  z]\n"},
		{patch.Set("/a", `{"c":1}`), "a: | # 1\n  # no\n", "a: # 1\n  c: 1\n"},
		{patch.Set("/a", `["z"]`), "a: [x, # 1\n  w]\n", "a: # 1\n  [z]\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			got, err := Apply([]byte(strings.ReplaceAll(head+test.text, "\n", newline)), []Object{{1, "web", []finding.Operation{test.operation}}})
			if err != nil || string(got) != strings.ReplaceAll(head+test.want, "\n", newline) {
				t.Errorf("%q gives %q (%v), want %q", test.text, got, err, test.want)
			}
		}
	}
}

func TestWhatAnAliasBringsIsNotEdited(t *testing.T) {
	text := "metadata: {name: web}\na: &shared {b: 1}\nc: *shared\n"
	if _, err := Apply([]byte(text), []Object{{1, "web", []finding.Operation{patch.Set("/c/b", "2")}}}); err == nil {
		t.Error("it edited through an alias")
	}
}
