package scanner

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// bindingsOf is a ClusterRoleBinding itself, or the bindings of a ClusterRole and of the roles that
// aggregate it. RoleBindings count only where there are no others, since any tenant can make one,
// and must not take a role from its team.
func (s *scan) bindingsOf(object *snapshot.Object) (bindings []*snapshot.Object) {
	if object.Type.Group != rbacv1.GroupName {
		return nil
	}
	if object.Type.Kind == "ClusterRoleBinding" {
		return []*snapshot.Object{object}
	}
	roles := append([]*snapshot.Object{object}, s.filed("ClusterRole", byAggregatedRole{}, object.Name)...)
	for _, kind := range []string{"ClusterRoleBinding", "RoleBinding"} {
		for _, role := range roles {
			bindings = append(bindings, s.filed(kind, byClusterRole{}, role.Name)...)
		}
		if len(bindings) > 0 {
			break
		}
	}
	return bindings
}

func (s *scan) filed(kind string, index snapshot.Index, key string) []*snapshot.Object {
	table := s.owners.table(objectKey{group: rbacv1.GroupName, kind: kind})
	if table == nil {
		return nil
	}
	objects, _ := table.Find(index, "", key) // Neither index can fail.
	return objects
}

// typed gives nil for an object that does not decode, which its policies report.
func typed(object *snapshot.Object) runtime.Object {
	decoded, err := object.Decode()
	if err == nil {
		decoded, _ = snapshot.Typed(decoded)
	}
	return decoded
}

func readBinding(object *snapshot.Object) (rbacv1.RoleRef, []rbacv1.Subject) {
	switch binding := typed(object).(type) {
	case *rbacv1.ClusterRoleBinding:
		return binding.RoleRef, binding.Subjects
	case *rbacv1.RoleBinding:
		return binding.RoleRef, binding.Subjects
	}
	return rbacv1.RoleRef{}, nil
}

// byClusterRole files bindings under the ClusterRole that they grant.
type byClusterRole struct{}

func (byClusterRole) Build(bindings []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, binding := range bindings {
		if role, _ := readBinding(binding); role.Kind == "ClusterRole" {
			filed[role.Name] = append(filed[role.Name], binding)
		}
	}
	return filed, nil
}

// byAggregatedRole files ClusterRoles under each role that they aggregate. It leaves out
// Kubernetes' own, whose holders say nothing of who added a part to them.
type byAggregatedRole struct{}

func (byAggregatedRole) Build(roles []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, object := range roles {
		role, _ := typed(object).(*rbacv1.ClusterRole)
		if role == nil || role.AggregationRule == nil || role.Labels["kubernetes.io/bootstrapping"] != "" {
			continue
		}
		for _, given := range role.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&given)
			for _, part := range roles {
				if err == nil && selector.Matches(labels.Set(part.Labels)) {
					filed[part.Name] = append(filed[part.Name], object)
				}
			}
		}
	}
	return filed, nil
}
