// Package access works out the paths from what is exposed, and from whoever holds a role, to
// cluster-admin, a node or all Secrets. It only reads, and describes conditions, not exploits.
//
// An inventory of the snapshot is laid out as a graph, by the steps that steps.go lists. One search
// back from each goal then gives every start its shortest path.
package access

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/exposure"
	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// Map holds all the paths of one inventory. It is for one goroutine at a time.
type Map struct {
	graph   *graph.Graph[link]
	trees   map[finding.Goal]*graph.Tree[link]
	changes []change
	starts  []*start
	// holders are the identities that a binding names and that have any rights. identities has all that are known.
	holders    []*holder
	identities [][]rbac.Subject
}

// Start says what kind of thing a path starts from.
type Start string

// The kinds of start, in the order in which they deserve attention. Only the first three give findings.
const (
	Exposed  Start = "exposed"
	Everyone Start = "everyone"
	// Person is a User or Group that is not Kubernetes' own.
	Person     Start = "person"
	Workload   Start = "workload"
	Account    Start = "account"
	Kubernetes Start = "kubernetes"
)

func (s Start) rank() int {
	return slices.Index([]Start{Exposed, Everyone, Person, Workload, Account, Kubernetes}, s)
}

// start is a top owner or an identity.
type start struct {
	resource   finding.Resource
	kind       Start
	isWorkload bool
	vertex     graph.Vertex
	// entries are the ways in to a workload, and outside is the vertex that they leave from.
	entries  []*exposure.Entry
	outside  graph.Vertex
	exposure finding.Exposure
}

// NewMap finds the paths.
func NewMap(i *inventory.Inventory) *Map {
	b := newBuilder(i)
	m := &Map{graph: b.graph, trees: map[finding.Goal]*graph.Tree[link]{}}
	m.addWorkloads(b)
	// Every identity is in some of these groups, so their rights are looked up only once.
	for _, identity := range b.resolver.Identities() {
		if identity.IsEveryone() {
			b.holder(identity)
		}
	}
	for _, account := range b.accounts[place{}] {
		m.addIdentity(b, account)
	}
	for _, identity := range b.resolver.Identities() {
		if !identity.IsAccount() {
			m.addIdentity(b, identity)
		}
		if b.identity(identity) != graph.Nowhere {
			m.holders = append(m.holders, b.holder(identity))
		}
	}
	m.identities = [][]rbac.Subject{b.accounts[place{}], b.resolver.Identities()}
	b.finish()
	m.changes = b.changes.all
	for goal, vertex := range b.goals {
		m.trees[goal] = b.graph.Search(vertex)
	}
	return m
}

func (m *Map) addWorkloads(b *builder) {
	entries := exposure.Find(b.Inventory)
	byOwner := map[finding.Resource]*start{}
	for _, p := range b.allPods {
		s := byOwner[p.owner]
		if s == nil {
			s = &start{resource: p.owner, kind: Workload, vertex: b.graph.NewVertex(), outside: b.graph.NewVertex()}
			s.isWorkload = true
			byOwner[p.owner] = s
			if p.ControlPlane {
				s.kind = Kubernetes
			}
			m.starts = append(m.starts, s)
		}
		b.leadUp(s.vertex, b.inside(p), nil)
		for _, entry := range entries[p.Pod] {
			s.addEntry(b, entry, p)
		}
	}
}

func (s *start) addEntry(b *builder, entry *exposure.Entry, p *pod) {
	s.entries = append(s.entries, entry)
	if entry.Exposure.Rank() > s.exposure.Rank() {
		s.exposure = entry.Exposure
	}
	cost := int16(stepCost)
	if entry.Exposure != finding.Internet {
		cost += stepCost / 2 // The stronger exposure is the one to show.
	}
	say := func(t *text) {
		var names []any
		for _, name := range entry.Because {
			names = append(names, name)
		}
		t.say(entry.Text, names...)
		if entry.Service != nil {
			t.say("The Service selects the pods of %s.", p.owner)
		}
	}
	cut := b.changes.of(entry.Cut.Resource, entry.Cut.Change, entryChange)
	b.graph.Add(s.outside, edge{To: b.inside(p), Cost: cost, Label: link{step: entry.Step, say: say}}, cut)
}

func (m *Map) addIdentity(b *builder, subject rbac.Subject) {
	vertex := b.identity(subject)
	if vertex == graph.Nowhere {
		return
	}
	s := &start{resource: subject.Resource(), kind: kindOf(subject), vertex: vertex}
	if s.kind == Account && subject.Namespace == "kube-system" && isOnlyInDefaults(b.resolver.BindingsOf(subject)) {
		s.kind = Kubernetes
	}
	m.starts = append(m.starts, s)
}

func kindOf(subject rbac.Subject) Start {
	switch {
	case subject.IsAccount():
		return Account
	case subject.IsEveryone():
		return Everyone
	case subject.IsKubernetes():
		return Kubernetes
	}
	return Person
}

func isOnlyInDefaults(bindings []*rbac.Binding) bool {
	return len(bindings) > 0 && !slices.ContainsFunc(bindings, func(b *rbac.Binding) bool { return !b.Default })
}

// route is a start and a goal that it reaches.
type route struct {
	*start
	kind   Start
	vertex graph.Vertex
	goal   finding.Goal
	// cut is the best change that removes it, once Map.cut has run.
	cut *Cut
}

// routeTo begins outside the cluster where that leads to the goal. It is nil where nothing does.
func (m *Map) routeTo(s *start, goal finding.Goal) *route {
	if s.kind == Workload && m.reaches(s.outside, goal) {
		return &route{start: s, kind: Exposed, vertex: s.outside, goal: goal}
	}
	if m.reaches(s.vertex, goal) {
		return &route{start: s, kind: s.kind, vertex: s.vertex, goal: goal}
	}
	return nil
}

func (m *Map) reaches(from graph.Vertex, goal finding.Goal) bool {
	_, reached := m.trees[goal].Distance(from)
	return reached
}

// routes lists those to one goal. For no goal it lists all, less the lesser ones that add nothing
// to a route to cluster-admin.
func (m *Map) routes(from func(finding.Resource) bool, to finding.Goal) []*route {
	var routes []*route
	for _, s := range m.starts {
		if !from(s.resource) {
			continue
		}
		var toClusterAdmin *route
		for _, goal := range goals() {
			r := m.routeTo(s, goal)
			if r == nil || to != "" && to != goal || toClusterAdmin != nil && toClusterAdmin.kind == r.kind {
				continue
			}
			routes = append(routes, r)
			if goal == finding.ClusterAdmin {
				toClusterAdmin = r
			}
		}
	}
	return routes
}

func (m *Map) path(r *route) finding.Path {
	path := finding.Path{From: r.resource, To: r.goal, Steps: stepsOf(m.trees[r.goal].Way(r.vertex))}
	if r.cut != nil {
		path.Cut = new(r.cut.Cut)
	}
	return path
}
