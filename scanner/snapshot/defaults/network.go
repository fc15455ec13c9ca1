package defaults

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func service(o *corev1.Service) {
	spec := &o.Spec
	set(&spec.Type, corev1.ServiceTypeClusterIP)
	if set(&spec.SessionAffinity, corev1.ServiceAffinityNone); spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		fill(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		fill(&spec.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
		fill(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		set(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	fill(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	if spec.Type != corev1.ServiceTypeClusterIP || len(spec.ExternalIPs) > 0 {
		set(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		fill(&spec.AllocateLoadBalancerNodePorts, true)
	}
}

func endpoints(o *corev1.Endpoints) { //nolint:staticcheck // Deprecated, and still served.
	for _, subset := range o.Subsets {
		for i := range subset.Ports {
			set(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}

func networkPolicy(o *networkingv1.NetworkPolicy) {
	ports := func(list []networkingv1.NetworkPolicyPort) {
		for i := range list {
			fill(&list[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range o.Spec.Ingress {
		ports(rule.Ports)
	}
	for _, rule := range o.Spec.Egress {
		ports(rule.Ports)
	}
	if len(o.Spec.PolicyTypes) == 0 {
		o.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(o.Spec.Egress) > 0 {
			o.Spec.PolicyTypes = append(o.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}
