package access

import (
	"iter"
	"slices"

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
	// others are those whose roles it holds too: its groups, or itself before it gained a role.
	others []*holder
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
	return slices.ContainsFunc(b.resolver.BindingsOf(subject), func(binding *rbac.Binding) bool {
		powers := b.powersOf(binding.Role)
		return powers != nil && powers.has != 0
	})
}

func (b *builder) holder(subject rbac.Subject) *holder {
	if known := b.identities[subject]; known != nil {
		return known
	}
	h := &holder{vertex: b.graph.NewVertex(), subject: subject}
	b.identities[subject] = h
	for _, binding := range b.resolver.BindingsOf(subject) {
		if powers := b.powersOf(binding.Role); powers != nil {
			h.own = append(h.own, holding{grant{powers, scope(binding.Namespace)}, binding, h})
			h.rights |= powers.has
		}
	}
	for _, group := range subject.Groups() {
		if len(b.resolver.BindingsOf(group)) > 0 {
			h.others = append(h.others, b.holder(group))
		}
	}
	b.pending = append(b.pending, func() {
		b.addHoldings(h)
		if slices.ContainsFunc(h.others, (*holder).hasRights) {
			for _, group := range h.others {
				b.leadUp(h.vertex, group.vertex, func(t *text) { t.say("%s is in %s.", subject.Resource(), group.subject.Resource()) })
			}
		}
		if subject.IsMasters() {
			b.step("grant", h.vertex, b.goals[finding.ClusterAdmin], func(t *text) { t.say("The API server allows %s everything.", subject.Resource()) })
		}
	})
	return h
}

// hasRights reports whether one of the holder's own roles has a right that some step needs.
func (h *holder) hasRights() bool { return h.rights != 0 }

func (b *builder) addHoldings(h *holder) {
	for _, own := range h.own {
		if own.has == 0 {
			continue
		}
		var say func(*text)
		if own.binding != nil {
			say = func(t *text) {
				t.say("%s gives %s the %s.", own.binding.AsBinding(), h.subject.Resource(), own.role.AsRole())
			}
		}
		b.leadUp(h.vertex, b.grant(own.grant), say, b.changes.ofBinding(own.binding, h.subject)...)
		h.firstBindings = append(h.firstBindings, own.binding)
	}
	// Even a role with no rights can be the one that its holder escalates.
	if h.hasRights() || len(h.own) > 0 && slices.ContainsFunc(h.others, (*holder).hasRights) {
		for _, add := range holderSteps() {
			add(b, h)
		}
	}
}

// grant gives the vertex from which the steps that need only one right leave. All who hold a role in
// a scope share it.
func (b *builder) grant(g grant) graph.Vertex {
	return vertexOf(b, b.grants, g, func(v graph.Vertex) {
		if g.isClusterAdmin() {
			b.step("grant", v, b.goals[finding.ClusterAdmin], func(t *text) { t.say("That role allows everything, cluster-wide.") })
			return
		}
		for _, add := range grantSteps() {
			add(b, v, g)
		}
	})
}

// gain is a role that a subject gives itself.
type gain struct {
	subject rbac.Subject
	grant
}

// gaining gives the vertex of a holder that has given itself a role.
func (b *builder) gaining(h *holder, g grant) graph.Vertex {
	return vertexOf(b, b.gains, gain{h.subject, g}, func(v graph.Vertex) {
		before := b.holder(h.subject)
		b.addHoldings(&holder{
			vertex: v, subject: h.subject, own: []holding{{grant: g, holder: before}}, rights: g.has,
			others: append([]*holder{before}, before.others...),
		})
	})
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
		for i, from := range append([]*holder{h}, h.others...) {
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

func ownFirst(ways []held) []held {
	return append(where(ways, func(way held) bool { return way.isOwn }), where(ways, func(way held) bool { return !way.isOwn })...)
}

func where(ways []held, keep func(held) bool) []held {
	var kept []held
	for _, way := range ways {
		if keep(way) {
			kept = append(kept, way)
		}
	}
	return kept
}

// jointStep adds a step that needs one right, and one of each of some alternatives. A binding cuts
// it only where no other would do in its place. The vertex is asked for only if the step holds.
func (b *builder) jointStep(name string, h *holder, to func() graph.Vertex, result func(*text), first held, alternatives ...[]held) {
	used := []held{first}
	cuts := slices.Clone(b.changes.ofBinding(first.binding, first.holder.subject))
	for _, ways := range alternatives {
		if len(ways) == 0 {
			return
		}
		used = append(used, ways[0])
		cut := b.changes.ofBinding(ways[0].binding, ways[0].holder.subject)
		if !slices.ContainsFunc(ways[1:], func(way held) bool { return !slices.Equal(b.changes.ofBinding(way.binding, way.holder.subject), cut) }) {
			cuts = append(cuts, cut...)
		}
	}
	own := slices.IndexFunc(used, func(way held) bool { return way.isOwn })
	if own < 0 {
		return // The step leaves from the group that holds all this.
	}
	h.firstBindings = append(h.firstBindings, used[own].binding)
	b.step(name, h.vertex, to(), func(t *text) {
		sayHeld(t, h.subject, used)
		if result != nil {
			result(t)
		}
	}, cuts...)
}

func sayHeld(t *text, subject rbac.Subject, used []held) {
	for i, way := range used {
		if way.powers == nil {
			continue // It is someone else's binding, which the step only needs to exist.
		}
		isNew := i == 0 || way.holding != used[i-1].holding
		if isNew && way.holder.subject != subject {
			t.say("%s is in %s.", subject.Resource(), way.holder.subject.Resource())
		}
		if isNew && way.binding != nil {
			t.say("%s gives %s the %s.", way.binding.AsBinding(), way.holder.subject.Resource(), way.role.AsRole())
		}
		switch {
		case way.permit == nil:
		case !isNew:
			t.say("It can also %s.", way.permit)
		case way.binding == nil:
			t.say("The role that it gained can %s%s.", way.permit, t.where(way.scope))
		default:
			t.sayCan(way.permit, way.scope)
		}
	}
}
