package loader

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// Rules gives the least rights with which a scan can read its policies and what they need, less
// the excluded resources.
func (l *Loader) Rules(needs []snapshot.Need, excluded func(schema.GroupResource) bool) []rbacv1.PolicyRule {
	byGroup := map[string][]string{}
	add := func(name schema.GroupResource) {
		if !excluded(name) && !slices.Contains(byGroup[name.Group], name.Resource) {
			byGroup[name.Group] = append(byGroup[name.Group], name.Resource)
		}
	}
	for _, need := range needs {
		add(need.GroupResource())
	}
	for _, kind := range l.ClusterKinds() {
		add(schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	for _, resource := range l.options.Intake.Resources() {
		add(resource)
	}
	var rules []rbacv1.PolicyRule
	if !slices.Contains(byGroup[""], "namespaces") { // The cluster's identity.
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: []string{"kube-system"}, Verbs: []string{"get"}})
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: slices.Sorted(slices.Values(byGroup[group])), Verbs: []string{"get", "list", "watch"}})
	}
	return rules
}
