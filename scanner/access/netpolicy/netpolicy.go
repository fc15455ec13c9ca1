// Package netpolicy reads the network policies of Kubernetes, Cilium and Calico into one form:
// which pods they select, and what they do in each direction.
package netpolicy

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/snapshot"
)

const (
	ciliumGroup = "cilium.io"
	// Calico stores its policies in the first group. Its API server shows the same ones in the second.
	calicoStoreGroup = "crd.projectcalico.org"
	calicoGroup      = "projectcalico.org"
)

// Policy is a network policy of any kind.
type Policy struct {
	// Namespace is empty for a cluster-wide one.
	Namespace string
	// Parts has one part for each selector. Only Cilium's policies can have several.
	Parts []Part
}

// Part is what a policy does to the pods of one selector.
type Part struct {
	Pods            Selector
	Ingress, Egress Direction
}

// Direction is what a policy does to connections that come in, or to those that go out.
type Direction struct {
	// Isolates is set where what no policy allows is then refused.
	Isolates bool
	// Allows is set where a rule lets something through.
	Allows bool
	// OpenTo names the peers, such as "any source", for which a rule lets everything through.
	OpenTo []string
}

// The peers that are no range of addresses.
const (
	anySource      = "any source"
	anyDestination = "any destination"
	anyNamespace   = "any namespace"
)

// IsPolicy reports whether a type is a kind of network policy.
func IsPolicy(t *snapshot.Type) bool {
	switch t.Group {
	case networkingv1.GroupName:
		return t.Kind == "NetworkPolicy"
	case ciliumGroup:
		return t.Kind == "CiliumNetworkPolicy" || t.Kind == "CiliumClusterwideNetworkPolicy"
	case calicoStoreGroup, calicoGroup:
		return t.Kind == "NetworkPolicy" || t.Kind == "GlobalNetworkPolicy"
	}
	return false
}

// Types lists the kinds to read. Where a cluster serves Calico's policies twice it takes the stored
// ones, since Calico's API server leaves out the tiers that the reader has no rights in.
func Types(catalog *snapshot.Catalog) []*snapshot.Type {
	var types []*snapshot.Type
	for _, t := range catalog.Types {
		isCopy := t.Group == calicoGroup && catalog.HoldsReferenced && catalog.Kind(calicoStoreGroup, t.Kind) != nil
		if IsPolicy(t) && !isCopy {
			types = append(types, t)
		}
	}
	return types
}

// Concerns reports whether policies may be missing where an API group cannot be discovered.
func Concerns(group string) bool {
	return slices.Contains([]string{networkingv1.GroupName, ciliumGroup, calicoStoreGroup}, group)
}

// Read decodes an object of such a kind.
func Read(object *snapshot.Object) (*Policy, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return FromDecoded(object.Namespace, decoded)
}

// FromDecoded is Read for an object that is decoded already.
func FromDecoded(namespace string, decoded runtime.Object) (*Policy, error) {
	kind := decoded.GetObjectKind().GroupVersionKind()
	read := kubernetesParts
	switch kind.Group {
	case ciliumGroup:
		read = ciliumParts
	case calicoStoreGroup, calicoGroup:
		read = calicoParts
	}
	// Files without the kind's CRD do not tell its scope, so its name has to.
	isClusterWide := strings.Contains(kind.Kind, "Clusterwide") || strings.HasPrefix(kind.Kind, "Global")
	parts, err := read(decoded, isClusterWide)
	if err != nil {
		return nil, err
	}
	policy := &Policy{Parts: parts}
	if !isClusterWide {
		policy.Namespace = cmp.Or(namespace, metav1.NamespaceDefault)
		for i := range parts {
			parts[i].Pods = allOf(parts[i].Pods, labelIn(namespaceName(), policy.Namespace))
		}
	}
	return policy, nil
}

func kubernetesParts(decoded runtime.Object, _ bool) ([]Part, error) {
	policy, err := snapshot.As[networkingv1.NetworkPolicy](decoded)
	if err != nil {
		return nil, err
	}
	spec := &policy.Spec
	part := Part{Pods: fromLabelSelector(spec.PodSelector, podLabel)}
	if len(spec.PolicyTypes) == 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
		part.Ingress = Direction{Isolates: true, Allows: len(spec.Ingress) > 0}
		for _, rule := range spec.Ingress {
			if len(rule.Ports) == 0 {
				part.Ingress.OpenTo = append(part.Ingress.OpenTo, openPeers(rule.From, anySource)...)
			}
		}
	}
	if len(spec.PolicyTypes) == 0 && len(spec.Egress) > 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
		part.Egress = Direction{Isolates: true, Allows: len(spec.Egress) > 0}
		for _, rule := range spec.Egress {
			if len(rule.Ports) == 0 {
				part.Egress.OpenTo = append(part.Egress.OpenTo, openPeers(rule.To, anyDestination)...)
			}
		}
	}
	return []Part{part}, nil
}

// openPeers counts all namespaces as everyone only for sources. As destinations they still keep
// connections inside the cluster.
func openPeers(peers []networkingv1.NetworkPolicyPeer, anyone string) (open []string) {
	if len(peers) == 0 {
		return []string{anyone}
	}
	for _, peer := range peers {
		switch {
		case peer.IPBlock != nil:
			if isEveryAddress(peer.IPBlock.CIDR) && len(peer.IPBlock.Except) == 0 {
				open = append(open, peer.IPBlock.CIDR)
			}
		case anyone == anySource && peer.NamespaceSelector != nil && isEmpty(peer.NamespaceSelector) && isEmpty(peer.PodSelector):
			open = append(open, anyNamespace)
		}
	}
	return open
}

func isEveryAddress(cidr string) bool { return strings.HasSuffix(cidr, "/0") }

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}
