package access

import (
	"slices"
	"strconv"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// place is a namespace and a name. Either is empty for any.
type place struct{ namespace, name string }

// everythingIn is the place of all that a scope holds.
func everythingIn(s scope) place {
	if s.isWide() {
		return place{}
	}
	return place{namespace: string(s)}
}

// placesOf lists what a permit in a scope is for.
func placesOf(s scope, names rbac.Names) []place {
	all := everythingIn(s)
	if names.All {
		return []place{all}
	}
	var places []place
	for _, name := range names.Only {
		places = append(places, place{all.namespace, name})
	}
	return places
}

// index finds things by any place that they are in.
type index[T any] map[place][]T

func (x index[T]) add(item T, namespace string, names ...string) {
	for _, name := range append([]string{""}, names...) {
		x[place{name: name}] = append(x[place{name: name}], item)
		if namespace != "" {
			x[place{namespace, name}] = append(x[place{namespace, name}], item)
		}
	}
}

// setsOf gives a vertex for each place of a permit that holds anything. Each item there adds its own edges.
func setsOf[T any](b *builder, what string, x index[T], s scope, names rbac.Names, add func(graph.Vertex, T)) []graph.Vertex {
	var sets []graph.Vertex
	for _, where := range placesOf(s, names) {
		if len(x[where]) > 0 {
			sets = append(sets, b.set(what, where, func(v graph.Vertex) {
				for _, item := range x[where] {
					add(v, item)
				}
			}))
		}
	}
	return sets
}

// pod is the pods of one workload that are alike.
type pod struct {
	*inventory.Pod
	owner     finding.Resource
	namespace *inventory.Namespace
	// id tells it from every other.
	id string
}

type controller struct {
	*inventory.Controller
	namespace *inventory.Namespace
}

// indexes has the inventory filed for the steps.
type indexes struct {
	namespaces index[*inventory.Namespace]
	// accounts exist. missingAccounts are only named by bindings, and whoever creates one has its rights.
	accounts, missingAccounts index[rbac.Subject]
	noAutomount               map[rbac.Subject]bool
	tokenSecrets              index[*inventory.TokenSecret]
	controllers               map[rbac.Resource]index[controller]
	pods                      index[*pod]
	namespacedRoles           index[rbac.Ref]
	bindings                  map[place][]*rbac.Binding
	allPods                   []*pod
	// hostVolumes has the volumes that are a part of a node, by the namespace of their claims.
	hostVolumes map[string][]hostVolume
}

type hostVolume struct {
	claim finding.Resource
	*inventory.Volume
}

func newIndexes(i *inventory.Inventory, resolver *rbac.Resolver) indexes {
	x := indexes{
		namespaces: index[*inventory.Namespace]{}, accounts: index[rbac.Subject]{}, missingAccounts: index[rbac.Subject]{},
		noAutomount: map[rbac.Subject]bool{}, tokenSecrets: index[*inventory.TokenSecret]{},
		controllers: map[rbac.Resource]index[controller]{}, pods: index[*pod]{}, namespacedRoles: index[rbac.Ref]{},
		hostVolumes: map[string][]hostVolume{},
	}
	for _, namespace := range i.Namespaces {
		x.addNamespace(namespace)
	}
	x.addAccounts(i, resolver)
	for _, secret := range i.TokenSecrets {
		x.tokenSecrets.add(secret, secret.Namespace, secret.Name)
	}
	for _, role := range i.Roles {
		if role.Namespace != "" {
			x.namespacedRoles.add(role.Ref, role.Namespace, role.Name)
		}
	}
	x.addVolumes(i)
	return x
}

func (x *indexes) addNamespace(namespace *inventory.Namespace) {
	x.namespaces.add(namespace, namespace.Name)
	for _, workload := range namespace.Workloads {
		for _, alike := range workload.Pods {
			p := &pod{Pod: alike, owner: workload.Owner, namespace: namespace, id: strconv.Itoa(len(x.allPods))}
			x.pods.add(p, namespace.Name, p.Names...)
			x.allPods = append(x.allPods, p)
		}
	}
	for i := range namespace.Controllers {
		c := &namespace.Controllers[i]
		if x.controllers[c.Resource] == nil {
			x.controllers[c.Resource] = index[controller]{}
		}
		if c.Name == "" {
			x.controllers[c.Resource].add(controller{c, namespace}, namespace.Name)
		} else {
			x.controllers[c.Resource].add(controller{c, namespace}, namespace.Name, c.Name)
		}
	}
}

func (x *indexes) addAccounts(i *inventory.Inventory, resolver *rbac.Resolver) {
	var existing []rbac.Subject
	for _, account := range i.Accounts {
		existing = append(existing, account.Subject)
		x.noAutomount[account.Subject] = account.NoAutomount
	}
	for _, namespace := range i.Namespaces {
		existing = append(existing, rbac.Account(namespace.Name, "default"))
	}
	if !i.Catalog.HoldsAll { // Files need not hold the accounts that their pods run as.
		for _, p := range x.allPods {
			existing = append(existing, rbac.Account(p.namespace.Name, p.Account))
		}
	}
	for _, identity := range resolver.Identities() {
		_, exists := x.noAutomount[identity]
		switch {
		case exists || !identity.IsAccount():
		case i.Catalog.HoldsAll && identity.Name != "default":
			x.missingAccounts.add(identity, identity.Namespace, identity.Name)
		case !i.Catalog.HoldsAll: // Files need not hold the accounts that they bind.
			existing = append(existing, identity)
		}
	}
	slices.SortFunc(existing, rbac.Subject.Compare)
	for _, account := range slices.Compact(existing) {
		x.accounts.add(account, account.Namespace, account.Name)
	}
}

func (x *indexes) addVolumes(i *inventory.Inventory) {
	byName := map[string]*inventory.Volume{}
	for _, volume := range i.Volumes {
		byName[volume.Name] = volume
		if volume.Claim.Name != "" {
			x.hostVolumes[volume.Claim.Namespace] = append(x.hostVolumes[volume.Claim.Namespace], hostVolume{volume.Claim, volume})
		}
	}
	for _, claim := range i.Claims {
		if volume := byName[claim.Volume]; volume != nil && volume.Claim.Name == "" {
			x.hostVolumes[claim.Namespace] = append(x.hostVolumes[claim.Namespace], hostVolume{claim.Resource, volume})
		}
	}
}

// bindingsAt lists ClusterRoleBindings for the scope cluster, and else a scope's RoleBindings: all,
// or those of one name. Few clusters need them filed, so that waits for the first call.
func (b *builder) bindingsAt(in scope, name string) []*rbac.Binding {
	if b.bindings == nil {
		b.bindings = map[place][]*rbac.Binding{}
		for _, binding := range b.Bindings {
			places := []place{{binding.Namespace, ""}, {binding.Namespace, binding.Name}}
			if binding.Namespace != "" {
				places = append(places, place{string(everyNamespace), ""}, place{string(everyNamespace), binding.Name})
			}
			for _, at := range places {
				b.bindings[at] = append(b.bindings[at], binding)
			}
		}
	}
	return b.bindings[place{string(in), name}]
}
