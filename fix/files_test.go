package fix_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/fix"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

func planFile(tb testing.TB, path, text string) []fix.Fix {
	tb.Helper()
	Write(tb, path, text)
	batch, err := document.Read([]string{path}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	s := scanner.New(manifest.New(batch, manifest.Options{}), Loader(tb, loader.Options{PodSecurity: "restricted"}), scanner.Options{})
	_, fixes, err := fix.Plan(tb.Context(), s, fix.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return fixes
}

// edited gives a text as --write leaves it, and fails unless that leaves nothing to fix.
func edited(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.yaml")
	fixes := planFile(t, path, text)
	gaps := fix.EditFiles(fixes)
	after, err := os.ReadFile(path)
	if len(fixes) == 0 || len(gaps) > 0 || err != nil || len(planFile(t, path, string(after))) > 0 {
		t.Fatalf("%q has %d fixes and becomes %q: %v, %v", text, len(fixes), after, gaps, err)
	}
	return string(after)
}

func blockPod(name, container string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\nspec:\n  hostPID: true\n  containers:\n  - name: a # first\n    image: a\n" + container
}

func list(items ...string) string {
	text := "apiVersion: v1\nkind: List\nitems:\n"
	for _, item := range items {
		text += "- " + strings.ReplaceAll(strings.TrimSuffix(item, "\n"), "\n", "\n  ") + "\n"
	}
	return text
}

func TestLineEndsStayAsTheyAre(t *testing.T) {
	for _, text := range []string{Join(blockPod("a", ""), blockPod("b", "")), list(blockPod("a", ""), blockPod("b", "")) + "---\n" + blockPod("c", "")} {
		for _, newline := range []string{"\r\n", "\r", "\r\r\n"} {
			if got, want := edited(t, strings.ReplaceAll(text, "\n", newline)), strings.ReplaceAll(edited(t, text), "\n", newline); got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		}
	}
}

func TestTextsOverSeveralLinesStayWhole(t *testing.T) {
	for _, container := range []string{
		"    args:\n    - |+\n      echo\n      ---x\n\n", "    args:\n    - >+\n      echo\n\n\n", "    workingDir: |2+ # note\n        a\n\n", "    workingDir: |\n      a\n         \n",
		"    workingDir: |-\n      a\n\n", "    workingDir: \"a\u2028b\u2028c\u0085d\u2029\"\n",
	} {
		pod := blockPod("a", container)
		for _, text := range []string{pod, pod + "---\n" + blockPod("b", ""), list(pod, blockPod("b", ""))} {
			if got := edited(t, text); !strings.HasPrefix(text, "apiVersion: v1\nkind: List") && !strings.Contains(got, strings.TrimRight(container, "\n")) {
				t.Errorf("%q becomes %q", text, got)
			}
		}
	}
}

func TestTheItemsOfAListAreEditedLikeDocuments(t *testing.T) {
	a, b := blockPod("a", ""), blockPod("b", "")
	if got, want := edited(t, list(a, b)), list(edited(t, a), edited(t, b)); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	service := "apiVersion: v1\nkind: Service\nmetadata:\n  name: a\n  labels: &labels {a: b}\n"
	namesakes := list(service, a, strings.Replace(a, "name: a\n", "name: a\n  namespace: other\n  labels: *labels\n", 1))
	edited(t, namesakes)
	oneLine, _ := yaml.YAMLToJSON([]byte(namesakes))
	if got := edited(t, string(oneLine)); !json.Valid([]byte(got)) {
		t.Errorf("it is no JSON: %s", got)
	}
	last, _ := yaml.YAMLToJSON([]byte(b))
	if got, want := edited(t, string(oneLine)+"\n"+string(last)), edited(t, string(oneLine))+"\n"+edited(t, string(last)); got != want {
		t.Errorf("a stream of JSON values becomes:\n%s\nwant:\n%s", got, want)
	}
}

func TestAnOddFileIsFixedOrLeftAsItWas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.yaml")
	diff, _ := fix.ParseFormat("diff")
	pod := blockPod("a", "    args:\n    - 'b c'\n    - |+\n      d\n\n    securityContext: {privileged: true, capabilities: {add: [BPF, KILL]}}\n")
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.SampledFrom([]string{pod, list(pod, blockPod("b", "")), Join(pod, Pod("b", ""))}).Draw(rt, "text")
		for range rapid.IntRange(1, 4).Draw(rt, "count") {
			lines := strings.SplitAfter(text, "\n")
			i := rapid.IntRange(0, len(lines)-1).Draw(rt, "line")
			lines[i] = strings.TrimSuffix(lines[i], "\n") + rapid.SampledFrom([]string{"\r", "\r\n", "\r\r\n", "\n\r", "\u2028", "\u0085\n", " # \u2029\n", "\n\n", "\t\n", "\n\uFEFF"}).Draw(rt, "end")
			text = strings.Join(lines, "")
		}
		if batch := document.Parse(document.File{Text: []byte(text)}); len(batch.Problems) > 0 || !slices.ContainsFunc(batch.Documents, func(d *document.Document) bool { return d.Kind == "Pod" && d.Name == "a" }) {
			return
		}
		fixes := planFile(t, path, text)
		if _, err := diff(&strings.Builder{}, fixes, nil); err != nil {
			rt.Fatal(err)
		}
		gaps := fix.EditFiles(fixes)
		after, _ := os.ReadFile(path)
		if len(gaps) > 0 && string(after) != text {
			rt.Fatalf("%v, and yet it is now %q", gaps, after)
		}
		for _, again := range planFile(t, path, string(after)) {
			if len(gaps) == 0 && len(again.Patch) > 0 {
				rt.Fatalf("%q still needs %s", after, again.Patch)
			}
		}
	})
}

func TestNoOutputShowsACredential(t *testing.T) {
	for _, field := range []string{
		"args: [--key, hunter2]", "command: [login, hunter2]", "env: [{name: A, value: hunter2}]", "workingDir: 'postgres://a:hunter2@db'",
		"livenessProbe: {httpGet: {port: 1, host: h, httpHeaders: [{name: Authorization, value: hunter2}]}}", "lifecycle: {preStop: {exec: {command: [hunter2]}}}",
	} {
		for _, text := range []string{
			Workload("Deployment", "a", Privileged+", "+field),
			Workload("Deployment", "a, annotations: {note: hunter2}", Privileged),
			blockPod("a", "    "+field+"\n    "+Privileged+"\n    # - --key=hunter2\n"),
			blockPod("a", "    "+Privileged+" # password: hunter2\n"),
		} {
			fixes := planFile(t, filepath.Join(t.TempDir(), "a.yaml"), text)
			for _, name := range []string{"diff", "kubectl", "kustomize", "json"} {
				format, _ := fix.ParseFormat(name)
				var out strings.Builder
				warnings, err := format(&out, fixes, nil)
				fix.Summarise(&out, fixes, false)
				if said := out.String() + fmt.Sprint(warnings); err != nil || strings.Contains(said, "hunter2") || name == "diff" && !strings.Contains(said, "privileged: false") {
					t.Errorf("-o %s of %s gives (%v):\n%s", name, text, err, said)
				}
			}
		}
	}
}

func BenchmarkEditingAList(b *testing.B) {
	for _, count := range []int{100, 400} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var items []string
			for i := range count {
				items = append(items, blockPod(fmt.Sprint("p", i), ""))
			}
			path := filepath.Join(b.TempDir(), "a.yaml")
			fixes := planFile(b, path, list(items...))
			for b.Loop() {
				Write(b, path, list(items...))
				if gaps := fix.EditFiles(fixes); len(gaps) > 0 {
					b.Fatal(gaps)
				}
			}
		})
	}
}
