package inventory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Service is a Service that selects pods.
type Service struct {
	finding.Resource
	Type        corev1.ServiceType
	Selector    map[string]string
	ExternalIPs bool
	// Class, SourceRanges and Annotations are a load balancer's.
	Class        string
	SourceRanges []string
	Annotations  map[string]string
}

func readService(object *snapshot.Object) (*Service, error) {
	service, err := decode[corev1.Service](object)
	if err != nil || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil, err
	}
	spec := &service.Spec
	fact := &Service{Resource: object.Resource(), Type: spec.Type, Selector: spec.Selector, ExternalIPs: len(spec.ExternalIPs) > 0}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		fact.SourceRanges = spec.LoadBalancerSourceRanges
		fact.Annotations = service.Annotations
		if spec.LoadBalancerClass != nil {
			fact.Class = *spec.LoadBalancerClass
		}
	}
	return fact, nil
}

// Ingress is an Ingress or an OpenShift Route.
type Ingress struct {
	finding.Resource
	// Services are those of its namespace that it leads to.
	Services []string
}

// ingressBackend has the fields of networking.k8s.io/v1, and of the versions before it.
type ingressBackend struct {
	Service struct {
		Name string `json:"name"`
	} `json:"service"`
	ServiceName string `json:"serviceName"`
}

type ingressOrRoute struct {
	Spec struct {
		DefaultBackend ingressBackend `json:"defaultBackend"`
		Backend        ingressBackend `json:"backend"`
		Rules          []struct {
			HTTP struct {
				Paths []struct {
					Backend ingressBackend `json:"backend"`
				} `json:"paths"`
			} `json:"http"`
		} `json:"rules"`

		To                Reference   `json:"to"`
		AlternateBackends []Reference `json:"alternateBackends"`
	} `json:"spec"`
}

func readIngress(object *snapshot.Object) (*Ingress, error) {
	ingress, err := decode[ingressOrRoute](object)
	if err != nil {
		return nil, err
	}
	spec := &ingress.Spec
	backends := []ingressBackend{spec.DefaultBackend, spec.Backend}
	for _, rule := range spec.Rules {
		for _, path := range rule.HTTP.Paths {
			backends = append(backends, path.Backend)
		}
	}
	var services []string
	for _, backend := range backends {
		services = append(services, backend.Service.Name, backend.ServiceName)
	}
	for _, target := range append(spec.AlternateBackends, spec.To) {
		if target.Is("", "Service") {
			services = append(services, target.Name)
		}
	}
	slices.Sort(services)
	return &Ingress{Resource: nameOf(object), Services: slices.Compact(services)}, nil
}

// NetworkPolicy is one that limits what may come in.
type NetworkPolicy struct {
	finding.Resource
	Pods metav1.LabelSelector
	// Allows is set where it has an ingress rule.
	Allows bool
}

func readNetworkPolicy(object *snapshot.Object) (*NetworkPolicy, error) {
	policy, err := decode[networkingv1.NetworkPolicy](object)
	if err != nil {
		return nil, err
	}
	if types := policy.Spec.PolicyTypes; len(types) > 0 && !slices.Contains(types, networkingv1.PolicyTypeIngress) {
		return nil, nil
	}
	return &NetworkPolicy{Resource: object.Resource(), Pods: policy.Spec.PodSelector, Allows: len(policy.Spec.Ingress) > 0}, nil
}
