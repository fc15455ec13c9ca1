package fix_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/fix"
	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// generatedWorkload mixes settings that constrain each other. Not every mix is valid.
func generatedWorkload(random *rand.Rand, name string) string {
	some := func(choices ...string) string {
		var chosen []string
		for _, choice := range choices {
			if alternatives := strings.Split(choice, "|"); random.IntN(4) == 0 {
				chosen = append(chosen, alternatives[random.IntN(len(alternatives))])
			}
		}
		return strings.Join(chosen, ", ")
	}
	container := func(name string, port int) string {
		return fmt.Sprintf("{name: %s, image: 'k8s.gcr.io/a:1', %s}", name, some(
			fmt.Sprintf("ports: [{containerPort: %d, hostPort: %[1]d}]|ports: [{containerPort: %[1]d}]", port), "resources: {requests: {memory: 1Gi}}",
			"securityContext: {privileged: true}, volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]|securityContext: {privileged: true}|"+
				"securityContext: {capabilities: {add: [CAP_SYS_ADMIN, CHOWN]}}|securityContext: {runAsUser: 0, runAsNonRoot: false}|securityContext: {procMount: Unmasked}|"+
				"securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}}"))
	}
	annotations := some("container.apparmor.security.beta.kubernetes.io/a: unconfined", "container.seccomp.security.alpha.kubernetes.io/a: unconfined",
		"seccomp.security.alpha.kubernetes.io/pod: unconfined|seccomp.security.alpha.kubernetes.io/pod: localhost/a")
	spec := fmt.Sprintf("volumes: [{name: v, hostPath: {path: /}}], initContainers: [%s], containers: [%s, %s], %s", container("i", 79), container("a", 80), container("b", 81),
		some("hostNetwork: true|hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet|hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}|securityContext: {runAsUser: 0}",
			"hostPID: true|hostUsers: false", "os: {name: windows}|os: {name: linux}|nodeSelector: {kubernetes.io/os: windows}"))
	template := "template: {metadata: {labels: {a: b}, annotations: {" + annotations + "}}, spec: {"
	return []string{
		Object("v1", "Pod", name+", annotations: {"+annotations+"}", "spec: {"+spec+"}"),
		Object("apps/v1", "DaemonSet", name, "spec: {selector: {matchLabels: {a: b}}, "+template+spec+"}}}"),
		Object("batch/v1", "CronJob", name, "spec: {schedule: '@daily', jobTemplate: {spec: {"+template+"restartPolicy: Never, "+spec+"}}}}}"),
	}[random.IntN(3)]
}

func TestTheAPIServerAcceptsEveryPatchedObject(t *testing.T) {
	plane := controlplane.New(t)
	dryRun := func(content map[string]any) error {
		object := &unstructured.Unstructured{Object: content}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		_, err := plane.Dynamic.Resource(resource).Namespace(metav1.NamespaceDefault).Create(t.Context(), object, options)
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	given := map[string]map[string]any{}
	var objects []string
	for i := 0; len(objects) < 100; i++ {
		decoded, err := controlplane.Decode(generatedWorkload(random, fmt.Sprint("w", i)))
		if err != nil {
			t.Fatal(err)
		}
		if dryRun(decoded[0].Object) == nil {
			encoded, _ := json.Marshal(decoded[0])
			objects = append(objects, string(encoded))
			given[decoded[0].GetName()] = decoded[0].Object
		}
	}
	// These rules take no care of what else a pod holds.
	careless := File(t, Native("AuditPolicy", "careless", `match: {kinds: [{kinds: [Pod, DaemonSet, CronJob]}]}, rules: [
		{name: users, expression: "!podSpec.?hostUsers.orValue(true)", patchExpression: "[JSONPatch{op: 'add', path: podSpecPath + '/hostUsers', value: false}]"},
		{name: memory, expression: "has(podSpec.containers[0].resources.limits)",
		 patchExpression: "[JSONPatch{op: 'add', path: podSpecPath + '/containers/0/resources/limits/memory', value: '64Mi'}]"}]`))
	for _, level := range []string{"baseline", "restricted"} {
		policies := Loader(t, loader.Options{PodSecurity: level, Builtin: []string{"workloads"}, Paths: []string{careless}})
		result, fixes, err := fix.Plan(t.Context(), scanner.New(Source(objects...), policies, scanner.Options{}), fix.Options{})
		if err != nil {
			t.Fatal(err)
		}
		patches := 0
		for _, f := range result.Findings {
			if len(f.Patch) == 0 || level == "baseline" && f.Policy != "pod-security" {
				continue
			}
			patches++
			_, patched, err := patch.Fit(given[f.Resource.Name], f.Patch)
			if err == nil {
				err = dryRun(patched)
			}
			if err != nil {
				t.Errorf("%s: the patch for %s: %v", f.Resource, f.Rule, err)
			}
		}
		for _, f := range fixes {
			if err := dryRun(f.After); err != nil {
				t.Errorf("%s: the merged patch: %v", f.Resource, err)
			}
			if slices.ContainsFunc(f.Left, func(r fix.Remedy) bool { return r.Note == "" }) {
				t.Errorf("%s: a finding is left with no reason: %v", f.Resource, f.Left)
			}
		}
		if patches < len(objects) {
			t.Errorf("%s: only %d findings have a patch", level, patches)
		}
	}
}
