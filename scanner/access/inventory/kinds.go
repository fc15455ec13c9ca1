package inventory

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// GatewayGroup is the API group of the Gateway API.
const GatewayGroup = "gateway.networking.k8s.io"

// kinds are the types that one list of an inventory is read from.
type kinds []schema.GroupKind

func kindsOf(group string, names ...string) kinds {
	var list kinds
	for _, name := range names {
		list = append(list, schema.GroupKind{Group: group, Kind: name})
	}
	return list
}

func roleKinds() kinds    { return kindsOf(rbacv1.GroupName, "ClusterRole", "Role") }
func bindingKinds() kinds { return kindsOf(rbacv1.GroupName, "ClusterRoleBinding", "RoleBinding") }

func ingressKinds() kinds {
	return slices.Concat(kindsOf("networking.k8s.io", "Ingress"), kindsOf("extensions", "Ingress"), kindsOf("route.openshift.io", "Route"))
}

func ingressClassKinds() kinds { return kindsOf("networking.k8s.io", "IngressClass") }

func classParamsKinds() kinds {
	return slices.Concat(kindsOf("elbv2.k8s.aws", "IngressClassParams"), kindsOf("eks.amazonaws.com", "IngressClassParams"))
}

func gatewayKinds() kinds { return kindsOf(GatewayGroup, "Gateway", "ListenerSet") }

func networkPolicyKinds(catalog *snapshot.Catalog) (list kinds) {
	for _, t := range netpolicy.Types(catalog) {
		list = append(list, t.GroupKind())
	}
	return list
}

// IngressTypes lists the types of Ingresses and of OpenShift's Routes.
func IngressTypes(catalog *snapshot.Catalog) []*snapshot.Type { return ingressKinds().in(catalog) }

// IngressClassTypes lists the types that ReadIngressClass reads.
func IngressClassTypes(catalog *snapshot.Catalog) []*snapshot.Type {
	return ingressClassKinds().in(catalog)
}

// IngressClassParamsTypes lists the types that ReadIngressClassParams reads.
func IngressClassParamsTypes(catalog *snapshot.Catalog) []*snapshot.Type {
	return classParamsKinds().in(catalog)
}

// RouteTypes lists the types of the Gateway API's routes.
func RouteTypes(catalog *snapshot.Catalog) []*snapshot.Type { return routeKinds().in(catalog) }

func routeKinds() kinds {
	return kindsOf(GatewayGroup, "GRPCRoute", "HTTPRoute", "TCPRoute", "TLSRoute", "UDPRoute")
}

// WorkloadTypes lists the types that are pods or make them, with Pods last.
func WorkloadTypes(catalog *snapshot.Catalog) []*snapshot.Type {
	var controllers, pods []*snapshot.Type
	for _, t := range catalog.Types {
		switch {
		case t.IsPod():
			pods = append(pods, t)
		case t.RunsPods():
			controllers = append(controllers, t)
		}
	}
	return append(controllers, pods...)
}

// BindingTypes lists the types of bindings.
func BindingTypes(catalog *snapshot.Catalog) []*snapshot.Type { return bindingKinds().in(catalog) }

func allKinds() kinds {
	return slices.Concat(roleKinds(), bindingKinds(), ingressKinds(), ingressClassKinds(), classParamsKinds(), gatewayKinds(), routeKinds(),
		kindsOf("", "Namespace", "Node", "ServiceAccount", "Secret", "PersistentVolume", "PersistentVolumeClaim", "Service"),
		kindsOf(GatewayGroup, "ReferenceGrant"))
}

// in leaves out the kinds that are not served, of which there can be no objects.
func (k kinds) in(catalog *snapshot.Catalog) []*snapshot.Type {
	var types []*snapshot.Type
	for _, kind := range k {
		if t := catalog.Kind(kind.Group, kind.Kind); t != nil {
			types = append(types, t)
		}
	}
	return types
}

// Concerns reports whether an inventory reads anything in an API group.
func Concerns(group string) bool {
	return snapshot.IsWorkloadGroup(group) || netpolicy.Concerns(group) ||
		slices.ContainsFunc(allKinds(), func(kind schema.GroupKind) bool { return kind.Group == group })
}

// Lookups is what a Reader needs. A path can lead through any namespace, so all are asked for even
// in a scan of a few. Those few are asked for by themselves too, for an account that may read no more.
func Lookups(catalog *snapshot.Catalog) []policy.Lookup {
	var lookups []policy.Lookup
	for _, t := range slices.Concat(WorkloadTypes(catalog), allKinds().in(catalog), netpolicy.Types(catalog)) {
		lookups = append(lookups, policy.Lookup{Type: t, Version: t.Versions[0]}, policy.Lookup{Type: t, Version: t.Versions[0], Local: true})
	}
	return lookups
}

// RBACLookups is what ReadRBAC needs for a request in a namespace, or with "" for a cluster-wide one.
func RBACLookups(catalog *snapshot.Catalog, namespace string) []policy.Lookup {
	var lookups []policy.Lookup
	for _, t := range slices.Concat(roleKinds(), bindingKinds()).in(catalog) {
		if !t.Namespaced || namespace != "" {
			lookups = append(lookups, policy.Lookup{Type: t, Version: t.Versions[0], Namespace: namespace})
		}
	}
	return lookups
}
