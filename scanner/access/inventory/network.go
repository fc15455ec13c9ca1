package inventory

import (
	"slices"
	"strings"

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
	// Annotations has, for a Service, only those of LoadBalancerAnnotations.
	Annotations map[string]string
	// Provisioned is set once a controller has given it an address.
	Provisioned bool
	// FixedIP is the address that the Service asks for, unless a controller has given it another.
	FixedIP string
}

// LoadBalancerAnnotations lists those by which the clouds decide who can reach a load balancer.
func LoadBalancerAnnotations() []string {
	keys := []string{
		"cloud.google.com/load-balancer-type", "networking.gke.io/load-balancer-type", "load-balancer.hetzner.cloud/disable-public-network",
		"oci.oraclecloud.com/load-balancer-type", "oci-network-load-balancer.oraclecloud.com/internal",
		"service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type",
	}
	for name := range strings.FieldsSeq(`load-balancer-source-ranges alibaba-cloud-loadbalancer-address-type aws-load-balancer-internal
		aws-load-balancer-scheme aws-load-balancer-security-group-prefix-lists aws-load-balancer-security-groups aws-load-balancer-type
		azure-allowed-ip-ranges azure-load-balancer-internal do-loadbalancer-network oci-load-balancer-internal
		openstack-internal-load-balancer scw-loadbalancer-private`) {
		keys = append(keys, "service.beta.kubernetes.io/"+name)
	}
	return keys
}

// pick gives the annotations that have some keys, so that nothing comes to rest on another.
func pick(annotations map[string]string, keys func() []string) map[string]string {
	if len(annotations) == 0 {
		return nil
	}
	picked := map[string]string{}
	for _, key := range keys() {
		if value, found := annotations[key]; found {
			picked[key] = value
		}
	}
	return picked
}

// LoadBalancerOf is nil for a Service of another type.
func LoadBalancerOf(service *corev1.Service) *LoadBalancer {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	fact := &LoadBalancer{
		SourceRanges: service.Spec.LoadBalancerSourceRanges, Annotations: pick(service.Annotations, LoadBalancerAnnotations),
		Provisioned: len(service.Status.LoadBalancer.Ingress) > 0,
	}
	isOther := func(given corev1.LoadBalancerIngress) bool { return given.IP != service.Spec.LoadBalancerIP }
	if !slices.ContainsFunc(service.Status.LoadBalancer.Ingress, isOther) {
		fact.FixedIP = service.Spec.LoadBalancerIP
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
