package document

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

const (
	first  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: first\ndata:\n  text: |\n    one\n    ---\n"
	second = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}\n"

	firstJSON  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"first"},"data":{"text":"one\n---\n"}}`
	secondJSON = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"second"}}`
)

func parse(t *testing.T, text string) Batch {
	t.Helper()
	batch, err := Read([]string{"-"}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func decoded(t interface{ Fatal(...any) }, encoded []byte) (content any) {
	if err := utiljson.Unmarshal(encoded, &content); err != nil {
		t.Fatal(err, string(encoded))
	}
	return content
}

func item(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	clean := first + "---\n" + second
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	untyped := strings.NewReplacer("apiVersion: v1\nkind: ConfigMap\n", "", `"apiVersion":"v1","kind":"ConfigMap",`, "")
	for name, test := range map[string]struct {
		text  string
		lines [2]int
	}{
		"clean":        {clean, [2]int{1, 10}},
		"CRLF and BOM": {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), [2]int{1, 10}},
		"UTF-16":       {utf16, [2]int{1, 10}},
		"CR only":      {strings.ReplaceAll(clean, "\n", "\r"), [2]int{1, 10}},
		"joined BOMs":  {"\uFEFF" + first + "---\n\uFEFF" + second, [2]int{1, 10}},
		"Helm":         {"---\n# Source: a\n---\n\n--- # b\n" + first + "...\n%YAML 1.1\n---\n" + second + "---\n", [2]int{6, 17}},
		"List":         {"apiVersion: v1\nitems:\n" + item(first) + item(second) + "kind: List\n", [2]int{3, 11}},
		"large List":   {"apiVersion: v1\nitems:\n" + item(first) + item(second) + "kind: List\n#" + strings.Repeat("x", 300_000), [2]int{3, 11}},
		"typed list":   {"apiVersion: v1\nkind: ConfigMapList\nitems:\n" + item(untyped.Replace(first)) + item(untyped.Replace(second)), [2]int{4, 10}},
		"JSON stream":  {firstJSON + "\n\n" + secondJSON, [2]int{1, 3}},
		"JSON array":   {"[\n" + firstJSON + ",\n" + secondJSON + "]", [2]int{2, 3}},
		"JSON list":    {`{"kind":"ConfigMapList","apiVersion":"v1","items":[` + "\n" + untyped.Replace(firstJSON+",\n"+secondJSON) + "]}", [2]int{2, 3}},
		"merge keys": {"kind: List\napiVersion: v1\nitems:\n- <<: &a {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n  metadata: {name: first}\n" +
			"  data: {text: \"one\\n---\\n\"}\n- kind: Pod\n  <<: [*a, *a]\n  metadata: {name: second}\n", [2]int{4, 7}},
	} {
		batch := parse(t, test.text)
		if len(batch.Documents) != 2 || len(batch.Problems) > 0 {
			t.Errorf("%s: %d documents, problems %v", name, len(batch.Documents), batch.Problems)
			continue
		}
		for i, want := range []string{firstJSON, secondJSON} {
			if d := batch.Documents[i]; !reflect.DeepEqual(decoded(t, d.JSON.Bytes()), decoded(t, []byte(want))) || d.Line != test.lines[i] {
				t.Errorf("%s: line %d has %s, want line %d with %s", name, d.Line, d.JSON.Bytes(), test.lines[i], want)
			}
		}
	}
}

func TestScalarsReadAsKubectlReadsThem(t *testing.T) {
	words := strings.Fields(`yes No ON off y n "yes" 'no' true ~ null 0644 0o17 0x1F 1_000 1e3 1.0 1.50 -0 +7 .5 12:30 2027-06-30
		2027-06-30T12:00:00Z 100Mi 9223372036854775807 "a\tb" é =x a#b "\"" 08 0b11`)
	rapid.Check(t, func(rt *rapid.T) {
		pick := rapid.SampledFrom(words)
		text := fmt.Sprintf("%sa: %s\nb:\n- %s\n- %s: !!str %s\n", second, pick.Draw(rt, "a"), pick.Draw(rt, "b"),
			rapid.SampledFrom([]string{"on", "no", "80", "k", `"y"`}).Draw(rt, "key"), pick.Draw(rt, "c"))
		want, err := yaml.YAMLToJSON([]byte(text))
		batch := parse(t, text)
		if err != nil || len(batch.Documents) != 1 || !reflect.DeepEqual(decoded(rt, batch.Documents[0].JSON.Bytes()), decoded(rt, want)) {
			rt.Fatalf("kubectl reads %s (%v), and we %s", want, err, batch.Documents[0].JSON.Bytes())
		}
	})
}

func TestABrokenDocumentNamesItsLineAndSparesTheRest(t *testing.T) {
	for want, text := range map[string]string{
		":6: invalid YAML":                                     "apiVersion: v1\nkind: Pod\n\tmetadata: x\n",
		`:6: the key "kind" is repeated`:                       second + "kind: Pod\n",
		`the key "items" is repeated`:                          "apiVersion: v1\nkind: List\nitems: []\nitems: [" + secondJSON + "]\n",
		`duplicate field "items"`:                              "---\n...\n" + `{"apiVersion":"v1","kind":"List","items":[` + secondJSON + `],"items":[]}`,
		`duplicate field "kind"`:                               "---\n...\n" + `{"kind":"Pod","kind":"Job"}`,
		":5: the object has no apiVersion":                     "kind: Pod\nmetadata: {name: a}\n",
		":5: the object has no kind":                           "apiVersion: v1\nmetadata: {name: a}\n",
		"unrendered template; render it":                       "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n",
		"invalid YAML: did not find expected <document start>": secondJSON + "\n" + secondJSON,
		"an alias names no anchor":                             second + "password: *hunter2\n",
		"metadata.name of type string":                         "apiVersion: v1\nkind: Pod\nmetadata: {name: 7}\n",
		"not a number that JSON can hold":                      second + "a: .inf\n",
		"nested deeper than the limit of 200":                  second + "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n",
		"nested deeper than the limit of 200 lev":              second + "a: &self [*self]\n",
	} {
		batch := parse(t, second+"---\n"+text+"\n---\n"+first)
		if len(batch.Problems) != 1 || !strings.Contains(batch.Problems[0].Error(), want) || len(batch.Documents) != 2 {
			t.Errorf("%d documents and problems %v, want 2 and one with %q", len(batch.Documents), batch.Problems, want)
		}
	}
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	bomb := second + "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	merges := second + "a0: &a0 {x: y}\n"
	for i := 1; i < 30; i++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10)
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, aliases)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i, aliases)
	}
	for _, test := range []struct{ text, want string }{
		{bomb, "aliases expand past the limit"},
		{merges, "aliases expand past the limit"},
		{second + "a: " + strings.Repeat("[", 1_000_000), "depth"},
		{second + "a: " + strings.Repeat("x", MaxParsedBytes), "larger than the limit of 64 MiB"},
		{`{"kind":"Pod","a":"` + strings.Repeat("x", MaxObjectBytes) + `"}`, "larger than the limit of 16 MiB"},
	} {
		text := []byte(test.text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		batch := Parse(File{Name: "f", Text: text})
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; len(batch.Problems) != 1 || !strings.Contains(batch.Problems[0].Error(), test.want) || allocated > 200 {
			t.Errorf("problems %.200v after %d MiB, want one with %q within 200", batch.Problems, allocated, test.want)
		}
	}
}

func TestARepositoryYieldsOnlyItsManifests(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"a/one.YML": first, "a/two.Json": secondJSON, "README.md": second, ".git/x.yaml": second,
		"Chart.yaml": "apiVersion: v2\nname: chart\n", "values.yaml": "kind: Deployment\nimage: {tag: 1}\n", "tsconfig.json": "{ // kindly\n,}",
		"kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", ".github/ci.yml": "on: push\n",
	} {
		path := filepath.Join(root, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmp.Or(os.Symlink(root, filepath.Join(root, "a/loop")), os.Symlink("one.YML", filepath.Join(root, "a/same.yaml"))); err != nil {
		t.Fatal(err)
	}
	batch, err := Read([]string{root}, nil)
	if err != nil || len(batch.Documents) != 2 || batch.Skipped != 5 || len(batch.Problems) > 0 {
		t.Errorf("%d documents, %d skipped, problems %v, error %v; want 2 and 5", len(batch.Documents), batch.Skipped, batch.Problems, err)
	}
	if _, err := Read([]string{filepath.Join(root, "absent")}, nil); err == nil {
		t.Error("a missing path is no error")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{first, firstJSON + secondJSON, "kind: List\napiVersion: v1\nitems:\n" + item(second), "[" + firstJSON + ",1]", second + "a: &a {<<: *a}", `{"kind":"XList","items":[{"metadata":{}}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkParse)
}

func checkParse(t *testing.T, text []byte) {
	for _, d := range Parse(File{Text: text}).Documents {
		if _, isObject := decoded(t, d.JSON.Bytes()).(map[string]any); !isObject || d.Kind == "" || d.Line < 1 {
			t.Errorf("line %d of %q gives %s", d.Line, text, d.JSON.Bytes())
		}
		d.Locate(Fieldf("metadata.name[0]", "x"))
	}
}

// TestDamagedFilesNeverCrash is a short, seeded run of FuzzParse.
func TestDamagedFilesNeverCrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seeds := []string{first + "---\n" + second, `{"kind":"List","items":[` + firstJSON + "," + secondJSON + "]}\n" + secondJSON, "kind: PodList\napiVersion: v1\nitems:\n" + item(first)}
	pieces := []string{"", "\n", "- ", ": ", "&a ", "*a", "<<: ", "{", "}", "[", "]", `"`, "---\n", "\x00", "\xff", "null", "items:\n", ","}
	for range 20_000 {
		text := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(len(text), at+random.IntN(12)):]
		}
		checkParse(t, []byte(text))
	}
}
