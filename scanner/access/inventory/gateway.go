package inventory

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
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

// Gateway is a Gateway, or a ListenerSet that adds listeners to one.
type Gateway struct {
	finding.Resource
	Listeners []Listener
	Class     string
	// ServiceAnnotations are passed on to the Service that is made for it.
	ServiceAnnotations map[string]string
}

// ParentName is a Gateway or a ListenerSet as routes name it.
type ParentName struct{ kind, namespace, name string }

// AsParent gives the name by which routes attach to it.
func (g *Gateway) AsParent() ParentName { return ParentName{g.Kind, g.Namespace, g.Name} }

// ParentName is the zero value for a parent of another API, such as a mesh's Service.
func (r *Route) ParentName(parent Reference) ParentName {
	if !parent.Is(GatewayGroup, parent.Kind) {
		return ParentName{}
	}
	return ParentName{cmp.Or(parent.Kind, "Gateway"), cmp.Or(parent.Namespace, r.Namespace), parent.Name}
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
	// OnlyRedirects is set where each rule sends the client to HTTPS, or answers an ACME challenge.
	OnlyRedirects bool
}

// ReferenceGrant lets objects elsewhere refer to those in its namespace.
type ReferenceGrant struct {
	finding.Resource
	From, To []Reference
}

// gatewayObject has the fields that are read of all the Gateway API's kinds.
type gatewayObject struct {
	Spec struct {
		Listeners        []Listener `json:"listeners"`
		GatewayClassName string     `json:"gatewayClassName"`
		Infrastructure   struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"infrastructure"`

		ParentRefs []Reference `json:"parentRefs"`
		Hostnames  []string    `json:"hostnames"`
		Rules      []routeRule `json:"rules"`

		From []Reference `json:"from"`
		To   []Reference `json:"to"`
	} `json:"spec"`
}

type routeRule struct {
	BackendRefs []Reference `json:"backendRefs"`
	Matches     []any       `json:"matches"`
	Filters     []any       `json:"filters"`
}

func (r routeRule) redirects() bool {
	toHTTPS := func(filter any) bool { return fields.At[string](filter, "requestRedirect", "scheme") == "https" }
	isNoChallenge := func(match any) bool {
		return !strings.HasPrefix(fields.At[string](match, "path", "value"), "/.well-known/acme-challenge/")
	}
	return slices.ContainsFunc(r.Filters, toHTTPS) || len(r.Matches) > 0 && !slices.ContainsFunc(r.Matches, isNoChallenge)
}

func readGateway(object *snapshot.Object) (*Gateway, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	return NewGateway(nameOf(object), decoded)
}

// NewGateway reads a decoded Gateway or ListenerSet.
func NewGateway(name finding.Resource, decoded runtime.Object) (*Gateway, error) {
	gateway, err := snapshot.As[gatewayObject](decoded)
	if err != nil {
		return nil, err
	}
	spec := &gateway.Spec
	return &Gateway{Resource: name, Listeners: spec.Listeners, Class: spec.GatewayClassName, ServiceAnnotations: spec.Infrastructure.Annotations}, nil
}

// RouteReads is all that ReadRoute depends on.
func RouteReads() *fields.Set {
	reads := &fields.Set{}
	reads.Field("spec", "parentRefs").Whole()
	reads.Field("spec", "hostnames").Whole()
	rule := reads.Field("spec", "rules").Each()
	rule.Field("filters").Each().Field("requestRedirect", "scheme")
	rule.Field("matches").Each().Field("path", "value")
	for _, key := range []string{"group", "kind", "namespace", "name"} {
		rule.Field("backendRefs").Each().Field(key)
	}
	return reads
}

// ReadRoute decodes a route of any of the Gateway API's kinds.
func ReadRoute(object *snapshot.Object) (*Route, error) {
	route, err := decodeAs[gatewayObject](object)
	if err != nil {
		return nil, err
	}
	fact := &Route{Resource: nameOf(object), Parents: route.Spec.ParentRefs, Hostnames: route.Spec.Hostnames, OnlyRedirects: len(route.Spec.Rules) > 0}
	for _, rule := range route.Spec.Rules {
		fact.OnlyRedirects = fact.OnlyRedirects && rule.redirects()
		fact.Backends = append(fact.Backends, rule.BackendRefs...)
	}
	return fact, nil
}

func readReferenceGrant(object *snapshot.Object) (*ReferenceGrant, error) {
	grant, err := decodeAs[gatewayObject](object)
	if err != nil {
		return nil, err
	}
	return &ReferenceGrant{Resource: nameOf(object), From: grant.Spec.From, To: grant.Spec.To}, nil
}
