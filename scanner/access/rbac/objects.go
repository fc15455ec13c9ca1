package rbac

import (
	"cmp"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/finding"
)

const apiVersion = rbacv1.GroupName + "/v1"

// The API server puts this label on the roles and bindings that it makes.
const (
	defaultsLabel = "kubernetes.io/bootstrapping"
	defaultsValue = "rbac-defaults"
)

// Ref names a role or a binding. The cluster-scoped kinds have no namespace.
type Ref struct{ Namespace, Name string }

// Role is a Role or a ClusterRole.
type Role struct {
	Ref
	Rules Rules
	// Labels and Aggregates say which ClusterRoles gather the rules of which.
	Labels     map[string]string
	Aggregates []metav1.LabelSelector
}

// Binding is a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	Ref
	Role     Ref
	Subjects []Subject
	// Default is set where it is labelled as one that the API server makes and restores.
	Default bool
}

// AsRole names the role in a report.
func (r Ref) AsRole() finding.Resource { return r.resource("Role") }

// AsBinding names the binding in a report.
func (r Ref) AsBinding() finding.Resource { return r.resource("RoleBinding") }

func (r Ref) resource(kind string) finding.Resource {
	if r.Namespace == "" {
		kind = "Cluster" + kind
	}
	return finding.Resource{APIVersion: apiVersion, Kind: kind, Namespace: r.Namespace, Name: r.Name}
}

// IsDefault reports whether the role is labelled as one that the API server makes. Anyone can set the label.
func (r *Role) IsDefault() bool { return labelledDefault(r.Labels) }

func labelledDefault(labels map[string]string) bool {
	return labels[defaultsLabel] == defaultsValue
}

// NewRole reads a Role or a ClusterRole.
func NewRole(object runtime.Object) (*Role, error) {
	switch o := object.(type) {
	case *rbacv1.Role:
		return &Role{Ref: Ref{cmp.Or(o.Namespace, metav1.NamespaceDefault), o.Name}, Rules: o.Rules, Labels: o.Labels}, nil
	case *rbacv1.ClusterRole:
		role := &Role{Ref: Ref{Name: o.Name}, Rules: o.Rules, Labels: o.Labels}
		if o.AggregationRule != nil {
			role.Aggregates = o.AggregationRule.ClusterRoleSelectors
		}
		return role, nil
	}
	return nil, fmt.Errorf("a %s is not a Role or ClusterRole", object.GetObjectKind().GroupVersionKind().Kind)
}

// NewBinding reads a RoleBinding or a ClusterRoleBinding.
func NewBinding(object runtime.Object) (*Binding, error) {
	switch o := object.(type) {
	case *rbacv1.RoleBinding:
		return newBinding(Ref{cmp.Or(o.Namespace, metav1.NamespaceDefault), o.Name}, o.Labels, o.RoleRef, o.Subjects), nil
	case *rbacv1.ClusterRoleBinding:
		return newBinding(Ref{Name: o.Name}, o.Labels, o.RoleRef, o.Subjects), nil
	}
	return nil, fmt.Errorf("a %s is not a RoleBinding or ClusterRoleBinding", object.GetObjectKind().GroupVersionKind().Kind)
}

func newBinding(ref Ref, labels map[string]string, role rbacv1.RoleRef, subjects []rbacv1.Subject) *Binding {
	b := &Binding{Ref: ref, Role: Ref{Name: role.Name}, Default: labelledDefault(labels)}
	if role.Kind == "Role" {
		b.Role.Namespace = ref.Namespace
	}
	for _, s := range subjects {
		subject := Subject{Kind: s.Kind, Name: s.Name}
		if subject.IsAccount() {
			subject.Namespace = cmp.Or(s.Namespace, ref.Namespace)
		}
		b.Subjects = append(b.Subjects, subject)
	}
	return b
}
