package access

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
)

func ownFirst(ways []held) []held {
	return append(where(ways, func(way held) bool { return way.isOwn }), where(ways, func(way held) bool { return !way.isOwn })...)
}

// where returns the list itself if it keeps all of it, so callers must not change the result.
func where(ways []held, keep func(held) bool) []held {
	dropped := slices.IndexFunc(ways, func(way held) bool { return !keep(way) })
	if dropped < 0 {
		return slices.Clip(ways)
	}
	kept := slices.Clone(ways[:dropped])
	for _, way := range ways[dropped+1:] {
		if keep(way) {
			kept = append(kept, way)
		}
	}
	return kept
}

// jointStep adds a step that needs one right, and one of each of some alternatives. A binding cuts
// it only where no other would do in its place.
func (b *builder) jointStep(name string, h *holder, to graph.Vertex, result func(*text), first held, alternatives ...[]held) {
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
	// The finding goes on a binding that brings a right, if the holder has one of its own.
	own := slices.IndexFunc(used, func(way held) bool { return way.isOwn && way.permit != nil })
	if own < 0 {
		own = slices.IndexFunc(used, func(way held) bool { return way.isOwn })
	}
	if own < 0 {
		return // The step leaves from the group that holds all this.
	}
	h.firstBindings = append(h.firstBindings, used[own].binding)
	b.step(name, h.vertex, to, func(t *text) {
		sayHeld(t, h.subject, used)
		if result != nil {
			result(t)
		}
	}, cuts...)
}

func sayHeld(t *text, subject rbac.Subject, used []held) {
	for i, way := range used {
		if way.powers == nil {
			continue // The step has no first right, only alternatives.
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
		case !isNew && used[i-1].permit != nil:
			t.say("It can also %s.", way.permit)
		case way.binding == nil:
			t.say("The role that it gained can %s%s.", way.permit, t.where(way.scope))
		default:
			t.sayCan(way.permit, way.scope)
		}
	}
}

// scoped files the ways of having a right by where they hold.
type scoped struct {
	// scopes are in the order of their first ways. The cluster counts as every namespace.
	scopes []scope
	ways   map[scope][]held
	// joined has the answers of in.
	joined map[scope][]held
}

func byScope(ways []held) *scoped {
	s := &scoped{ways: map[scope][]held{}, joined: map[scope][]held{}}
	for _, way := range ways {
		in := way.scope
		if in.isWide() {
			in = everyNamespace
		}
		if s.ways[in] == nil {
			s.scopes = append(s.scopes, in)
		}
		s.ways[in] = append(s.ways[in], way)
	}
	return s
}

// in lists those that hold in all of a namespace, or of every namespace, the holder's own first.
func (s *scoped) in(where scope) []held {
	if where == everyNamespace || len(s.ways[everyNamespace]) == 0 {
		return s.ways[where]
	}
	if s.joined[where] == nil {
		s.joined[where] = ownFirst(slices.Concat(s.ways[where], s.ways[everyNamespace]))
	}
	return s.joined[where]
}

// forPairs calls add for each first right and each scope that it shares with one of the others,
// with all of those that hold there.
func forPairs(firsts, others []held, add func(in scope, first held, others []held)) {
	if len(firsts) == 0 || len(others) == 0 {
		return
	}
	filed := byScope(others)
	for _, first := range firsts {
		shared := filed.scopes
		if !first.scope.isWide() {
			shared = []scope{first.scope}
		}
		for _, in := range shared {
			if there := filed.in(in); len(there) > 0 {
				add(in, first, there)
			}
		}
	}
}
