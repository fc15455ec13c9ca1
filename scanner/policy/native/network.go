package native

import (
	"cmp"
	"errors"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/scanner/access/exposure"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const networkName = "network"

func networkHelpers() []helper {
	object := []*cel.Type{cel.DynType}
	texts := cel.ListType(cel.StringType)
	policies := func(catalog *snapshot.Catalog) []policy.Lookup {
		return inOwnNamespace(append(netpolicy.Types(catalog), catalog.Kind("", "Namespace"))...)
	}
	policyReads := func() *fields.Set { return networkPolicyReads("") }
	return []helper{
		{
			name: "isPublicLoadBalancer", arguments: object, result: cel.BoolType, call: isPublicLoadBalancer,
			reads: reading("spec status.loadBalancer.ingress", inventory.LoadBalancerAnnotations()...),
		},
		{name: "openPeers", arguments: []*cel.Type{cel.DynType, cel.StringType}, result: texts, call: openPeers, reads: networkPolicyReads},
		{receiver: networkName, name: "hasPolicy", result: cel.BoolType, call: hasPolicy, lookups: policies, lookupReads: policyReads},
		{
			receiver: networkName, name: "isolates", arguments: []*cel.Type{cel.DynType, cel.StringType}, result: cel.BoolType, call: isolates,
			lookupReads: policyReads,
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup {
				return append(policies(catalog), inOwnNamespace(catalog.Kind("", "ServiceAccount"))...)
			},
		},
		{
			receiver: networkName, name: "hostsWithoutTLS", arguments: object, result: texts, call: hostsWithoutTLS,
			reads: ingressReads, lookupReads: func() *fields.Set { return ingressReads("") },
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup {
				return everywhere(slices.Concat(inventory.IngressClassTypes(catalog), inventory.IngressClassParamsTypes(catalog), ingressType(catalog))...)
			},
		},
		{
			receiver: networkName, name: "listenersWithoutTLS", arguments: object, result: texts, call: listenersWithoutTLS,
			reads: reading("kind metadata.name spec.listeners spec.defaultScope"), lookupReads: inventory.RouteReads,
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup {
				return everywhere(routeTypes(catalog, "HTTPRoute", "GRPCRoute")...)
			},
		},
		{
			receiver: networkName, name: "rivalClaims", arguments: object, result: texts, call: rivalClaims,
			reads: claimReads, lookupReads: func() *fields.Set { return claimReads("") },
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup { return everywhere(claimantTypes(catalog)...) },
		},
	}
}

func ingressReads(kind string) *fields.Set {
	return reading("spec", inventory.IngressAnnotations()...)(kind)
}

func networkPolicyReads(kind string) *fields.Set {
	if kind == "NetworkPolicy" {
		return reading("apiVersion kind spec")(kind)
	}
	return reading("apiVersion kind spec specs")(kind)
}

// ownNamespace is the default one for a custom resource that a file gives none.
func ownNamespace(in *policy.Input) string {
	return cmp.Or(in.RequestNamespace(), metav1.NamespaceDefault)
}

func isPublicLoadBalancer(_ *policy.Input, args []ref.Val) (ref.Val, error) {
	object, err := objectArgument(args[0])
	if err != nil {
		return nil, err
	}
	service, err := snapshot.As[corev1.Service](object)
	if err != nil {
		return nil, err
	}
	balancer := inventory.LoadBalancerOf(service)
	return types.Bool(balancer != nil && exposure.IsPublicLoadBalancer(balancer)), nil
}

func openPeers(_ *policy.Input, args []ref.Val) (ref.Val, error) {
	object, err := objectArgument(args[0])
	if err != nil {
		return nil, err
	}
	read, err := netpolicy.FromDecoded("", object)
	if err != nil {
		return nil, err
	}
	var peers []string
	for _, part := range read.Parts {
		switch args[1].Value() {
		case "Ingress":
			peers = append(peers, part.Ingress.OpenTo...)
		case "Egress":
			peers = append(peers, part.Egress.OpenTo...)
		default:
			return nil, errors.New("openPeers needs the direction Ingress or Egress")
		}
	}
	return stringList(peers), nil
}

// networkPolicies gives those that can apply in the object's namespace, and that namespace's labels.
func networkPolicies(in *policy.Input) (indexes []*netpolicy.Index, namespaceLabels map[string]string, err error) {
	kinds := policy.Shared(in.World, derivedKey[netpolicy.Policy]{}, func() []*snapshot.Type { return netpolicy.Types(in.Catalog()) })
	indexes, err = derive(in, kinds, ownNamespace(in), func(objects []*snapshot.Object) *netpolicy.Index {
		return netpolicy.NewIndex(readEach(objects, netpolicy.Read))
	})
	switch {
	case err != nil || len(kinds) == 1: // Kubernetes' own kind does not go by them.
		return indexes, nil, err
	case in.Object.Type.IsNamespace():
		return indexes, in.Object.Labels, nil
	}
	namespace, err := in.Namespace()
	if namespace != nil {
		namespaceLabels = namespace.Labels
	}
	return indexes, namespaceLabels, err
}

func hasPolicy(in *policy.Input, _ []ref.Val) (ref.Val, error) {
	indexes, labels, err := networkPolicies(in)
	if err != nil {
		return nil, err
	}
	type covered struct{ namespace string } // Every workload of the namespace asks.
	return types.Bool(policy.Shared(in.World, covered{ownNamespace(in)}, func() bool {
		return slices.ContainsFunc(indexes, func(x *netpolicy.Index) bool { return x.Covers(ownNamespace(in), labels) })
	})), nil
}

func isolates(in *policy.Input, args []ref.Val) (ref.Val, error) {
	labels, err := celeval.Decoded(args[0])
	if err != nil {
		return nil, err
	}
	indexes, namespaceLabels, err := networkPolicies(in)
	if err != nil {
		return nil, err
	}
	pod := &netpolicy.Pod{
		Namespace: ownNamespace(in), NamespaceLabels: namespaceLabels, Labels: fields.Texts(labels), Account: cmp.Or(args[1].Value().(string), "default"),
	}
	if slices.ContainsFunc(indexes, func(x *netpolicy.Index) bool { return x.ReadsAccountLabels }) {
		accounts, err := in.Ask(policy.Question{Need: in.Catalog().Kind("", "ServiceAccount").Need("", pod.Namespace), Name: pod.Account})
		if err != nil {
			return nil, err
		}
		for _, account := range accounts {
			pod.AccountLabels = account.Labels
		}
	}
	return types.Bool(slices.ContainsFunc(indexes, func(x *netpolicy.Index) bool { return x.IsolatesIngress(pod) })), nil
}

func ingressType(catalog *snapshot.Catalog) []*snapshot.Type {
	return []*snapshot.Type{catalog.Kind("networking.k8s.io", "Ingress")}
}

func hostsWithoutTLS(in *policy.Input, args []ref.Val) (ref.Val, error) {
	object, err := objectArgument(args[0])
	if err != nil {
		return nil, err
	}
	ingress, ingressErr := inventory.NewIngress(finding.Resource{}, object)
	classes, classesErr := readAll(in, inventory.IngressClassTypes(in.Catalog()), inventory.ReadIngressClass)
	params, paramsErr := readAll(in, inventory.IngressClassParamsTypes(in.Catalog()), inventory.ReadIngressClassParams)
	if err := errors.Join(ingressErr, classesErr, paramsErr); err != nil {
		return nil, err
	}
	controllers := exposure.NewIngresses(classes, params, nil)
	if controllers.DependsOnOthers(ingress) {
		withGroups, err := derive(in, ingressType(in.Catalog()), "", func(objects []*snapshot.Object) *exposure.Ingresses {
			return exposure.NewIngresses(classes, params, readEach(objects, inventory.ReadIngress))
		})
		if err != nil {
			return nil, err
		}
		controllers = cmp.Or(append(withGroups, controllers)...)
	}
	return stringList(controllers.HostsWithoutTLS(ingress)), nil
}

func routeTypes(catalog *snapshot.Catalog, kinds ...string) []*snapshot.Type {
	return slices.DeleteFunc(inventory.RouteTypes(catalog), func(t *snapshot.Type) bool { return !slices.Contains(kinds, t.Kind) })
}

type routesByParent map[inventory.ParentName][]*inventory.Route

func listenersWithoutTLS(in *policy.Input, args []ref.Val) (ref.Val, error) {
	object, err := objectArgument(args[0])
	if err != nil {
		return nil, err
	}
	gateway, err := inventory.NewGateway(finding.Resource{Kind: object.GetKind(), Namespace: ownNamespace(in), Name: object.GetName()}, object)
	if err != nil {
		return nil, err
	}
	if len(exposure.ListenersWithoutTLS(gateway, nil)) == 0 {
		return stringList(nil), nil
	}
	indexes, err := derive(in, routeTypes(in.Catalog(), "HTTPRoute", "GRPCRoute"), "", func(objects []*snapshot.Object) routesByParent {
		filed := routesByParent{}
		for _, route := range readEach(objects, inventory.ReadRoute) {
			for _, parent := range route.Parents {
				filed[route.ParentName(parent)] = append(filed[route.ParentName(parent)], route)
			}
		}
		return filed
	})
	var routes []*inventory.Route
	for _, filed := range indexes {
		for _, name := range gateway.Names() {
			routes = append(routes, filed[name]...)
		}
	}
	return stringList(exposure.ListenersWithoutTLS(gateway, routes)), err
}

func claimantTypes(catalog *snapshot.Catalog) []*snapshot.Type {
	return slices.Concat(inventory.IngressTypes(catalog), routeTypes(catalog, "HTTPRoute", "GRPCRoute", "TLSRoute"))
}

func claimReads(kind string) *fields.Set {
	reads := &fields.Set{}
	reads.Field("spec", "rules").Each().Field("host")
	if kind != "Ingress" {
		reads.Add(reading("spec.host spec.hostnames spec.parentRefs spec.useDefaultGateways")(kind))
	}
	return reads
}

// claimedHosts is for an Ingress or a route of any kind. A mesh's route, whose parents are Services, claims none.
func claimedHosts(object *unstructured.Unstructured) []string {
	spec := fields.At[map[string]any](object.Object, "spec")
	hosts := []string{fields.At[string](spec, "host")}
	for _, rule := range fields.At[[]any](spec, "rules") {
		hosts = append(hosts, fields.At[string](rule, "host"))
	}
	isGateway := func(parent any) bool { return fields.At[string](parent, "kind") != "Service" }
	if slices.ContainsFunc(fields.At[[]any](spec, "parentRefs"), isGateway) || spec["useDefaultGateways"] == "All" {
		for _, host := range fields.At[[]any](spec, "hostnames") {
			hosts = append(hosts, fields.At[string](host))
		}
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return host == "" })
}

// mostRivals bounds the other namespaces that are named for one host, or a thousand that share it
// would each name all the others.
const mostRivals = 10

// claimants has, for each host, the first few namespaces that claim it.
type claimants map[string][]string

func fileClaims(objects []*snapshot.Object) claimants {
	filed := claimants{}
	reads := claimReads(objects[0].Type.Kind)
	for _, object := range objects {
		namespace := cmp.Or(object.Namespace, metav1.NamespaceDefault)
		for _, host := range claimedHosts(&unstructured.Unstructured{Object: contentOf(object, reads)}) {
			if len(filed[host]) <= mostRivals && !slices.Contains(filed[host], namespace) {
				filed[host] = append(filed[host], namespace)
			}
		}
	}
	return filed
}

func rivalClaims(in *policy.Input, args []ref.Val) (ref.Val, error) {
	object, err := objectArgument(args[0])
	if err != nil {
		return nil, err
	}
	hosts := claimedHosts(object)
	if len(hosts) == 0 {
		return stringList(nil), nil
	}
	indexes, err := derive(in, claimantTypes(in.Catalog()), "", fileClaims)
	var claims []string
	for _, host := range hosts {
		var rivals []string
		for _, filed := range indexes {
			rivals = append(rivals, filed[host]...)
		}
		slices.Sort(rivals)
		rivals = slices.DeleteFunc(slices.Compact(rivals), func(namespace string) bool { return namespace == ownNamespace(in) })
		for _, namespace := range rivals[:min(len(rivals), mostRivals)] {
			claims = append(claims, host+" in "+namespace)
		}
	}
	return stringList(claims), err
}

// contentOf is empty for an object that does not decode, which its own policies report.
func contentOf(object *snapshot.Object, reads *fields.Set) map[string]any {
	decoded, err := object.Decode()
	if err != nil {
		return nil
	}
	content, _ := snapshot.ContentOf(decoded, reads)
	return content
}
