package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestAFindingHoldsNoValueOfTheObject(t *testing.T) {
	pod := Pod("a, annotations: {note: CANARY note}", `args: [--url=http://me:CANARY@db, '!#%'], env: [
		{name: NO_PROXY, value: .svc}, {name: DB_PASSWORD, value: CANARY}, {name: HTTP_PROXY, value: 'proxy:3128'}, {name: WEAK, value: app}]`)
	mutating := func(kind, field, expression string) string {
		return Object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "p", fmt.Sprintf(
			"spec: {%s, reinvocationPolicy: Never, mutations: [{patchType: %s, %s: {expression: %q}}]}", Rules("", "pods"), kind, field, expression))
	}
	const container, env = "object.spec.containers[0]", "Object.spec.containers.env"
	jsonPatch := func(step string) string { return mutating("JSONPatch", "jsonPatch", "[JSONPatch{"+step+"}]") }
	set := func(path, value string) string {
		return "op: 'add', path: '/spec/containers/0/" + path + "', value: " + value
	}
	merge := func(fields string) string {
		return mutating("ApplyConfiguration", "applyConfiguration", "Object{spec: Object.spec{containers: [Object.spec.containers{"+fields+"}]}}")
	}
	audit := func(value string) string {
		return Native("AuditPolicy", "p", fmt.Sprintf("match: {kinds: [{kinds: [Pod]}]}, rules: [{name: r, expression: 'has(%s.workingDir)', patchExpression: %q}]",
			container, "[JSONPatch{"+set("workingDir", value)+"}]"))
	}
	for name, test := range map[string]struct {
		policy string
		// patch is a part of the patch, or empty where there must be none.
		patch string
	}{
		"reordered":        {merge("name: 'app', env: [" + env + "{name: 'HTTP_PROXY', value: 'proxy:3128'}, " + env + "{name: 'NO_PROXY', value: '.svc'}]"), "proxy:3128"},
		"appended":         {jsonPatch(set("env", container+".env.filter(e, e.name != 'A') + [{'name': 'A', 'value': 'b'}]")), `{"name":"A","value":"b"}`},
		"moved to the end": {jsonPatch(set("env", container+".env.filter(e, e.name != 'NO_PROXY') + [{'name': 'NO_PROXY', 'value': '.svc'}]")), ".svc"},
		"with defaults":    {merge("name: 'proxy', image: 'proxy:1'"), "termination-log"},
		"image and name":   {jsonPatch(set("workingDir", "'/srv/' + "+container+".name + '/' + "+container+".image")), "/srv/app/app:1"},
		"copy":             {jsonPatch("op: 'copy', from: '/spec/containers/0/env/1/value', path: '/spec/containers/0/workingDir'"), ""},
		"move":             {jsonPatch("op: 'move', from: '/metadata/annotations/note', path: '/metadata/annotations/other'"), ""},
		"to a sidecar":     {merge("name: 'proxy', image: 'proxy:1', workingDir: " + container + ".env[1].value"), ""},
		"edited":           {jsonPatch(set("args", container+".args.map(a, a.replace('http:', 'https:'))")), ""},
		"disguised":        {jsonPatch(set("workingDir", container+".env[1].value.lowerAscii()")), ""},
		"punctuation":      {jsonPatch(set("workingDir", "'/' + "+container+".args[1]")), ""},
		"like a name":      {jsonPatch(set("workingDir", container+".env[3].value")), ""},
		"as a key":         {jsonPatch("op: 'add', path: '/metadata/annotations/' + " + container + ".env[1].value, value: 'x'"), ""},
		"in an error":      {jsonPatch("op: 'remove', path: '/spec/' + " + container + ".env[1].value + '/x'"), ""},
		"own patch":        {audit("'/srv'"), "/srv"},
		"own patch copies": {audit(container + ".env[1].value"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			findings := Scan(t, test.policy, pod).Findings
			encoded, _ := json.Marshal(findings)
			if len(findings) != 1 || strings.Contains(strings.ToUpper(string(encoded)), "CANARY") {
				t.Fatalf("findings = %s", encoded)
			}
			patch, _ := json.Marshal(findings[0].Patch)
			if !strings.Contains(string(patch), test.patch) || (test.patch == "") != (len(findings[0].Patch) == 0) {
				t.Errorf("patch = %s, want %q; %s", patch, test.patch, findings[0].Message)
			}
		})
	}
}
