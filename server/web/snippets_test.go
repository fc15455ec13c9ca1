package web

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

func TestTheExceptionToCopyCoversItsFindingAndNoOther(t *testing.T) {
	const spec = `spec: {hostPID: true, containers: [{name: app, image: web, securityContext: {privileged: true}}]}`
	objects := strings.Join([]string{
		`{apiVersion: v1, kind: Pod, metadata: {name: "true", namespace: shop}, ` + spec + `}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: "true", namespace: "123"}, ` + spec + `}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: ` + strings.Repeat("a.b-", 60) + `c, namespace: shop}, ` + spec + `}`,
		`{apiVersion: batch/v1, kind: Job, metadata: {name: "true", namespace: shop}, spec: {template: {` + spec + `}}}`,
	}, "\n---\n")
	scan := func(paths ...string) []*finding.Finding {
		source := manifest.New(document.Parse(document.File{Name: "objects.yaml", Text: []byte(objects)}), manifest.Options{})
		policies := must(loader.New(loader.Options{PodSecurity: "baseline", Paths: paths}))
		return must(scanner.New(source, policies, scanner.Options{}).Scan(t.Context(), scanner.Cluster{})).Findings
	}
	findings, path := scan(), filepath.Join(t.TempDir(), "exception.yaml")
	if len(findings) != 8 {
		t.Fatalf("%d findings", len(findings))
	}
	for _, f := range findings {
		text := strings.Replace(must(exceptionFor(f, time.Now())), "TODO why this risk is accepted", "It drives a device.", 1)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, after := range scan(path) {
			if (after.Exception != nil) != (after.Fingerprint == f.Fingerprint) {
				t.Errorf("%s on %s has exception %v under:\n%s", after.Rule, after.Resource, after.Exception, text)
			}
		}
	}
}

func TestThePatchCommandSurvivesAShell(t *testing.T) {
	f := cart()
	f.Resource.Name = "it's $(echo a) `echo b`"
	f.Patch[0].Value = []byte(`"'; echo c"`)
	command := must(snippetsFor(f, time.Now())).Patch
	arguments := strings.Split(string(must(exec.Command("sh", "-c", `kubectl() { printf '%s|' "$@"; }; `+command).Output())), "|")
	var patch []finding.Operation
	if want := []string{"patch", "-n", "shop", "deployment.v1.apps/" + f.Resource.Name, "--type=json", "-p"}; len(arguments) != 8 || !slices.Equal(arguments[:6], want) ||
		json.Unmarshal([]byte(arguments[6]), &patch) != nil || string(patch[1].Value) != string(f.Patch[0].Value) {
		t.Errorf("%s\ngives %q", command, arguments)
	}
}

func TestAPatchThatWasStoredWithoutGuardsIsNotOffered(t *testing.T) {
	f := cart()
	f.Guards = nil
	if s := must(snippetsFor(f, time.Now())); s.Patch != "" || !strings.Contains(s.NoPatch, "assay fix") {
		t.Errorf("the page has %+v", s)
	}
}
