package inventory

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Ingress is an Ingress or an OpenShift Route.
type Ingress struct {
	finding.Resource
	// Services are those of its namespace that it leads to.
	Services []string
	// Hosts has the host of each rule, which is empty for any.
	Hosts []string
	TLS   Certificates
	Class string
	// Annotations has only those of IngressAnnotations.
	Annotations map[string]string
}

// Certificates has the hosts of each entry of spec.tls. One that names none is for all.
type Certificates [][]string

// Covers reports whether an entry is for a host.
func (c Certificates) Covers(host string) bool {
	_, domain, hasDomain := strings.Cut(host, ".")
	return slices.ContainsFunc(c, func(hosts []string) bool {
		return len(hosts) == 0 || slices.Contains(hosts, host) || hasDomain && slices.Contains(hosts, "*."+domain)
	})
}

// IngressAnnotations lists those that decide who can reach an Ingress, and whether with TLS.
func IngressAnnotations() []string {
	keys := []string{
		"kubernetes.io/ingress.class", "ingress.gcp.kubernetes.io/pre-shared-cert", "networking.gke.io/managed-certificates",
		"route.openshift.io/termination", "traefik.ingress.kubernetes.io/router.tls",
	}
	for _, controller := range [][2]string{
		{"alb", "certificate-arn create-acm-cert group.name inbound-cidrs listen-ports scheme security-groups ssl-redirect"},
		{"appgw", "appgw-ssl-certificate use-private-ip"},
		{"nginx", "allowlist-source-range satisfy ssl-passthrough whitelist-source-range"},
	} {
		for name := range strings.FieldsSeq(controller[1]) {
			keys = append(keys, controller[0]+".ingress.kubernetes.io/"+name)
		}
	}
	return keys
}

// ingressBackend has the fields of networking.k8s.io/v1, and of the versions before it.
type ingressBackend struct {
	Service struct {
		Name string `json:"name"`
	} `json:"service"`
	ServiceName string `json:"serviceName"`
}

type ingressOrRoute struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		IngressClassName string         `json:"ingressClassName"`
		DefaultBackend   ingressBackend `json:"defaultBackend"`
		Backend          ingressBackend `json:"backend"`
		Rules            []struct {
			Host string `json:"host"`
			HTTP struct {
				Paths []struct {
					Backend ingressBackend `json:"backend"`
				} `json:"paths"`
			} `json:"http"`
		} `json:"rules"`
		// TLS is a list in an Ingress, and a map in a Route.
		TLS any `json:"tls"`

		To                Reference   `json:"to"`
		AlternateBackends []Reference `json:"alternateBackends"`
	} `json:"spec"`
}

// ReadIngress decodes an Ingress or an OpenShift Route.
func ReadIngress(object *snapshot.Object) (*Ingress, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return NewIngress(nameOf(object), decoded)
}

// NewIngress is ReadIngress for an object that is decoded already.
func NewIngress(name finding.Resource, decoded runtime.Object) (*Ingress, error) {
	ingress, err := snapshot.As[ingressOrRoute](decoded)
	if err != nil {
		return nil, err
	}
	spec := &ingress.Spec
	fact := &Ingress{Resource: name, Class: spec.IngressClassName}
	backends := []ingressBackend{spec.DefaultBackend, spec.Backend}
	for _, rule := range spec.Rules {
		fact.Hosts = append(fact.Hosts, rule.Host)
		for _, path := range rule.HTTP.Paths {
			backends = append(backends, path.Backend)
		}
	}
	for _, backend := range backends {
		fact.Services = append(fact.Services, backend.Service.Name, backend.ServiceName)
	}
	for _, target := range append(spec.AlternateBackends, spec.To) {
		if target.Is("", "Service") {
			fact.Services = append(fact.Services, target.Name)
		}
	}
	slices.Sort(fact.Services)
	fact.Services = slices.Compact(fact.Services)
	for _, entry := range fields.At[[]any](spec.TLS) {
		var hosts []string
		for _, host := range fields.At[[]any](entry, "hosts") {
			hosts = append(hosts, fields.At[string](host))
		}
		fact.TLS = append(fact.TLS, hosts)
	}
	fact.Annotations = pick(ingress.Metadata.Annotations, IngressAnnotations)
	return fact, nil
}

// IngressClass says which controller serves the Ingresses that name it.
type IngressClass struct {
	Name, Controller string
	IsDefault        bool
	// Params names its IngressClassParams, if it has any.
	Params string
}

// ReadIngressClass decodes one.
func ReadIngressClass(object *snapshot.Object) (*IngressClass, error) {
	class, err := decodeAs[networkingv1.IngressClass](object)
	if err != nil {
		return nil, err
	}
	fact := &IngressClass{
		Name: object.Name, Controller: class.Spec.Controller, IsDefault: class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true",
	}
	if params := class.Spec.Parameters; params != nil && params.Kind == "IngressClassParams" {
		fact.Params = params.Name
	}
	return fact, nil
}

// IngressClassParams is what an IngressClass on AWS sets for all its Ingresses.
type IngressClassParams struct {
	Name, Scheme, Group       string
	InboundCIDRs              []string
	HasCertificate, Redirects bool
}

// ReadIngressClassParams decodes those of the AWS Load Balancer Controller, or of EKS Auto Mode.
func ReadIngressClassParams(object *snapshot.Object) (*IngressClassParams, error) {
	params, err := decodeAs[struct {
		Spec struct {
			Scheme          string            `json:"scheme"`
			Group           metav1.ObjectMeta `json:"group"`
			InboundCIDRs    []string          `json:"inboundCIDRs"`
			CertificateArn  []string          `json:"certificateArn"`
			CertificateARNs []string          `json:"certificateARNs"`
			SSLRedirectPort any               `json:"sslRedirectPort"`
		} `json:"spec"`
	}](object)
	if err != nil {
		return nil, err
	}
	spec := &params.Spec
	return &IngressClassParams{
		Name: object.Name, Scheme: spec.Scheme, Group: spec.Group.Name, InboundCIDRs: spec.InboundCIDRs,
		HasCertificate: len(spec.CertificateArn)+len(spec.CertificateARNs) > 0, Redirects: cmp.Or(spec.SSLRedirectPort, "") != "",
	}, nil
}
