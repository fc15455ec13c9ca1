package access

import (
	"iter"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// holder is an identity and the roles that it holds.
type holder struct {
	vertex  graph.Vertex
	subject rbac.Subject
	own     []holding
	// rights has a bit for each right of its own roles.
	rights uint64
	// groups are those that it is always in, and whose roles it holds too.
	groups []*holder
	// firstBindings has, for each edge that leaves the vertex, the holder's own binding that gives it, or nil.
	firstBindings []*rbac.Binding
}

// holding is a grant, and the binding that gives it to a holder. One gained along a path has no binding.
type holding struct {
	grant
	binding *rbac.Binding
	holder  *holder
}

// identity gives the vertex of a User, Group or ServiceAccount. Most have no right that a step
// needs, and those are nowhere.
func (b *builder) identity(subject rbac.Subject) graph.Vertex {
	if b.identities[subject] == nil && !subject.IsMasters() && !b.isBoundToRights(subject) && !slices.ContainsFunc(subject.Groups(), b.isBoundToRights) {
		return graph.Nowhere
	}
	return b.holder(subject).vertex
}

func (b *builder) isBoundToRights(subject rbac.Subject) bool {
	if known := b.identities[subject]; known != nil {
		return known.hasRights()
	}
	if b.harmlessGroups[subject] {
		return false
	}
	isBound := slices.ContainsFunc(b.resolver.BindingsOf(subject), func(binding *rbac.Binding) bool {
		powers := b.powersOf(binding.Role)
		return powers != nil && powers.has != 0
	})
	if !isBound && subject.Kind == rbacv1.GroupKind {
		b.harmlessGroups[subject] = true
	}
	return isBound
}

func (b *builder) holder(subject rbac.Subject) *holder {
	if known := b.identities[subject]; known != nil {
		return known
	}
	h := &holder{vertex: b.graph.NewVertex(), subject: subject}
	b.identities[subject] = h
	bindings := b.resolver.BindingsOf(subject)
	h.own = make([]holding, 0, len(bindings))
	for _, binding := range bindings {
		if powers := b.powersOf(binding.Role); powers != nil {
			h.own = append(h.own, holding{grant{powers, scope(binding.Namespace)}, binding, h})
			h.rights |= powers.has
		}
	}
	for _, group := range subject.Groups() {
		if len(b.resolver.BindingsOf(group)) > 0 {
			h.groups = append(h.groups, b.holder(group))
		}
	}
	b.pending = append(b.pending, func() {
		b.addHoldings(h)
		if slices.ContainsFunc(h.groups, (*holder).hasRights) {
			for _, group := range h.groups {
				b.leadUp(h.vertex, group.vertex, func(t *text) { t.say("%s is in %s.", h.subject.Resource(), group.subject.Resource()) })
			}
		}
		if h.subject.IsMasters() {
			b.step("grant", h.vertex, b.goals[finding.ClusterAdmin], func(t *text) { t.say("The API server allows %s everything.", h.subject.Resource()) })
		}
	})
	return h
}

// hasRights reports whether one of the holder's own roles has a right that some step needs.
func (h *holder) hasRights() bool { return h.rights != 0 }

func (b *builder) addHoldings(h *holder) {
	for _, own := range h.own {
		to := b.grant(own.grant)
		if to == graph.Nowhere {
			continue
		}
		var say func(*text)
		if own.binding != nil {
			say = func(t *text) {
				t.say("%s gives %s the %s.", own.binding.AsBinding(), h.subject.Resource(), own.role.AsRole())
			}
		}
		b.leadUp(h.vertex, to, say, b.changes.ofBinding(own.binding, h.subject)...)
		h.firstBindings = append(h.firstBindings, own.binding)
	}
	// Even a role with no rights can be the one that its holder escalates.
	if h.hasRights() || len(h.own) > 0 && slices.ContainsFunc(h.groups, (*holder).hasRights) {
		for _, add := range holderSteps() {
			add(b, h)
		}
	}
}

// grant gives the vertex from which the steps that need only one right leave. All who hold a role in
// a scope share it. Most roles give no step, and those are nowhere.
func (b *builder) grant(g grant) graph.Vertex {
	if g.has == 0 {
		return graph.Nowhere
	}
	v, found := b.grants[g]
	if !found {
		v = b.graph.NewVertex()
		b.grants[g] = v
		b.addGrantSteps(v, g)
	}
	if len(b.graph.Edges(v)) == 0 {
		return graph.Nowhere
	}
	return v
}

func (b *builder) addGrantSteps(v graph.Vertex, g grant) {
	if g.isClusterAdmin() {
		b.step("grant", v, b.goals[finding.ClusterAdmin], func(t *text) { t.say("That role allows everything, cluster-wide.") })
		return
	}
	for _, add := range grantSteps() {
		add(b, v, g)
	}
}

// held is one way in which a holder has a right.
type held struct {
	holding
	// permit is nil where all that counts is that the role is bound.
	*permit
	isOwn bool
}

// holdings lists the roles of a holder that have one of some rights, or with 0 all its roles. Its own come first.
func (h *holder) holdings(rights uint64) iter.Seq2[holding, bool] {
	return func(yield func(holding, bool) bool) {
		for i, from := range append([]*holder{h}, h.groups...) {
			if rights != 0 && from.rights&rights == 0 {
				continue
			}
			for _, holding := range from.own {
				if !yield(holding, i == 0) {
					return
				}
			}
		}
	}
}

// having lists the ways in which a holder has a right, its own first.
func (h *holder) having(r right) []held {
	var ways []held
	for holding, isOwn := range h.holdings(1 << r) {
		if holding.isClusterAdmin() {
			continue // It is the worst goal by itself, and so makes no other right more dangerous.
		}
		permits := holding.permitsFor(r)
		for i := range permits {
			ways = append(ways, held{holding, &permits[i], isOwn})
		}
	}
	return ways
}
