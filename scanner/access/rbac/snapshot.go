package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// RolesIn resolves the roles of a source. Where it need not hold all that a binding names, as
// files need not, Kubernetes' user-facing roles are taken to exist.
func RolesIn(catalog *snapshot.Catalog, roles []*Role) *Roles {
	if !catalog.HoldsReferenced {
		roles = slices.Concat(UserFacingRoles(), roles)
	}
	return NewRoles(roles)
}

// ReadRole decodes a Role or a ClusterRole.
func ReadRole(object *snapshot.Object) (*Role, error) {
	typed, err := decode(object)
	if err != nil {
		return nil, err
	}
	return NewRole(typed)
}

// ReadBinding decodes a RoleBinding or a ClusterRoleBinding.
func ReadBinding(object *snapshot.Object) (*Binding, error) {
	typed, err := decode(object)
	if err != nil {
		return nil, err
	}
	return NewBinding(typed)
}

func decode(object *snapshot.Object) (runtime.Object, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return AsV1(decoded)
}

// AsV1 gives a role or binding as its v1 struct. Old manifests have v1beta1, whose fields are the same.
func AsV1(object runtime.Object) (runtime.Object, error) {
	kind := object.GetObjectKind().GroupVersionKind()
	if _, generic := object.(*unstructured.Unstructured); !generic && kind.Version == "v1" {
		return object, nil
	}
	var typed runtime.Object
	switch kind.Kind {
	case "Role":
		typed = &rbacv1.Role{}
	case "ClusterRole":
		typed = &rbacv1.ClusterRole{}
	case "RoleBinding":
		typed = &rbacv1.RoleBinding{}
	case "ClusterRoleBinding":
		typed = &rbacv1.ClusterRoleBinding{}
	default:
		return nil, fmt.Errorf("a %s is not a role or binding", kind.Kind)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
}
