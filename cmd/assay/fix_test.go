//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
)

// runIn runs a program in a folder, with some input.
func runIn(t *testing.T, dir, input string, command ...string) (string, error) {
	t.Helper()
	program, err := controlplane.FindProgram(command[0])
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(input), append(os.Environ(), "HOME="+t.TempDir())
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// variedManifest has credentials beside the places that fixes change.
func variedManifest(random *rand.Rand, name string) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var documents []string
	for i := range 1 + random.IntN(3) {
		pod := fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s-%d\nspec:\n%s  containers:\n", name, i, pick("", "  hostPID: true\n", "  hostPID: true # why\n"))
		for j := range 1 + random.IntN(2) {
			parts := []string{
				"    image: a\n",
				pick("", "    env:\n    - name: A\n      value: hunter2\n", "    env: [{name: A, value: hunter2}]\n",
					"    env:\n    - name: A\n      value: |\n"+strings.Repeat("        hunter2\n", 4), "    env:\n    - value:\n        hunter2\n      name: A\n"),
				pick("", "    securityContext: {privileged: true}\n", "    securityContext:\n      capabilities:\n        add:\n        - SYS_ADMIN\n        - NET_BIND_SERVICE\n"),
				pick("", "\n", "    args:\n    - --password\n    - hunter2\n", "    # a\tnote \u202e\n"),
			}
			random.Shuffle(len(parts), func(a, b int) { parts[a], parts[b] = parts[b], parts[a] })
			pod += fmt.Sprintf("  - name: c%d\n%s", j, strings.Join(parts, ""))
		}
		documents = append(documents, pod)
	}
	text := strings.Join(documents, "---\n") + pick("", "", "", "---\napiVersion: v1\nkind: Secret\nmetadata: {name: "+name+"}\nstringData:\n  a: hunter2\n")
	if random.IntN(8) == 0 {
		var pod any
		_ = yaml.Unmarshal([]byte(documents[0]), &pod)
		pretty, _ := json.MarshalIndent(pod, "", "  ")
		text = string(pretty) + "\n"
	}
	return pick("", "", "\uFEFF") + strings.ReplaceAll(strings.TrimSuffix(text, pick("", "\n")), "\n", pick("\n", "\r\n"))
}

func TestTheDiffAppliesAndGivesWhatWriteGives(t *testing.T) {
	random, files := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for i := range 150 {
		files[fmt.Sprintf("%s/%d.yaml", []string{"base", "two words"}[i%2], i)] = variedManifest(random, fmt.Sprint("p", i))
	}
	// This one cannot be shown, which must not stop the others.
	const hidden = "one-line.yaml"
	files[hidden] = Object("v1", "Pod", "one-line", "spec: {containers: [{name: a, image: a, env: [{name: A, value: hunter2}]}]}")
	written := folderOf(t, files)
	t.Chdir(written)
	args := []string{"fix", "-f", "./base", "-f", filepath.Join(written, "two words"), "-f", hidden, "--pod-security", "restricted"}
	diff := assay(t, args...).want(t, 0, hidden+": the diff has its fixes only as comments", "# + runAsNonRoot: true").stdout
	if strings.Contains(diff, "hunter2") || strings.Contains(diff, "\u202e") {
		t.Errorf("the diff shows a credential or a control character:\n%s", diff)
	}
	assay(t, append(args, "--write")...).want(t, 0, "0 are left")
	for _, command := range [][]string{{"patch", "-p1", "--fuzz=0"}, {"git", "apply", "--unidiff-zero"}} {
		dir := folderOf(t, files)
		if said, err := runIn(t, dir, diff, command...); err != nil || strings.Contains(said, "offset") {
			t.Fatal(command, err, said)
		}
		for name := range files {
			if got, want := textOf(t, dir, name), textOf(t, written, name); got != want && name != hidden {
				t.Fatalf("%s makes %s\n%q, want\n%q", command[0], name, got, want)
			}
		}
	}
}

func TestCommentsStayWithTheirListItems(t *testing.T) {
	const head = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: a\n    image: a\n    securityContext:\n      capabilities:"
	for text, want := range map[string]string{
		"\n        add: # needed\n        # agreed\n        - SYS_ADMIN # mounts\n": " {}\n        # needed\n        # agreed\n        # mounts\n",
		"\n        add:\n        - SYS_ADMIN # mounts\n        - CHOWN # files\n":   "\n        add:\n        # mounts\n        - CHOWN # files\n",
	} {
		file := File(t, head+text)
		assay(t, "fix", "-f", file, "--pod-security", "baseline", "--write").want(t, 0)
		if got := textOf(t, file); got != head+want {
			t.Errorf("it is now:\n%s", got)
		}
	}
}

const (
	barePod     = "spec: {containers: [{name: a, image: a}]}"
	hardenedPod = "spec: {containers: [{name: a, image: a, securityContext: {readOnlyRootFilesystem: true}}]}"
	sidecarPod  = "spec: {containers: [{name: b, image: b}, {name: a, image: a}]}"
)

func TestTheComponentPatchesOnlyWhatWasScanned(t *testing.T) {
	web := func(spec string) string { return Object("v1", "Pod", "web", spec) }
	namesakes := Join(web(barePod), Object("v1", "Pod", "prod/web", hardenedPod), Object("example.com/v1", "Pod", "web", "spec: {}"))
	for name, test := range map[string]struct{ scanned, built, base, overlay, want string }{
		"namesakes":              {scanned: namesakes, built: namesakes, want: "readOnlyRootFilesystem: true"},
		"namespace set beside":   {scanned: web(barePod), built: web(barePod), overlay: "namespace: shop", want: "namespace: shop"},
		"namespace set in base":  {scanned: web(barePod), built: web(barePod), base: "namespace: shop\nnamePrefix: x-", want: "name: x-web"},
		"scanned twice":          {scanned: Join(web(barePod), web(barePod)), built: web(barePod), want: "runAsNonRoot: true"},
		"hardened since":         {scanned: web(barePod), built: web(hardenedPod), want: "test failed"},
		"containers moved since": {scanned: web(barePod), built: web(sidecarPod), want: "test failed"},
	} {
		t.Run(name, func(t *testing.T) {
			built, err := runIn(t, folderOf(t, map[string]string{
				"base/pods.yaml": test.built, "base/kustomization.yaml": "resources: [pods.yaml]\n" + test.base,
				"kustomization.yaml":       "resources: [base]\ncomponents: [fixes]\n" + test.overlay,
				"fixes/kustomization.yaml": assay(t, "fix", "-f", File(t, test.scanned), "--pod-security", "restricted", "-o", "kustomize").want(t, 0).stdout,
			}), "", "kubectl", "kustomize", ".")
			if !strings.Contains(built, test.want) || (err != nil) != (test.want == "test failed") {
				t.Fatalf("want %q in (%v):\n%s", test.want, err, built)
			}
			if err == nil {
				assay(t, "scan", "-f", File(t, built), "--pod-security", "restricted").want(t, 0)
			}
		})
	}
}

func TestCommandsFromFilesFailOnAnObjectThatDiffers(t *testing.T) {
	t.Parallel()
	plane := shared.Get(t)
	kubectl, err := controlplane.FindProgram("kubectl")
	if err != nil {
		t.Fatal(err)
	}
	plane.MustApply(t, Namespace("guards", ""))
	for name, live := range map[string]string{"same": barePod, "hardened": hardenedPod, "moved": sidecarPod} {
		deployment := func(pod string) string {
			return Object("apps/v1", "Deployment", "guards/"+name, "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "+pod+"}}")
		}
		plane.MustApply(t, deployment(live))
		script := assay(t, "fix", "-f", File(t, deployment(strings.Replace(barePod, "image: a", "image: a, securityContext: null", 1))), "--pod-security", "restricted", "-o", "kubectl").want(t, 0).stdout
		said, err := runIn(t, t.TempDir(), script, "env", "KUBECONFIG="+plane.Kubeconfig, "PATH="+filepath.Dir(kubectl)+":"+os.Getenv("PATH"), "sh", "-e")
		if (err == nil) != (name == "same") {
			t.Errorf("%s: %v: %s", name, err, said)
		}
	}
}

func TestCommandsOnFilesWarnOfUnknownFields(t *testing.T) {
	file := File(t, Object("v1", "Pod", "web", "spec: {containers: [{name: a, image: a, securityContex: {privileged: true}}]}"))
	for _, command := range [][]string{{"explain", "pod/web"}, {"readiness"}, {"fix"}} {
		assay(t, append(command, "-f", file)...).want(t, 0, "warning:", `unknown field "spec.containers[0].securityContex"`)
	}
}

func TestWriteTakesOnlyJSONAsItsOutput(t *testing.T) {
	text := Pod("web", Privileged)
	file := File(t, text)
	args := []string{"fix", "-f", file, "--pod-security", "restricted", "--write"}
	assay(t, append(args, "-o", "kubectl")...).want(t, 2, "leave one of them out")
	assay(t, append(args, "--severity", "grave")...).want(t, 2, "--severity")
	assay(t, append(args, "--rule", "priviledged")...).want(t, 0, `no rule "priviledged"`)
	if got := textOf(t, file); got != text {
		t.Fatalf("it is now %s", got)
	}
	assay(t, append(args, "-o", "json", "--policy", "pod-security", "--severity", "high+")...).want(t, 0, `"status": "complete"`, `"gaps": []`, `"rule": "privileged"`)
	if got := textOf(t, file); got != strings.Replace(text, "true", "false", 1) {
		t.Errorf("it is now %s", got)
	}
}

func TestNoCommandIsPrintedForAPod(t *testing.T) {
	said := assay(t, "fix", "-f", File(t, Pod("web", Privileged)), "-o", "kubectl").want(t, 0, "has no command: a Pod cannot be changed in place")
	if said.stdout != "" {
		t.Errorf("it printed %s", said.stdout)
	}
}
