package scanner_test

import (
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// Each of these would keep a scan busy for hours.
func TestAHugeQuantityIsRefusedWhereverItComesFrom(t *testing.T) {
	baseline := loader.Options{PodSecurity: "baseline"}
	for _, huge := range []string{"'1e-999999999'", "' 1E+999999999 '", "'" + strings.Repeat("9", 100_000) + "Ei'"} {
		limits := "resources: {limits: {cpu: " + huge + "}, requests: {cpu: 1}}"
		if result := ScanWith(t, baseline, Pod("shop/a", limits), Pod("shop/b", "")); len(result.Gaps) != 1 || !strings.Contains(result.Gaps[0].Reason, "1,000 digits") {
			t.Errorf("a pod gives the gaps %.200v", result.Gaps)
		}
		rollout := strings.Replace(Workload("Rollout", "shop/a", limits), "apps/v1", "argoproj.io/v1alpha1", 1)
		if result := ScanWith(t, baseline, rollout); result.Status == finding.Complete && len(result.Findings) == 0 {
			t.Error("a custom workload passes")
		}
	}
	const patch = `[JSONPatch{op: 'add', path: '/spec/containers/0/resources', value: {'limits': {'cpu': '1e-999999999'}}}]`
	mutation := Join(
		Object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "m", "spec: {"+Rules("", "pods")+
			`, reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "`+patch+`"}}]}`),
		Object("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicyBinding", "m", "spec: {policyName: m}"))
	Want(t, Scan(t, mutation, Pod("shop/a", "")), "m Pod shop/a!")

	fix := Native("AuditPolicy", "p", `match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}, rules: [{name: r, expression: "has(object.spec.containers[0].resources.limits)", patchExpression: "`+patch+`"}]`)
	if result := Scan(t, fix, Pod("shop/a", "")); len(result.Findings) != 1 || result.Findings[0].Patch != nil {
		t.Errorf("a fix gives %+v", result.Findings)
	}
}

func TestATextThatLooksLikeAHugeQuantityIsJustText(t *testing.T) {
	container := Privileged + ", env: [{name: COMMIT, value: '4e81234'}], resources: {limits: {cpu: 1e3}}"
	rollout := strings.Replace(Workload("Rollout", "shop/b", container), "apps/v1", "argoproj.io/v1alpha1", 1)
	Want(t, ScanWith(t, loader.Options{PodSecurity: "baseline"}, Pod("shop/a, labels: {commit: '1e999999'}", container), rollout),
		"pod-security Pod shop/a", "pod-security Rollout shop/b")
}
