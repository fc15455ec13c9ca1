package builtin_test

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/scanner/finding"
)

const imitations = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:controller:backup", labels: {kubernetes.io/bootstrapping: rbac-defaults}}
rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cluster-admin, namespace: default, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "system:node", namespace: kube-system, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:controller:backup", labels: {kubernetes.io/bootstrapping: rbac-defaults}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: backup, namespace: kube-system}]
`

// With every feature on, the API server creates the roles of later releases too.
func TestDefaultObjectsAreQuietUntilChanged(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t, "--feature-gates=AllAlpha=true,AllBeta=true", "--runtime-config=api/all=true")
	ctx := t.Context()
	rbac := plane.Client.RbacV1()

	// In a whole cluster, a controller copies these rules.
	for role, parts := range map[string][]string{"view": {"view"}, "edit": {"view", "edit"}, "admin": {"view", "edit", "admin"}} {
		aggregated := must(rbac.ClusterRoles().Get(ctx, role, metav1.GetOptions{}))
		for _, part := range parts {
			aggregated.Rules = append(aggregated.Rules, must(rbac.ClusterRoles().Get(ctx, "system:aggregate-to-"+part, metav1.GetOptions{})).Rules...)
		}
		must(rbac.ClusterRoles().Update(ctx, aggregated, metav1.UpdateOptions{}))
	}
	for _, f := range scanCluster(t, plane, allPacks()).Findings {
		if f.Severity.AtLeast(finding.High) || f.Resource.Group() == rbacv1.GroupName {
			t.Errorf("a new cluster has %s on %s: %s", f.Policy, f.Resource, f.Message)
		}
	}

	want := []string{"ClusterRole system:controller:backup", "Role default/cluster-admin", "Role kube-system/system:node", "ClusterRoleBinding system:controller:backup"}
	plane.MustApply(t, imitations)
	for role, rule := range map[string]string{
		"view":                                   `{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}`,
		"edit":                                   `{"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"], "verbs": ["bind"]}`,
		"system:node":                            `{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}`,
		"system:discovery":                       `{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}`,
		"system:controller:namespace-controller": `{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}`,
	} {
		must(rbac.ClusterRoles().Patch(ctx, role, types.JSONPatchType, []byte(`[{"op": "add", "path": "/rules/-", "value": `+rule+`}]`), metav1.PatchOptions{}))
		want = append(want, "ClusterRole "+role)
	}
	for binding, subject := range map[string]string{
		"cluster-admin":                    `{"kind": "User", "name": "intern"}`,
		"system:discovery":                 `{"kind": "Group", "name": "system:unauthenticated"}`,
		"system:kube-scheduler":            `{"kind": "User", "name": "intern"}`,
		"system:controller:job-controller": `{"kind": "ServiceAccount", "name": "job-controller", "namespace": "default"}`,
	} {
		must(rbac.ClusterRoleBindings().Patch(ctx, binding, types.JSONPatchType, []byte(`[{"op": "add", "path": "/subjects/-", "value": `+subject+`}]`), metav1.PatchOptions{}))
		want = append(want, "ClusterRoleBinding "+binding)
	}
	var got []string
	for _, f := range scanCluster(t, plane, allPacks()).Findings {
		if f.Severity.AtLeast(finding.High) {
			got = append(got, f.Resource.String())
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	got = slices.Compact(got)
	if !slices.Equal(got, want) {
		t.Errorf("high or critical findings are on\n%q, want\n%q", got, want)
	}
}

const clusterInfo = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "kubeadm:bootstrap-signer-clusterinfo", namespace: kube-public}
roleRef: {kind: Role, name: "kubeadm:bootstrap-signer-clusterinfo"}
subjects: [{kind: User, name: "system:anonymous"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "kubeadm:bootstrap-signer-clusterinfo", namespace: kube-public}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [cluster-info]}]
`

func TestClusterInfoIsQuietUntilWidened(t *testing.T) {
	t.Parallel()
	reported := func(objects string) bool {
		return len(findingsOf(scanAsItComes(t, fileSource(objects), allPacks()), check{name: "anonymous-access"})) > 0
	}
	if binding, _, _ := strings.Cut(clusterInfo, "---"); reported(clusterInfo) || reported(binding) {
		t.Error("kubeadm's own binding is reported")
	}
	for own, widened := range map[string]string{"[get]": "[get, update]", "[configmaps]": "[secrets]", ", resourceNames: [cluster-info]": ""} {
		if !reported(strings.Replace(clusterInfo, own, widened, 1)) {
			t.Errorf("a role with %q in place of %q is not reported", widened, own)
		}
	}
}
