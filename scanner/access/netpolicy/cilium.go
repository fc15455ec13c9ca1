package netpolicy

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/snapshot"
)

type ciliumPolicy struct {
	Spec  ciliumSpec   `json:"spec"`
	Specs []ciliumSpec `json:"specs"`
}

type ciliumSpec struct {
	// EndpointSelector is nil in a policy for nodes.
	EndpointSelector  *metav1.LabelSelector `json:"endpointSelector"`
	Ingress           []map[string]any      `json:"ingress"`
	Egress            []map[string]any      `json:"egress"`
	IngressDeny       []any                 `json:"ingressDeny"`
	EgressDeny        []any                 `json:"egressDeny"`
	EnableDefaultDeny struct {
		Ingress *bool `json:"ingress"`
		Egress  *bool `json:"egress"`
	} `json:"enableDefaultDeny"`
}

// ciliumRule is a rule of either direction, with "from" or "to" cut off the names of its fields.
type ciliumRule struct {
	Entities  []string               `json:"Entities"`
	Endpoints []metav1.LabelSelector `json:"Endpoints"`
	CIDR      []string               `json:"CIDR"`
	CIDRSet   []struct {
		CIDR   string   `json:"cidr"`
		Except []string `json:"except"`
	} `json:"CIDRSet"`
	FQDNs []struct {
		MatchPattern string `json:"matchPattern"`
	} `json:"FQDNs"`
	Ports []struct {
		Ports []struct {
			Port any `json:"port"`
		} `json:"ports"`
		Rules map[string]any `json:"rules"`
	} `json:"Ports"`
	ICMPs          []any `json:"icmps"`
	Authentication struct {
		Mode string `json:"mode"`
	} `json:"authentication"`
}

func ciliumParts(decoded runtime.Object, isClusterWide bool) ([]Part, error) {
	policy, err := snapshot.As[ciliumPolicy](decoded)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for _, spec := range append(policy.Specs, policy.Spec) {
		if spec.EndpointSelector == nil {
			continue
		}
		part := Part{Pods: ciliumSelector(*spec.EndpointSelector, isClusterWide)}
		part.Ingress, err = ciliumDirection(spec.Ingress, anySource, isClusterWide)
		if err != nil {
			return nil, err
		}
		part.Egress, err = ciliumDirection(spec.Egress, anyDestination, isClusterWide)
		if err != nil {
			return nil, err
		}
		part.Ingress.Isolates = len(spec.Ingress)+len(spec.IngressDeny) > 0 && !isFalse(spec.EnableDefaultDeny.Ingress)
		part.Egress.Isolates = len(spec.Egress)+len(spec.EgressDeny) > 0 && !isFalse(spec.EnableDefaultDeny.Egress)
		parts = append(parts, part)
	}
	return parts, nil
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }

// ciliumDirection differs from Kubernetes in that an empty rule allows nothing.
func ciliumDirection(rules []map[string]any, anyone string, isClusterWide bool) (direction Direction, err error) {
	for _, given := range rules {
		renamed := map[string]any{}
		for key, value := range given {
			renamed[strings.TrimPrefix(strings.TrimPrefix(key, "from"), "to")] = value
			list, _ := value.([]any)
			direction.Allows = direction.Allows || len(list) > 0
		}
		var rule ciliumRule
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(renamed, &rule); err != nil {
			return direction, err
		}
		if rule.allowsEveryPort() && len(rule.ICMPs) == 0 && rule.Authentication.Mode != "required" {
			direction.OpenTo = append(direction.OpenTo, rule.openPeers(anyone, isClusterWide)...)
		}
	}
	return direction, nil
}

// allowsEveryPort knows the port 0 as any.
func (r *ciliumRule) allowsEveryPort() bool {
	for _, group := range r.Ports {
		for _, port := range group.Ports {
			if port.Port == "0" && len(group.Rules) == 0 {
				return true
			}
		}
	}
	return len(r.Ports) == 0
}

func (r *ciliumRule) openPeers(anyone string, isClusterWide bool) (open []string) {
	for _, entity := range r.Entities {
		switch {
		case entity == "all":
			open = append(open, anyone)
		case strings.HasPrefix(entity, "world"):
			open = append(open, "the entity "+entity)
		case entity == "cluster" && anyone == anySource:
			open = append(open, anyNamespace)
		}
	}
	cidrs := slices.Clone(r.CIDR)
	for _, set := range r.CIDRSet {
		if len(set.Except) == 0 {
			cidrs = append(cidrs, set.CIDR)
		}
	}
	open = append(open, slices.DeleteFunc(cidrs, func(cidr string) bool { return !isEveryAddress(cidr) })...)
	for _, name := range r.FQDNs {
		if name.MatchPattern == "*" || name.MatchPattern == "**" {
			open = append(open, "any name")
		}
	}
	for _, peers := range r.Endpoints {
		if anyone == anySource && selectsAllNamespaces(peers, isClusterWide) {
			open = append(open, anyNamespace)
		}
	}
	return open
}

// selectsAllNamespaces follows Cilium in keeping a selector to the policy's own namespace unless it mentions namespaces.
func selectsAllNamespaces(peers metav1.LabelSelector, isClusterWide bool) bool {
	narrows := func(term metav1.LabelSelectorRequirement) bool {
		return ciliumLabel(term.Key) != namespaceName() || term.Operator != metav1.LabelSelectorOpExists
	}
	return len(peers.MatchLabels) == 0 && !slices.ContainsFunc(peers.MatchExpressions, narrows) && (isClusterWide || len(peers.MatchExpressions) > 0)
}

// ciliumSelector drops the terms that cannot narrow the choice here: the cluster's name, which
// objects do not tell, and a namespace in a namespaced policy, where Cilium puts the policy's own.
func ciliumSelector(selector metav1.LabelSelector, isClusterWide bool) Selector {
	isCluster := func(key string) bool { return ciliumLabel(key) == podLabel("io.cilium.k8s.policy.cluster") }
	maps.DeleteFunc(selector.MatchLabels, func(key, _ string) bool {
		return isCluster(key) || !isClusterWide && ciliumLabel(key) == namespaceName()
	})
	selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(term metav1.LabelSelectorRequirement) bool { return isCluster(term.Key) })
	return fromLabelSelector(selector, ciliumLabel)
}

// ciliumLabel leaves the prefix on a label of another source, such as reserved:host, which no pod then has.
func ciliumLabel(key string) label {
	key = strings.TrimPrefix(strings.TrimPrefix(key, "k8s:"), "any:")
	if own, found := strings.CutPrefix(key, "io.cilium.k8s.namespace.labels."); found {
		return namespaceLabel(own)
	}
	switch key {
	case "io.kubernetes.pod.namespace":
		return namespaceName()
	case "io.cilium.k8s.policy.serviceaccount":
		return accountName()
	}
	return podLabel(key)
}
