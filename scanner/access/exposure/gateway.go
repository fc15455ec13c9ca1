package exposure

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/finding"
)

// gateways is the Gateway API's objects, filed for looking up.
type gateways struct {
	// byName has several only under the name of the default Gateways.
	byName     map[inventory.ParentName][]*inventory.Gateway
	grants     map[string][]*inventory.ReferenceGrant
	namespaces map[string]labels.Set
}

func gatewayEntries(i *inventory.Inventory, services map[serviceName]*inventory.Service) []*Entry {
	g := gateways{map[inventory.ParentName][]*inventory.Gateway{}, map[string][]*inventory.ReferenceGrant{}, map[string]labels.Set{}}
	for _, gateway := range i.Gateways {
		for _, name := range gateway.Names() {
			g.byName[name] = append(g.byName[name], gateway)
		}
	}
	for _, grant := range i.ReferenceGrants {
		g.grants[grant.Namespace] = append(g.grants[grant.Namespace], grant)
	}
	for _, namespace := range i.Namespaces {
		g.namespaces[namespace.Name] = namespace.Labels
	}
	var entries []*Entry
	for _, route := range i.Routes {
		gateway := g.parentOf(route)
		if gateway == nil {
			continue
		}
		for _, backend := range route.Backends {
			service := services[serviceName{cmp.Or(backend.Namespace, route.Namespace), backend.Name}]
			if service == nil || !backend.Is("", "Service") {
				continue
			}
			entry := &Entry{
				Step: "gateway", Exposure: exposureOf(isPublicGateway(g.serving(gateway))), Text: "%s accepts %s, which leads to %s.",
				Because: []finding.Resource{gateway.Resource, route.Resource, service.Resource},
				Cut:     finding.Cut{Resource: route.Resource, Change: "delete it"}, Service: service,
			}
			if service.Namespace != route.Namespace {
				grant := g.grantFor(route, service)
				if grant == nil {
					continue
				}
				entry.Text += " %s allows that."
				entry.Because = append(entry.Because, grant.Resource)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// parentOf returns a Gateway that accepts a route, a public one if there is any, or nil.
func (g gateways) parentOf(route *inventory.Route) (found *inventory.Gateway) {
	for _, parent := range route.Parents {
		for _, gateway := range g.byName[route.ParentName(parent)] {
			accepts := func(listener inventory.Listener) bool {
				return fits(listener, parent, route) && g.admits(listener.AllowedRoutes.Namespaces, gateway.Namespace, route.Namespace)
			}
			serving := g.serving(gateway)
			if serving == nil || !slices.ContainsFunc(gateway.Listeners, accepts) {
				continue
			}
			if isPublicGateway(serving) {
				return gateway
			}
			found = cmp.Or(found, gateway)
		}
	}
	return found
}

// serving gives a Gateway itself, and for a ListenerSet the Gateway that takes it, or nil.
func (g gateways) serving(set *inventory.Gateway) *inventory.Gateway {
	if set.Kind == "Gateway" {
		return set
	}
	for _, gateway := range g.byName[set.Extends] {
		// Unlike routes, ListenerSets are taken from nowhere by default.
		if from := gateway.ListenerSetsFrom; from.From != "" && g.admits(from, gateway.Namespace, set.Namespace) {
			return gateway
		}
	}
	return nil
}

// fits reports whether a route that names a listener's Gateway would attach to it, its namespace aside.
func fits(listener inventory.Listener, parent inventory.Reference, route *inventory.Route) bool {
	isMeant := (parent.SectionName == "" || parent.SectionName == listener.Name) && (parent.Port == 0 || parent.Port == listener.Port)
	return isMeant && servesHost(listener, route) && admitsKind(listener, route)
}

func servesHost(listener inventory.Listener, route *inventory.Route) bool {
	covers := func(pattern, host string) bool {
		return pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
	}
	return listener.Hostname == "" || len(route.Hostnames) == 0 || slices.ContainsFunc(route.Hostnames, func(host string) bool {
		return covers(listener.Hostname, host) || covers(host, listener.Hostname)
	})
}

func admitsKind(listener inventory.Listener, route *inventory.Route) bool {
	if kinds := listener.AllowedRoutes.Kinds; len(kinds) > 0 {
		return slices.ContainsFunc(kinds, func(kind inventory.Reference) bool { return kind.Is(inventory.GatewayGroup, route.Kind) })
	}
	switch listener.Protocol {
	case "HTTP", "HTTPS":
		return route.Kind == "HTTPRoute" || route.Kind == "GRPCRoute"
	case "TLS":
		return route.Kind == "TLSRoute" || route.Kind == "TCPRoute"
	case "TCP", "UDP":
		return route.Kind == listener.Protocol+"Route"
	}
	return true // An implementation's own protocol may carry any kind.
}

// admits reports whether an object in a namespace may attach to one that lies in home.
func (g gateways) admits(allowed inventory.Namespaces, home, namespace string) bool {
	switch allowed.From {
	case "All":
		return true
	case "Selector":
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		return err == nil && selector.Matches(g.namespaces[namespace])
	case "None":
		return false
	}
	return namespace == home
}

// grantFor returns the first ReferenceGrant that lets a route lead to a Service elsewhere, or nil.
func (g gateways) grantFor(route *inventory.Route, service *inventory.Service) *inventory.ReferenceGrant {
	for _, grant := range g.grants[service.Namespace] {
		isFrom := slices.ContainsFunc(grant.From, func(from inventory.Reference) bool {
			return from.Is(inventory.GatewayGroup, route.Kind) && from.Namespace == route.Namespace
		})
		isTo := slices.ContainsFunc(grant.To, func(to inventory.Reference) bool {
			return to.Is("", "Service") && (to.Name == "" || to.Name == service.Name)
		})
		if isFrom && isTo {
			return grant
		}
	}
	return nil
}
