package access

import (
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
	// others are those whose roles it holds too: its groups, or itself before it gained a role.
	others []*holder
	// firstBindings has, for each edge that leaves the vertex, the holder's own binding that gives it, or nil.
	firstBindings []*rbac.Binding
}

// holding is a grant, and the binding that gives it to a subject. One gained along a path has no binding.
type holding struct {
	grant
	binding *rbac.Binding
	subject rbac.Subject
}

// identity gives the vertex of a User, Group or ServiceAccount.
func (b *builder) identity(subject rbac.Subject) graph.Vertex { return b.holder(subject).vertex }

func (b *builder) holder(subject rbac.Subject) *holder {
	if known := b.identities[subject]; known != nil {
		return known
	}
	h := &holder{vertex: b.graph.NewVertex(), subject: subject}
	b.identities[subject] = h
	for _, binding := range b.resolver.BindingsOf(subject) {
		if powers := b.powersOf(binding.Role); powers != nil {
			h.own = append(h.own, holding{grant{powers, scope(binding.Namespace)}, binding, subject})
		}
	}
	for _, group := range subject.Groups() {
		if len(b.resolver.BindingsOf(group)) > 0 {
			h.others = append(h.others, b.holder(group))
		}
	}
	b.pending = append(b.pending, func() {
		b.addHoldings(h)
		for _, group := range h.others {
			b.leadUp(h.vertex, group.vertex, func(t *text) { t.say("%s is in %s.", subject.Resource(), group.subject.Resource()) })
		}
		if subject.IsMasters() {
			b.step("grant", h.vertex, b.goals[finding.ClusterAdmin], func(t *text) { t.say("The API server allows %s everything.", subject.Resource()) })
		}
	})
	return h
}

func (b *builder) addHoldings(h *holder) {
	var ownRights uint64
	for _, own := range h.own {
		if own.has == 0 {
			continue
		}
		ownRights |= own.has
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
	if ownRights != 0 || len(h.own) > 0 && len(h.having(escalateRoles))+len(h.having(escalateClusterRoles)) > 0 {
		for _, add := range holderSteps() {
			add(b, h)
		}
	}
}

// grant gives the vertex from which the steps that need only one right leave. All who hold a role in
// a scope share it.
func (b *builder) grant(g grant) graph.Vertex {
	return vertexOf(b, b.grants, g, func(v graph.Vertex) {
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
			vertex: v, subject: h.subject, own: []holding{{grant: g, subject: h.subject}}, others: append([]*holder{before}, before.others...),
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

// holdings lists the roles of a holder, its own first.
func (h *holder) holdings(yield func(holding, bool) bool) {
	for _, own := range h.own {
		if !yield(own, true) {
			return
		}
	}
	for _, other := range h.others {
		for _, shared := range other.own {
			if !yield(shared, false) {
				return
			}
		}
	}
}

// having lists the ways in which a holder has a right, its own first.
func (h *holder) having(r right) []held {
	var ways []held
	for holding, isOwn := range h.holdings {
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
	cuts := b.changes.ofBinding(first.binding, first.subject)
	for _, ways := range alternatives {
		if len(ways) == 0 {
			return
		}
		used = append(used, ways[0])
		cut := b.changes.ofBinding(ways[0].binding, ways[0].subject)
		if !slices.ContainsFunc(ways[1:], func(way held) bool { return !slices.Equal(b.changes.ofBinding(way.binding, way.subject), cut) }) {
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
		if isNew && way.subject != subject {
			t.say("%s is in %s.", subject.Resource(), way.subject.Resource())
		}
		if isNew && way.binding != nil {
			t.say("%s gives %s the %s.", way.binding.AsBinding(), way.subject.Resource(), way.role.AsRole())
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
