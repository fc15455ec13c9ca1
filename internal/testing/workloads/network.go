package workloads

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (g *generator) defaultDeny(namespace string) {
	g.add(&networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default-deny"},
		Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}},
	}, "networking.k8s.io/v1", "NetworkPolicy")
}

func (g *generator) network(a *app) {
	g.service(a)
	if g.chance(15) {
		g.ingress(a)
	}
	if g.chance(65) {
		var rule networkingv1.NetworkPolicyIngressRule
		if g.chance(95) {
			rule.From = []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
		}
		g.add(&networkingv1.NetworkPolicy{ObjectMeta: a.meta(), Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *a.selector(), PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{rule},
		}}, "networking.k8s.io/v1", "NetworkPolicy")
	}
	if a.replicas > 1 && g.chance(60) {
		g.add(&policyv1.PodDisruptionBudget{ObjectMeta: a.meta(), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: a.selector(), MaxUnavailable: new(intstr.FromInt32(1)),
		}}, "policy/v1", "PodDisruptionBudget")
	}
}

func (g *generator) service(a *app) {
	service := &corev1.Service{ObjectMeta: a.meta(), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, Selector: a.selector().MatchLabels, SessionAffinity: corev1.ServiceAffinityNone,
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("app"), Protocol: corev1.ProtocolTCP}},
	}}
	if g.chance(3) {
		service.Spec.Type = corev1.ServiceTypeNodePort
	}
	if g.chance(2) {
		service.Spec.Selector[nameLabel] += "-old"
	}
	g.add(service, "v1", "Service")
}

func (g *generator) ingress(a *app) {
	host := a.name + "." + a.team + ".example.com"
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: a.name, Port: networkingv1.ServiceBackendPort{Name: "http"}}}
	ingress := &networkingv1.Ingress{ObjectMeta: a.meta(), Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{
		Host: host,
		IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
			Paths: []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}},
		}},
	}}}}
	if g.chance(80) {
		ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{host}, SecretName: a.name + "-tls"}}
	}
	g.add(ingress, "networking.k8s.io/v1", "Ingress")
}
