package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterAdmin is that role as every cluster has it.
func ClusterAdmin() *Role {
	all := []string{"*"}
	return &Role{
		Ref: Ref{Name: "cluster-admin"}, Labels: defaultLabels(),
		Rules: Rules{{Verbs: all, APIGroups: all, Resources: all}, {Verbs: all, NonResourceURLs: all}},
	}
}

func defaultLabels() map[string]string { return map[string]string{defaultsLabel: defaultsValue} }

// UserFacingRoles gives cluster-admin, admin, edit and view as every cluster has them, with the
// roles that they gather. Files seldom hold them. A test compares them with a real API server's.
func UserFacingRoles() []*Role {
	const (
		read   = "get list watch"
		change = "create delete deletecollection patch update"
		// gatheredBy begins the label that makes a ClusterRole a part of one of these.
		gatheredBy = rbacv1.GroupName + "/aggregate-to-"
	)
	rule := func(verbs, group, resources string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
	}
	role := func(name, partOf string, rules ...rbacv1.PolicyRule) *Role {
		r := &Role{Ref: Ref{Name: name}, Rules: rules, Labels: defaultLabels()}
		if partOf != "" {
			r.Labels[gatheredBy+partOf] = "true"
		}
		if len(rules) == 0 {
			r.Aggregates = []metav1.LabelSelector{{MatchLabels: map[string]string{gatheredBy + name: "true"}}}
		}
		return r
	}
	return []*Role{
		ClusterAdmin(),
		role("admin", ""),
		role("edit", "admin"),
		role("view", "edit"),
		role("system:aggregate-to-admin", "admin",
			rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
			rule(read+" "+change, rbacv1.GroupName, "rolebindings roles")),
		role("system:aggregate-to-edit", "edit",
			rule(read, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
			rule("impersonate", "", "serviceaccounts"),
			rule("create", "", "pods/eviction serviceaccounts/token"),
			rule(change, "", `configmaps events persistentvolumeclaims pods pods/attach pods/exec pods/portforward pods/proxy
				replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services services/proxy`),
			rule(change, "apps", "daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"),
			rule(change, "autoscaling", "horizontalpodautoscalers"),
			rule(change, "batch", "cronjobs jobs"),
			rule(read+" "+change, "coordination.k8s.io", "leases"),
			rule(change, "extensions", `daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies
				replicasets replicasets/scale replicationcontrollers/scale`),
			rule(change, "networking.k8s.io", "ingresses networkpolicies"),
			rule(change, "policy", "poddisruptionbudgets"),
			rule(change, "resource.k8s.io", "resourceclaims resourceclaimtemplates")),
		role("system:aggregate-to-view", "view",
			rule(read, "", `bindings configmaps endpoints events limitranges namespaces namespaces/status persistentvolumeclaims
				persistentvolumeclaims/status pods pods/log pods/status replicationcontrollers replicationcontrollers/scale
				replicationcontrollers/status resourcequotas resourcequotas/status serviceaccounts services services/status`),
			rule(read, "apps", `controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status
				replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status`),
			rule(read, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
			rule(read, "batch", "cronjobs cronjobs/status jobs jobs/status"),
			rule(read, "discovery.k8s.io", "endpointslices"),
			rule(read, "extensions", `daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses
				ingresses/status networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale`),
			rule(read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
			rule(read, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
			rule(read, "resource.k8s.io", "resourceclaims resourceclaims/status resourceclaimtemplates")),
	}
}
