package builtin_test

import (
	"strings"
	"testing"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

const systemComponents = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec: {template: {spec: {hostNetwork: true, containers: [{name: a, image: "a:1", securityContext: {privileged: true}}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: etcd-node-1, namespace: kube-system, labels: {tier: control-plane}, annotations: {kubernetes.io/config.mirror: "1"}}
spec: {hostNetwork: true, containers: [{name: a, image: "a:1"}], volumes: [{name: data, hostPath: {path: /var/lib/etcd}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubeadm:cluster-admins"}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: "kubeadm:cluster-admins"}]
---
apiVersion: v1
kind: Namespace
metadata: {name: kube-flannel, labels: {pod-security.kubernetes.io/enforce: privileged}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-flannel-ds, namespace: kube-flannel}
spec: {template: {spec: {hostNetwork: true, containers: [{name: a, image: "a:1", securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}}
`

func TestExampleExceptionsCoverSystemComponentsOnly(t *testing.T) {
	policies := allPacks()
	policies.PodSecurity, policies.Paths = "baseline", []string{"../../../examples/exceptions"}
	wantExcepted(t, systemComponents, policies, true)
	lookAlikes := strings.NewReplacer("kube-system", "shop", "kube-flannel,", "shop,", "kube-flannel}", "shop}", "subjects: [", "subjects: [{kind: User, name: intern}, ")
	wantExcepted(t, lookAlikes.Replace(systemComponents), policies, false)
}

func wantExcepted(t *testing.T, objects string, policies loader.Options, want bool) {
	t.Helper()
	reported := map[string]bool{}
	for _, f := range scan(t, fileSource(objects), policies).Findings {
		if f.Severity.AtLeast(finding.High) {
			if reported[f.Resource.String()] = true; (f.Exception != nil) != want {
				t.Errorf("%s/%s on %s: excepted is not %v", f.Policy, f.Rule, f.Resource, want)
			}
		}
	}
	if len(reported) != 5 {
		t.Errorf("only these have findings: %v", reported)
	}
}
