package clusterpolicy_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// liveAndStored scans objects, and then what the database would keep of them.
func liveAndStored(t *testing.T, policy string, objects ...string) (live, kept *finding.Result) {
	t.Helper()
	policies := loader.Options{Paths: []string{File(t, policy)}}
	live, seen, err := scanner.New(Source(objects...), Loader(t, policies), scanner.Options{}).ScanAndShow(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	return live, ScanStored(t, seen, policies)
}

func withSecrets() []string {
	const container = Privileged + ", args: [--debug], env: [{name: MODE, value: debug}], livenessProbe: {exec: {command: [check]}}"
	return []string{
		Namespace("a", ""), ConfigMap("a/settings", "mode: debug"),
		Pod("a/p, annotations: {token: abc, owner: ada, container.apparmor.security.beta.kubernetes.io/app: unconfined}", container),
	}
}

func TestARuleThatReadsAWithheldValueIsAGapOnStoredObjects(t *testing.T) {
	const settings = "context: [{name: x, configMap: {name: settings, namespace: a}}], "
	for _, check := range []string{
		"validate: {pattern: {spec: {containers: [{env: [{value: '!debug'}]}]}}}",
		"validate: {pattern: {spec: {containers: [{args: ['!--debug']}]}}}",
		"validate: {pattern: {spec: {containers: [{args: '!--debug'}]}}}",
		"validate: {anyPattern: [{metadata: {annotations: {'=(tok*)': '!abc'}}}]}",
		"validate: {foreach: [{list: 'request.object.spec.containers[].env[]', pattern: {value: '!debug'}}]}",
		`validate: {cel: {expressions: [{expression: "object.spec.containers[0].args[0] != '--debug'"}]}}`,
		Deny("request.object.metadata.annotations.token", "Equals", "abc"),
		Deny("contains(to_string(request.object), '--debug')", "Equals", "true"),
		Deny("request.object.spec.containers[0].{{ 'args' }}[0]", "Equals", "--debug"),
		"preconditions: [{key: '{{ request.object.spec.containers[0].args }}', operator: AnyIn, value: [--debug]}], " + always,
		"exclude: {resources: {annotations: {token: xyz}}}, " + always,
		settings + Deny("x.data.mode", "Equals", "debug"),
		"context: [{name: x, apiCall: {urlPath: /api/v1/configmaps, jmesPath: 'items[].data.mode'}}], " + Deny("x", "AnyIn", "[debug]"),
		"context: [{name: x, apiCall: {urlPath: '/api/v1/configmaps?fieldSelector=data.mode=debug', jmesPath: length(items)}}], " + Deny("x", "Equals", "1"),
	} {
		live, kept := liveAndStored(t, on("Pod", check), withSecrets()...)
		Want(t, live, "p Pod a/p")
		if len(kept.Findings) > 0 || !slices.ContainsFunc(kept.Gaps, func(gap finding.Gap) bool { return strings.Contains(gap.Reason, "not stored") }) {
			t.Errorf("%s gives %v, with the gaps %v", check, Lines(kept), kept.Gaps)
		}
	}
}

func TestARuleThatReadsNothingWithheldGivesItsLiveVerdictOnStoredObjects(t *testing.T) {
	for _, check := range []string{
		"validate: {pattern: {spec: {containers: [{env: [{name: '!MODE'}]}]}}}",
		"validate: {pattern: {metadata: {annotations: {'=(container.apparmor.security.beta.kubernetes.io/*)': runtime/default}}}}",
		"validate: {foreach: [{list: request.object.spec.containers, pattern: {securityContext: {privileged: false}}}]}",
		"validate: {podSecurity: {level: baseline}}",
		`validate: {cel: {expressions: [{expression: "!object.spec.containers[0].securityContext.privileged"}]}}`,
		Deny("images.containers.app.registry", "Equals", "docker.io"),
		Deny("request.object.spec.containers[].env[].name", "AnyIn", "[MODE]"),
		"exclude: {resources: {annotations: {owner: bob}}}, " + always,
		"context: [{name: x, apiCall: {urlPath: /api/v1/configmaps, jmesPath: 'items[].metadata.name'}}], " + Deny("x", "AnyIn", "[settings]"),
	} {
		t.Run(check, func(t *testing.T) {
			live, kept := liveAndStored(t, on("Pod", check), withSecrets()...)
			Want(t, live, "p Pod a/p")
			Want(t, kept, "p Pod a/p")
			wantMessage(t, kept, live.Findings[0].Message)
		})
	}
}
