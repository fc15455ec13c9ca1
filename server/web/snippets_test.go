package web

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func snippetsIn(cluster string, f *finding.Finding) snippets {
	return must(snippetsFor(&store.Record{Finding: f, Cluster: cluster}, time.Now()))
}

func TestThePatchCommandSurvivesAShell(t *testing.T) {
	f := cart()
	f.Resource.Name = "it's $(echo a) `echo b`"
	f.Patch[0].Value = []byte(`"'; echo c"`)
	command := snippetsIn("prod; echo d", f).Patch
	arguments := strings.Split(string(must(exec.Command("sh", "-c", `kubectl() { printf '%s|' "$@"; }; `+command).Output())), "|")
	var patch []finding.Operation
	if want := []string{"patch", "--context=prod; echo d", "-n", "shop", "deployment.v1.apps/" + f.Resource.Name, "--type=json", "-p"}; len(arguments) != 9 || !slices.Equal(arguments[:7], want) ||
		json.Unmarshal([]byte(arguments[7]), &patch) != nil || string(patch[1].Value) != string(f.Patch[0].Value) {
		t.Errorf("%s\ngives %q", command, arguments)
	}
}

func TestAPatchThatWasStoredWithoutGuardsIsNotOffered(t *testing.T) {
	f := cart()
	f.Guards = nil
	if s := snippetsIn("prod", f); s.Patch != "" || !strings.Contains(s.NoPatch, "assay fix") {
		t.Errorf("the page has %+v", s)
	}
}
