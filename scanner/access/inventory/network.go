package inventory

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Service is a Service that selects pods.
type Service struct {
	finding.Resource
	Type        corev1.ServiceType
	Selector    map[string]string
	ExternalIPs bool
	// LoadBalancer is set for a Service of that type.
	LoadBalancer *LoadBalancer
}

// LoadBalancer is what decides who can reach a Service of that type.
type LoadBalancer struct {
	Class        string
	SourceRanges []string
	Annotations  map[string]string
	// Provisioned is set once a controller has given it an address.
	Provisioned bool
}

// LoadBalancerOf is nil for a Service of another type.
func LoadBalancerOf(service *corev1.Service) *LoadBalancer {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	fact := &LoadBalancer{
		SourceRanges: service.Spec.LoadBalancerSourceRanges, Annotations: service.Annotations, Provisioned: len(service.Status.LoadBalancer.Ingress) > 0,
	}
	if service.Spec.LoadBalancerClass != nil {
		fact.Class = *service.Spec.LoadBalancerClass
	}
	return fact
}

func readService(object *snapshot.Object) (*Service, error) {
	service, err := decodeAs[corev1.Service](object)
	if err != nil || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil, err
	}
	spec := &service.Spec
	return &Service{
		Resource: object.Resource(), Type: spec.Type, Selector: spec.Selector, ExternalIPs: len(spec.ExternalIPs) > 0, LoadBalancer: LoadBalancerOf(service),
	}, nil
}
