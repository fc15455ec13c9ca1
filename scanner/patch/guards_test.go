package patch

import (
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kubeassay/assay/scanner/finding"
)

// The library is the API server's own.
func TestGuardsStopAPatchOnAChangedObjectAndQuoteNoCredential(t *testing.T) {
	const given = `{"metadata": {"generation": 1, "resourceVersion": "7", "annotations": {"a": "hunter2"}}, "spec": {"containers": [
		{"name": "a", "image": "a:1", "args": ["-v", "hunter2"], "env": [{"name": "A", "value": "hunter2"}], "ports": [{"hostPort": 80}]},
		{"name": "b", "securityContext": {"capabilities": {"add": ["KILL", "BPF"]}}}]}}`
	const first = "/spec/containers/0"
	for _, test := range []struct {
		operation finding.Operation
		old, new  string
	}{
		{Set(first+"/securityContext/privileged", "false"), `"name": "a"`, `"name": "sidecar"`},
		{Set(first+"/securityContext/privileged", "false"), `"name": "a"`, `"name": "a", "securityContext": {"runAsUser": 1}`},
		{Set(first+"/image", `"mirror/a:1"`), `a:1`, `a:2`},
		{Remove(first + "/ports/0/hostPort"), `[{"hostPort"`, `[{"hostPort": 443}, {"hostPort"`},
		{Remove("/spec/containers/1/securityContext/capabilities/add/1"), `"KILL", "BPF"`, `"BPF", "KILL"`},
		{Remove(first + "/args/0"), `"generation": 1`, `"generation": 2`},
		{Set(first+"/env/0/value", `"x"`), `"generation": 1`, `"generation": 2`},
		{Set(first+"/env/-", `{"name": "B"}`), `"generation": 1`, `"generation": 2`},
		{Remove("/spec/containers/0"), `"name": "a"`, `"name": "sidecar"`},
		{Remove("/metadata/annotations/a"), `"7"`, `"8"`},
	} {
		var object map[string]any
		if err := json.Unmarshal([]byte(given), &object); err != nil {
			t.Fatal(err)
		}
		fitted, _, err := Fit(object, []finding.Operation{test.operation})
		if err != nil {
			t.Fatal(err)
		}
		encoded, _ := json.Marshal(append(Guards(object, fitted), fitted...))
		guarded, _ := jsonpatch.DecodePatch(encoded)
		_, freshErr := guarded.Apply([]byte(given))
		_, staleErr := guarded.Apply([]byte(strings.Replace(given, test.old, test.new, 1)))
		if freshErr != nil || staleErr == nil || strings.Contains(string(encoded), "hunter2") {
			t.Errorf("%s gives %v, and with %s %v", encoded, freshErr, test.new, staleErr)
		}
	}
}
