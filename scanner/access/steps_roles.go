package access

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
)

// bind is giving oneself a role that one does not hold. Without the verb, the API server refuses that.
func bind(b *builder, h *holder) {
	firsts := where(slices.Concat(h.having(bindClusterRoles), h.having(bindRoles)), func(way held) bool { return !way.everything })
	for _, first := range firsts {
		one := []held{first}
		if first.right == bindClusterRoles && first.scope == cluster {
			for _, role := range b.bindable(first, cluster) {
				b.bindStep(h, grant{role, cluster}, first, h.having(createClusterRoleBindings))
			}
		}
		forPairs(one, h.having(createRoleBindings), func(both scope, _ held, creates []held) {
			for _, role := range b.bindable(first, both) {
				in := both
				if role.role.Namespace != "" {
					in = scope(role.role.Namespace)
				}
				b.bindStep(h, grant{role, in}, first, creates)
			}
			if first.right == bindRoles && first.names.All {
				bindNewRole(b, h, both, first, creates)
			}
		})
		joinBindings(b, h, first)
	}
}

// bindable lists the roles with any rights that a permit to bind is for, within a scope.
func (b *builder) bindable(permit held, within scope) []*powers {
	if permit.right == bindClusterRoles && permit.names.All {
		return []*powers{b.everything} // No other role has more.
	}
	var refs []rbac.Ref
	if permit.right == bindClusterRoles {
		for _, name := range permit.names.Only {
			refs = append(refs, rbac.Ref{Name: name})
		}
	} else {
		for _, where := range placesOf(within, permit.names) {
			refs = append(refs, b.namespacedRoles[where]...)
		}
	}
	var roles []*powers
	for _, ref := range refs {
		if role := b.powersOf(ref); role != nil && role.has != 0 {
			roles = append(roles, role)
		}
	}
	return roles
}

func (b *builder) bindStep(h *holder, gained grant, first held, writes []held) {
	b.jointStep("bind", h, func() graph.Vertex { return b.gaining(h, gained) }, func(t *text) {
		t.say("So it can give itself the %s%s.", gained.role.AsRole(), t.where(gained.scope))
	}, first, writes)
}

// bindNewRole is binding a Role that one has just made, which escalate lets hold any right.
func bindNewRole(b *builder, h *holder, in scope, first held, creates []held) {
	there := func(way held) bool { return way.names.All && (way.scope.isWide() || way.scope == in) }
	b.jointStep("bind", h, func() graph.Vertex { return b.gaining(h, grant{b.everything, in}) }, func(t *text) {
		t.say("So it can give itself a new role that allows everything%s.", t.where(in))
	}, first, creates, where(h.having(createRoles), there), where(h.having(escalateRoles), there))
}

// joinBindings is adding oneself to a binding that exists.
func joinBindings(b *builder, h *holder, first held) {
	// A role that can create bindings as well gains nothing by changing them.
	writes := slices.Concat(
		where(h.having(writeClusterRoleBindings), func(way held) bool { return len(way.permitsFor(createClusterRoleBindings)) == 0 }),
		where(h.having(writeRoleBindings), func(way held) bool { return len(way.permitsFor(createRoleBindings)) == 0 }))
	if len(writes) == 0 {
		return
	}
	for _, binding := range b.Bindings {
		isClusterRole := binding.Role.Namespace == ""
		if isClusterRole != (first.right == bindClusterRoles) || !first.names.Has(binding.Role.Name) || !reaches(first, binding.Ref) {
			continue
		}
		role := b.powersOf(binding.Role)
		if role == nil || role.has == 0 {
			continue
		}
		onIt := where(writes, func(way held) bool {
			return (way.right == writeClusterRoleBindings) == (binding.Namespace == "") && reaches(way, binding.Ref) && way.names.Has(binding.Name)
		})
		gained := grant{role, scope(binding.Namespace)}
		b.jointStep("bind", h, func() graph.Vertex { return b.gaining(h, gained) }, func(t *text) {
			t.say("So it can add itself to %s, of the %s.", binding.AsBinding(), role.role.AsRole())
		}, first, ownFirst(onIt), []held{{holding: holding{binding: binding, holder: &holder{}}}})
	}
}

// reaches reports whether a right's scope holds a role or binding.
func reaches(way held, object rbac.Ref) bool {
	return way.scope == cluster || object.Namespace != "" && way.scope.covers(object.Namespace)
}

// escalate is widening a role that one holds. Without the verb, the API server refuses that.
func escalate(b *builder, h *holder) {
	widen := func(escalates, writes right, isClusterRole bool) {
		for _, first := range h.having(escalates) {
			if first.everything {
				continue // It has all that it could gain.
			}
			for bound, isOwn := range h.holdings(0) {
				isOnRole := func(way held) bool { return reaches(way, bound.role) && way.names.Has(bound.role.Name) }
				if (bound.role.Namespace == "") != isClusterRole || !isOnRole(first) {
					continue
				}
				gained := grant{b.everything, bound.scope}
				b.jointStep("escalate", h, func() graph.Vertex { return b.gaining(h, gained) }, func(t *text) {
					t.say("So it can make the %s allow everything%s.", bound.role.AsRole(), t.where(bound.scope))
				}, first, where(h.having(writes), isOnRole), []held{{holding: bound, isOwn: isOwn}})
			}
		}
	}
	widen(escalateClusterRoles, writeClusterRoles, true)
	widen(escalateRoles, writeRoles, false)
}
