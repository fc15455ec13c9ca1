package access

import (
	"fmt"
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
)

// gaining gives the vertex of someone who has given themselves a role. All who do share it, so the
// role's rights are not combined with those that they had.
func (b *builder) gaining(g grant) graph.Vertex {
	return vertexOf(b, b.gains, g, func(v graph.Vertex) {
		h := &holder{vertex: v, rights: g.has}
		h.own = []holding{{grant: g, holder: h}}
		b.addHoldings(h)
	})
}

// gainsMore is false for a role that already allows everything in the scope where it could bind or escalate.
func gainsMore(way held) bool { return !way.everything }

// bind is giving oneself a role that one does not hold. Without the verb, the API server refuses that.
func bind(b *builder, h *holder) {
	binds := where(slices.Concat(h.having(bindClusterRoles), h.having(bindRoles)), gainsMore)
	if len(binds) == 0 {
		return
	}
	add := func(in scope, first held, creates []held) {
		for _, to := range b.bindable(first, in) {
			b.jointStep("bind", h, to, nil, first, creates)
		}
	}
	clusterWide := h.having(createClusterRoleBindings)
	for _, first := range binds {
		if first.right == bindClusterRoles && first.scope == cluster && len(clusterWide) > 0 {
			add(cluster, first, clusterWide)
		}
	}
	creates := h.having(createRoleBindings)
	forPairs(binds, creates, add)
	bindNewRole(b, h, binds, creates)
	joinBindings(b, h, ownFirst(binds))
}

// bindable gives the sets of roles that a permit to bind is for, as they would be granted in a scope.
func (b *builder) bindable(permit held, in scope) []graph.Vertex {
	add := func(v graph.Vertex, role *powers, in scope) {
		if role != nil && role.has != 0 {
			b.then(v, b.gaining(grant{role, in}), func(t *text) { t.say("So it can give itself the %s%s.", role.role.AsRole(), t.where(in)) })
		}
	}
	if permit.right == bindRoles {
		return setsOf(b, "Roles", b.namespacedRoles, in, permit.names, func(v graph.Vertex, ref rbac.Ref) { add(v, b.powersOf(ref), scope(ref.Namespace)) })
	}
	var sets []graph.Vertex
	for _, named := range placesOf(cluster, permit.names) {
		sets = append(sets, b.set("ClusterRoles", place{string(in), named.name}, func(v graph.Vertex) {
			if named.name == "" {
				add(v, b.everything, in) // No other role has more.
			} else {
				add(v, b.powersOf(rbac.Ref{Name: named.name}), in)
			}
		}))
	}
	return sets
}

// bindNewRole is binding a Role that one has just made, which escalate lets hold any right.
func bindNewRole(b *builder, h *holder, binds, createsBindings []held) {
	onAny := func(way held) bool { return way.names.All }
	binds = where(binds, func(way held) bool { return way.right == bindRoles && onAny(way) })
	creates := byScope(where(h.having(createRoles), onAny))
	escalates := byScope(where(h.having(escalateRoles), onAny))
	forPairs(binds, createsBindings, func(in scope, first held, createsBindings []held) {
		b.jointStep("bind", h, b.gaining(grant{b.everything, in}), func(t *text) {
			t.say("So it can give itself a new role that allows everything%s.", t.where(in))
		}, first, createsBindings, creates.in(in), escalates.in(in))
	})
}

// joinBindings is adding oneself to a binding that exists.
func joinBindings(b *builder, h *holder, binds []held) {
	// A role that can create bindings as well gains nothing by changing them.
	clusterWide := where(h.having(writeClusterRoleBindings), func(way held) bool { return len(way.permitsFor(createClusterRoleBindings)) == 0 })
	if len(clusterWide) > 0 {
		joinBindingsIn(b, h, cluster, clusterWide, where(binds, func(way held) bool { return way.scope == cluster }))
	}
	writes := byScope(where(h.having(writeRoleBindings), func(way held) bool { return len(way.permitsFor(createRoleBindings)) == 0 }))
	if len(writes.scopes) == 0 {
		return
	}
	filed := byScope(binds)
	scopes := slices.Concat(writes.scopes, filed.scopes)
	slices.Sort(scopes)
	for _, in := range slices.Compact(scopes) {
		joinBindingsIn(b, h, in, writes.in(in), filed.in(in))
	}
}

// bindTarget is the roles that a permit to bind is for. An empty name is all of the kind.
type bindTarget struct {
	isClusterRole bool
	name          string
}

func (t bindTarget) covers(role rbac.Ref) bool {
	return t.isClusterRole == (role.Namespace == "") && (t.name == "" || t.name == role.Name)
}

// joinBindingsIn takes the ClusterRoleBindings for the scope cluster, and else the scope's RoleBindings.
func joinBindingsIn(b *builder, h *holder, in scope, writes, binds []held) {
	var targets []bindTarget
	bindsOn := map[bindTarget][]held{}
	for _, way := range binds {
		for _, named := range placesOf(cluster, way.names) {
			target := bindTarget{way.right == bindClusterRoles, named.name}
			if bindsOn[target] == nil {
				targets = append(targets, target)
			}
			bindsOn[target] = append(bindsOn[target], way)
		}
	}
	var names []string
	writesOn := map[string][]held{}
	for _, way := range writes {
		for _, named := range placesOf(cluster, way.names) {
			if writesOn[named.name] == nil {
				names = append(names, named.name)
			}
			writesOn[named.name] = append(writesOn[named.name], way)
		}
	}
	for _, name := range names {
		bindings := b.bindingsAt(in, name)
		for _, target := range targets {
			if name != "" && !slices.ContainsFunc(bindings, func(binding *rbac.Binding) bool { return target.covers(binding.Role) }) {
				continue
			}
			to := b.set(fmt.Sprint("bindings of ", target), place{string(in), name}, func(v graph.Vertex) {
				for _, binding := range bindings {
					if target.covers(binding.Role) {
						b.addJoining(v, binding)
					}
				}
			})
			b.jointStep("bind", h, to, nil, held{holding: holding{holder: h}}, bindsOn[target], writesOn[name])
		}
	}
}

func (b *builder) addJoining(v graph.Vertex, binding *rbac.Binding) {
	if role := b.powersOf(binding.Role); role != nil && role.has != 0 {
		b.then(v, b.gaining(grant{role, scope(binding.Namespace)}), func(t *text) {
			t.say("So it can add itself to %s, of the %s.", binding.AsBinding(), role.role.AsRole())
		}, b.changes.ofBinding(binding, rbac.Subject{})...)
	}
}

// reaches reports whether a right's scope holds a role or binding.
func reaches(way held, object rbac.Ref) bool {
	return way.scope == cluster || object.Namespace != "" && way.scope.covers(object.Namespace)
}

// withParts lists a role, and the ClusterRoles whose rules it gathers.
func (b *builder) withParts(ref rbac.Ref) []rbac.Ref {
	refs := []rbac.Ref{ref}
	if role := b.resolver.Get(ref); role != nil {
		for _, part := range b.resolver.Parts(role) {
			refs = append(refs, part.Ref)
		}
	}
	return refs
}

// escalate is widening a role that one holds, or a part of it. Without the verb, the API server refuses that.
func escalate(b *builder, h *holder) {
	widen := func(escalates, writes []held, isClusterRole bool) {
		if len(escalates) == 0 {
			return
		}
		for bound, isOwn := range h.holdings(0) {
			if (bound.role.Namespace == "") != isClusterRole || bound.everything {
				continue
			}
			for _, role := range b.withParts(bound.role) {
				isOnRole := func(way held) bool { return reaches(way, role) && way.names.Has(role.Name) }
				b.jointStep("escalate", h, b.gaining(grant{b.everything, bound.scope}), func(t *text) {
					if role != bound.role {
						t.say("The %s gathers the rules of the %s.", bound.role.AsRole(), role.AsRole())
					}
					t.say("So it can make the %s allow everything%s.", role.AsRole(), t.where(bound.scope))
				}, held{holding: bound, isOwn: isOwn}, where(escalates, isOnRole), where(writes, isOnRole))
			}
		}
	}
	widen(where(h.having(escalateClusterRoles), gainsMore), h.having(writeClusterRoles), true)
	widen(where(h.having(escalateRoles), gainsMore), h.having(writeRoles), false)
}
