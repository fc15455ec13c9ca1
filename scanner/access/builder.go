package access

import (
	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// stepCost is the cost of one step. Costs below it only choose among ways of equally many steps.
const stepCost = 1 << 10

// builder lays an inventory out as a graph. A set such as "every account in shop" is a vertex of
// its own, so the graph grows with the number of objects and not with the number of pairs.
type builder struct {
	*inventory.Inventory
	resolver *rbac.Resolver
	graph    *graph.Graph[link]
	goals    map[finding.Goal]graph.Vertex
	changes  *changes
	nodes    *nodes
	indexes

	defined [rightCount]definition
	powers  map[rbac.Ref]*powers
	// everything is the powers of cluster-admin, as every cluster begins with it.
	everything *powers

	identities map[rbac.Subject]*holder
	// harmlessGroups are known to have no right that a step needs. Each of their members asks.
	harmlessGroups map[rbac.Subject]bool
	gains          map[grant]graph.Vertex
	grants         map[grant]graph.Vertex
	sets           map[set]graph.Vertex
	// pending adds the edges of vertices that have none yet.
	pending []func()
}

func newBuilder(i *inventory.Inventory) *builder {
	b := &builder{
		Inventory: i, resolver: rbac.NewResolver(rbac.RolesIn(i.Catalog, i.Roles), i.Bindings), graph: &graph.Graph[link]{},
		goals: map[finding.Goal]graph.Vertex{}, changes: newChanges(),
		defined: definitions(i.Catalog.Minor), powers: map[rbac.Ref]*powers{},
		identities: map[rbac.Subject]*holder{}, harmlessGroups: map[rbac.Subject]bool{},
		gains: map[grant]graph.Vertex{}, grants: map[grant]graph.Vertex{}, sets: map[set]graph.Vertex{},
	}
	b.everything = powersOf(rbac.ClusterAdmin(), &b.defined)
	b.indexes = newIndexes(i, b.resolver)
	b.nodes = newNodes(i.Nodes, b.allPods)
	for _, goal := range goals() {
		b.goals[goal] = b.graph.NewVertex()
	}
	b.then(b.goals[finding.ClusterAdmin], b.goals[finding.Node], func(t *text) { t.say("That includes root on every node.") })
	b.then(b.goals[finding.ClusterAdmin], b.goals[finding.Secrets], func(t *text) { t.say("That includes every Secret.") })
	return b
}

// goals lists them worst first.
func goals() []finding.Goal {
	return []finding.Goal{finding.ClusterAdmin, finding.Node, finding.Secrets}
}

// finish adds all that can be reached from the vertices made so far.
func (b *builder) finish() {
	for len(b.pending) > 0 {
		next := b.pending[len(b.pending)-1]
		b.pending = b.pending[:len(b.pending)-1]
		next()
	}
}

// vertexOf returns the vertex of a key. A new one gets its edges from fill, later.
func vertexOf[K comparable](b *builder, known map[K]graph.Vertex, key K, fill func(graph.Vertex)) graph.Vertex {
	v, found := known[key]
	if !found {
		v = b.graph.NewVertex()
		known[key] = v
		b.pending = append(b.pending, func() { fill(v) })
	}
	return v
}

// set names a vertex that stands for several things: what they are, and where.
type set struct {
	what string
	place
}

func (b *builder) set(what string, where place, fill func(graph.Vertex)) graph.Vertex {
	return vertexOf(b, b.sets, set{what, where}, fill)
}

// step adds an edge that is a step of a path.
func (b *builder) step(name string, from, to graph.Vertex, say func(*text), cuts ...graph.Cut) {
	b.graph.Add(from, edge{To: to, Cost: stepCost, Label: link{step: name, say: say}}, cuts...)
}

// then adds an edge that says where the last step ends.
func (b *builder) then(from, to graph.Vertex, say func(*text), cuts ...graph.Cut) {
	b.graph.Add(from, edge{To: to, Label: link{say: say}}, cuts...)
}

// thenBecome adds an edge that ends the last step in an identity, which the format names. There are
// many of these, and most lead nowhere, so nothing is made for those.
func (b *builder) thenBecome(from graph.Vertex, subject rbac.Subject, format string) {
	if b.identity(subject) != graph.Nowhere {
		h := b.holder(subject)
		b.then(from, h.vertex, func(t *text) { t.say(format, h.subject.Resource()) })
	}
}

// leadUp adds an edge that begins the next step.
func (b *builder) leadUp(from, to graph.Vertex, say func(*text), cuts ...graph.Cut) {
	b.graph.Add(from, edge{To: to, Label: link{step: nextStep, say: say}}, cuts...)
}

// powersOf is nil for a role that does not exist.
func (b *builder) powersOf(ref rbac.Ref) *powers {
	known, found := b.powers[ref]
	if role := b.resolver.Get(ref); !found && role != nil {
		known = powersOf(role, &b.defined)
		b.powers[ref] = known
	}
	return known
}
