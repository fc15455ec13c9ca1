package exposure

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/inventory"
)

// ListenersWithoutTLS names the HTTP listeners of a Gateway, given the routes that name it. It
// passes over one whose routes all redirect to HTTPS.
func ListenersWithoutTLS(gateway *inventory.Gateway, routes []*inventory.Route) []string {
	var names []string
	for _, listener := range gateway.Listeners {
		if listener.Protocol == "HTTP" && !onlyRedirects(gateway, listener, routes) {
			names = append(names, listener.Name)
		}
	}
	return names
}

func onlyRedirects(gateway *inventory.Gateway, listener inventory.Listener, routes []*inventory.Route) bool {
	redirects := false
	for _, route := range routes {
		// Namespaces' labels are not at hand, so a selector counts as admitting them all.
		from := listener.AllowedRoutes.Namespaces.From
		mayAttach := from == "All" || from == "Selector" || route.Namespace == gateway.Namespace
		for _, parent := range route.Parents {
			if !mayAttach || !slices.Contains(gateway.Names(), route.ParentName(parent)) || !fits(listener, parent, route) {
				continue
			}
			if !route.OnlyRedirects {
				return false
			}
			redirects = true
		}
	}
	return redirects
}
