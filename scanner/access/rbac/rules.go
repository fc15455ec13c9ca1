// Package rbac answers who may do what, as the API server's RBAC authorizer does.
package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Resource is what a request is for: a resource or subresource, or else a URL such as /metrics.
type Resource struct {
	Group, Resource, Subresource string
	URL                          string
}

// ParseResource reads RESOURCE[.GROUP][/SUBRESOURCE], or a URL that starts with a slash.
func ParseResource(text string) Resource {
	if strings.HasPrefix(text, "/") {
		return Resource{URL: text}
	}
	var r Resource
	text, r.Subresource, _ = strings.Cut(text, "/")
	r.Resource, r.Group, _ = strings.Cut(text, ".")
	return r
}

// String is the form that ParseResource reads.
func (r Resource) String() string {
	text := r.URL + r.Resource
	if r.Group != "" {
		text += "." + r.Group
	}
	if r.Subresource != "" {
		text += "/" + r.Subresource
	}
	return text
}

// Request is what someone asks of the API server. An empty Namespace is the whole cluster, and an
// empty Name is no object in particular, as in a list.
type Request struct {
	Verb string
	Resource
	Namespace, Name string
}

// Rules are what a role allows.
type Rules []rbacv1.PolicyRule

// Allows reports whether one of the rules allows a request, in whatever namespace.
func (rules Rules) Allows(request Request) bool {
	for i := range rules {
		names := rules[i].ResourceNames
		if matches(&rules[i], request.Verb, request.Resource) && (len(names) == 0 || request.URL != "" || slices.Contains(names, request.Name)) {
			return true
		}
	}
	return false
}

// AllowEverything reports whether every verb is allowed on every resource of every API group.
func (rules Rules) AllowEverything() bool {
	return rules.Names(rbacv1.VerbAll, Resource{Group: rbacv1.APIGroupAll, Resource: rbacv1.ResourceAll}).All
}

// Names are the objects of a resource that a verb is allowed on.
type Names struct {
	All bool
	// Only is sorted, and empty where All is set.
	Only []string
}

// Has reports whether the object of that name is among them.
func (n Names) Has(name string) bool {
	_, found := slices.BinarySearch(n.Only, name)
	return n.All || found
}

// Empty reports whether the verb is allowed on nothing.
func (n Names) Empty() bool { return !n.All && len(n.Only) == 0 }

// Names gives the objects that the rules allow a verb on.
func (rules Rules) Names(verb string, resource Resource) Names {
	var only []string
	for i := range rules {
		if !matches(&rules[i], verb, resource) {
			continue
		}
		// The empty name matches a request that names nothing, such as a list of all Secrets.
		names := rules[i].ResourceNames
		if len(names) == 0 || resource.URL != "" || namesNothing(verb, resource) && slices.Contains(names, "") {
			return Names{All: true}
		}
		only = append(only, names...)
	}
	only = slices.DeleteFunc(only, func(name string) bool { return name == "" })
	if verb == "create" && resource.Subresource == "" && len(only) > 0 {
		only = slices.DeleteFunc(only, rules.cannotCreateByName(resource))
	}
	slices.Sort(only)
	return Names{Only: slices.Compact(only)}
}

// cannotCreateByName knows that a request names the object that it creates only if it is also a
// server-side apply, or an update of one of the few resources that an update can create.
func (rules Rules) cannotCreateByName(resource Resource) func(name string) bool {
	patched := rules.Names("patch", resource)
	var updated Names
	if resource.Group == rbacv1.GroupName || slices.Contains([]string{"services", "endpoints", "leases.coordination.k8s.io"}, resource.String()) {
		updated = rules.Names("update", resource)
	}
	return func(name string) bool { return !patched.Has(name) && !updated.Has(name) }
}

func namesNothing(verb string, resource Resource) bool {
	return resource.Subresource == "" && (verb == "list" || verb == "watch" || verb == "create" || verb == "deletecollection")
}

// matches leaves out the rule's resourceNames.
func matches(rule *rbacv1.PolicyRule, verb string, resource Resource) bool {
	if !includes(rule.Verbs, verb) {
		return false
	}
	if resource.URL != "" {
		return slices.ContainsFunc(rule.NonResourceURLs, func(pattern string) bool {
			return pattern == resource.URL || strings.HasSuffix(pattern, "*") && strings.HasPrefix(resource.URL, strings.TrimRight(pattern, "*"))
		})
	}
	if !includes(rule.APIGroups, resource.Group) {
		return false
	}
	if resource.Subresource == "" {
		return includes(rule.Resources, resource.Resource)
	}
	return slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		parent, subresource, _ := strings.Cut(pattern, "/")
		return pattern == "*" || subresource == resource.Subresource && (parent == resource.Resource || parent == "*")
	})
}

func includes(list []string, value string) bool {
	for _, entry := range list {
		if entry == value || entry == "*" {
			return true
		}
	}
	return false
}
