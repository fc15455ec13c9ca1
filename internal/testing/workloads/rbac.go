package workloads

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const rbacVersion = "rbac.authorization.k8s.io/v1"

func (g *generator) namespaceAccess(namespace *corev1.Namespace) {
	g.add(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}, "v1", "ServiceAccount")
	g.add(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "team"},
		RoleRef:    roleRef("ClusterRole", pick(g, "view", "edit", "edit", "admin")),
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "team-" + namespace.Labels["team"]}},
	}, rbacVersion, "RoleBinding")
}

func (g *generator) workloadAccess(a *app) {
	if a.template.Spec.ServiceAccountName == "" {
		return
	}
	g.add(&corev1.ServiceAccount{ObjectMeta: a.meta()}, "v1", "ServiceAccount")
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: a.name}}
	switch draw := g.random.IntN(100); {
	case draw < 70:
		g.add(&rbacv1.Role{ObjectMeta: a.meta(), Rules: g.rules()}, rbacVersion, "Role")
		g.add(&rbacv1.RoleBinding{ObjectMeta: a.meta(), RoleRef: roleRef("Role", a.name), Subjects: subjects}, rbacVersion, "RoleBinding")
	case draw < 78:
		meta := metav1.ObjectMeta{Name: a.namespace + "-" + a.name}
		role := "cluster-admin"
		if g.chance(90) {
			role = meta.Name
			g.add(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: g.rules()}, rbacVersion, "ClusterRole")
		}
		g.add(&rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: roleRef("ClusterRole", role), Subjects: subjects}, rbacVersion, "ClusterRoleBinding")
	}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

func (g *generator) rules() []rbacv1.PolicyRule {
	rule := func(group, resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
	}
	rules := []rbacv1.PolicyRule{
		rule("", pick(g, "configmaps", "pods", "services"), "get", "list", "watch"),
		rule("coordination.k8s.io", "leases", "get", "create", "update"),
	}
	if g.chance(12) {
		rules = append(rules, pick(g, rule("", "secrets", "get", "list"), rule("", "pods/exec", "create"), rule("apps", "*", "*")))
	}
	return rules
}
