package inventory

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Reference is any of the Gateway API's ways to name an object, or a kind of them.
type Reference struct {
	Group       *string `json:"group"`
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	SectionName string  `json:"sectionName"`
	Port        int     `json:"port"`
}

// Is reports whether the reference is to a kind, where that is also what it defaults to.
func (r Reference) Is(group, kind string) bool {
	return (r.Group == nil || *r.Group == group) && (r.Kind == "" || r.Kind == kind)
}

// Gateway is a Gateway and its listeners.
type Gateway struct {
	finding.Resource
	Listeners []Listener
}

// Listener is one of a Gateway's.
type Listener struct {
	Name          string `json:"name"`
	Hostname      string `json:"hostname"`
	Port          int    `json:"port"`
	Protocol      string `json:"protocol"`
	AllowedRoutes struct {
		Kinds      []Reference `json:"kinds"`
		Namespaces struct {
			From     string                `json:"from"`
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"namespaces"`
	} `json:"allowedRoutes"`
}

// Route is a route of any of the Gateway API's kinds.
type Route struct {
	finding.Resource
	Parents   []Reference
	Hostnames []string
	Backends  []Reference
}

// ReferenceGrant lets objects elsewhere refer to those in its namespace.
type ReferenceGrant struct {
	finding.Resource
	From, To []Reference
}

// gatewayObject has the fields that are read of all the Gateway API's kinds.
type gatewayObject struct {
	Spec struct {
		Listeners []Listener `json:"listeners"`

		ParentRefs []Reference `json:"parentRefs"`
		Hostnames  []string    `json:"hostnames"`
		Rules      []struct {
			BackendRefs []Reference `json:"backendRefs"`
		} `json:"rules"`

		From []Reference `json:"from"`
		To   []Reference `json:"to"`
	} `json:"spec"`
}

func readGateway(object *snapshot.Object) (*Gateway, error) {
	gateway, err := decode[gatewayObject](object)
	if err != nil {
		return nil, err
	}
	return &Gateway{Resource: nameOf(object), Listeners: gateway.Spec.Listeners}, nil
}

func readRoute(object *snapshot.Object) (*Route, error) {
	route, err := decode[gatewayObject](object)
	if err != nil {
		return nil, err
	}
	fact := &Route{Resource: nameOf(object), Parents: route.Spec.ParentRefs, Hostnames: route.Spec.Hostnames}
	for _, rule := range route.Spec.Rules {
		fact.Backends = append(fact.Backends, rule.BackendRefs...)
	}
	return fact, nil
}

func readReferenceGrant(object *snapshot.Object) (*ReferenceGrant, error) {
	grant, err := decode[gatewayObject](object)
	if err != nil {
		return nil, err
	}
	return &ReferenceGrant{Resource: nameOf(object), From: grant.Spec.From, To: grant.Spec.To}, nil
}
