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
	// AnyDefault is set for the parent that stands for a route's useDefaultGateways.
	AnyDefault bool `json:"-"`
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
	// IsDefault is set for a Gateway that takes the routes which ask for any default one.
	IsDefault bool
	// ListenerSetsFrom is where a Gateway takes ListenerSets from, and Extends is a ListenerSet's Gateway.
	ListenerSetsFrom Namespaces
	Extends          ParentName
}

// Namespaces says where what attaches to a Gateway may lie.
type Namespaces struct {
	From     string                `json:"from"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// ParentName is a Gateway or a ListenerSet as routes name it.
type ParentName struct{ kind, namespace, name string }

// anyDefault stands for every default Gateway. No Gateway lacks a name.
func anyDefault() ParentName { return ParentName{kind: "default"} }

// Names gives the names by which routes attach to it.
func (g *Gateway) Names() []ParentName {
	names := []ParentName{{g.Kind, g.Namespace, g.Name}}
	if g.IsDefault {
		names = append(names, anyDefault())
	}
	return names
}

// ParentName is the zero value for a parent of another API, such as a mesh's Service.
func (r *Route) ParentName(parent Reference) ParentName {
	return parent.asParent(r.Namespace)
}

func (r Reference) asParent(home string) ParentName {
	switch {
	case r.AnyDefault:
		return anyDefault()
	case !r.Is(GatewayGroup, r.Kind):
		return ParentName{}
	}
	return ParentName{cmp.Or(r.Kind, "Gateway"), cmp.Or(r.Namespace, home), r.Name}
}

// Listener is one of a Gateway's.
type Listener struct {
	Name          string `json:"name"`
	Hostname      string `json:"hostname"`
	Port          int    `json:"port"`
	Protocol      string `json:"protocol"`
	AllowedRoutes struct {
		Kinds      []Reference `json:"kinds"`
		Namespaces Namespaces  `json:"namespaces"`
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
		DefaultScope     string `json:"defaultScope"`
		AllowedListeners struct {
			Namespaces Namespaces `json:"namespaces"`
		} `json:"allowedListeners"`
		ParentRef Reference `json:"parentRef"`

		ParentRefs         []Reference `json:"parentRefs"`
		Hostnames          []string    `json:"hostnames"`
		Rules              []routeRule `json:"rules"`
		UseDefaultGateways string      `json:"useDefaultGateways"`

		From []Reference `json:"from"`
		To   []Reference `json:"to"`
	} `json:"spec"`
}

type routeRule struct {
	BackendRefs []routeBackend `json:"backendRefs"`
	Matches     []any          `json:"matches"`
	Filters     []routeFilter  `json:"filters"`
}

type routeBackend struct {
	Reference `json:",inline"`
	Filters   []routeFilter `json:"filters"`
}

type routeFilter struct {
	RequestRedirect struct {
		Scheme string `json:"scheme"`
	} `json:"requestRedirect"`
	RequestMirror struct {
		BackendRef Reference `json:"backendRef"`
	} `json:"requestMirror"`
}

// backends includes those that get a copy of each request.
func (r routeRule) backends() (backends []Reference) {
	filters := slices.Clone(r.Filters)
	for _, backend := range r.BackendRefs {
		backends = append(backends, backend.Reference)
		filters = append(filters, backend.Filters...)
	}
	for _, filter := range filters {
		if mirror := filter.RequestMirror.BackendRef; mirror.Name != "" {
			backends = append(backends, mirror)
		}
	}
	return backends
}

func (r routeRule) redirects() bool {
	toHTTPS := func(filter routeFilter) bool { return filter.RequestRedirect.Scheme == "https" }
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
	return &Gateway{
		Resource: name, Listeners: spec.Listeners, Class: spec.GatewayClassName, ServiceAnnotations: spec.Infrastructure.Annotations,
		IsDefault: spec.DefaultScope == "All", ListenerSetsFrom: spec.AllowedListeners.Namespaces, Extends: spec.ParentRef.asParent(name.Namespace),
	}, nil
}

// RouteReads is all that ReadRoute depends on.
func RouteReads() *fields.Set {
	reads := &fields.Set{}
	reads.Field("spec", "parentRefs").Whole()
	reads.Field("spec", "hostnames").Whole()
	reads.Field("spec", "useDefaultGateways")
	rule := reads.Field("spec", "rules").Each()
	rule.Field("filters").Each().Field("requestRedirect", "scheme")
	rule.Field("filters").Each().Field("requestMirror", "backendRef").Whole()
	rule.Field("backendRefs").Each().Field("filters").Each().Field("requestMirror", "backendRef").Whole()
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
		fact.Backends = append(fact.Backends, rule.backends()...)
	}
	if route.Spec.UseDefaultGateways == "All" {
		fact.Parents = append(fact.Parents, Reference{AnyDefault: true})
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
