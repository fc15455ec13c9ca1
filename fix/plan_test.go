package fix_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/fix"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func TestAFixNeverAddsAFindingThatIsAsBad(t *testing.T) {
	// This policy objects to what one of the fixes does.
	contrary := Native("AuditPolicy", "contrary", `severity: medium, match: {kinds: [{kinds: [Pod, Deployment]}], name: {value: fussy}},
		rules: [{name: r, expression: "!podSpec.?securityContext.?runAsNonRoot.orValue(false)"}]`)
	policies := Loader(t, loader.Options{PodSecurity: "restricted", Builtin: []string{"workloads"}, Paths: []string{File(t, contrary), "../examples/policies/mutating.yaml"}})
	some := func(t *rapid.T, choices ...string) string {
		return strings.Join(rapid.SliceOfDistinct(rapid.SampledFrom(choices), rapid.ID).Draw(t, "fields"), ", ")
	}
	rapid.Check(t, func(rt *rapid.T) {
		spec := fmt.Sprintf("{containers: [{name: a, image: 'a:1', ports: [{containerPort: 80, hostPort: 80}], securityContext: {%s}}, {name: b, image: b}], %s}",
			some(rt, "privileged: true", "runAsUser: 0", "runAsNonRoot: false", "procMount: Unmasked", "capabilities: {add: [SYS_ADMIN, NET_BIND_SERVICE]}", "seccompProfile: {type: Unconfined}"),
			some(rt, "hostNetwork: true", "hostPID: true", "securityContext: {runAsUser: 0}", "volumes: [{name: v, hostPath: {path: /}}]", "initContainers: [{name: i, image: 'i:1'}]"))
		name := rapid.SampledFrom([]string{"plain", "fussy"}).Draw(rt, "name")
		object := rapid.SampledFrom([]string{Object("v1", "Pod", name, "spec: "+spec), Object("apps/v1", "Deployment", name, "spec: {template: {spec: "+spec+"}}")}).Draw(rt, "object")
		plan := func(object string) (*finding.Result, fix.Fix) {
			result, fixes, err := fix.Plan(t.Context(), scanner.New(Source(object), policies, scanner.Options{}), fix.Options{})
			if err != nil || len(fixes) != 1 {
				rt.Fatalf("%d fixes, error %v", len(fixes), err)
			}
			return result, fixes[0]
		}
		before, first := plan(object)
		patched, _ := json.Marshal(first.After)
		after, second := plan(string(patched))
		mildest := first.Fixed[len(first.Fixed)-1].Severity
		for _, f := range after.Findings {
			if !slices.ContainsFunc(before.Findings, func(old *finding.Finding) bool { return old.Key() == f.Key() }) && f.Severity.AtLeast(mildest) {
				rt.Fatalf("the fix adds %s/%s", f.Policy, f.Rule)
			}
			if slices.ContainsFunc(first.Fixed, func(r fix.Remedy) bool { return r.Policy == f.Policy && r.Rule == f.Rule }) {
				rt.Fatalf("%s/%s is said to be fixed, and is not", f.Policy, f.Rule)
			}
		}
		if len(second.Patch) > 0 || len(first.Fixed)+len(first.Left) != len(before.Findings) {
			rt.Fatalf("a second run changes %s; %d fixed and %d left of %d", second.Patch, len(first.Fixed), len(first.Left), len(before.Findings))
		}
	})
}

func TestNineInTenRestrictedFindingsCarryAPatch(t *testing.T) {
	var objects []string
	for _, object := range workloads.Generate(workloads.Options{Seed: 3, Pods: 600}) {
		encoded, _ := json.Marshal(object)
		objects = append(objects, string(encoded))
	}
	findings := ScanWith(t, loader.Options{PodSecurity: "restricted"}, objects...).Findings
	without := slices.DeleteFunc(slices.Clone(findings), func(f *finding.Finding) bool { return len(f.Patch) > 0 })
	if t.Logf("%d of %d lack a patch", len(without), len(findings)); len(findings) < 100 || 10*len(without) > len(findings) {
		t.Fail()
	}
}
