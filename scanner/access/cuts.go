package access

import (
	"cmp"
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// changeKind orders changes that remove equally many paths: those that are least likely to take a
// service down come first.
type changeKind int

const (
	bindingChange changeKind = iota
	namespaceChange
	tokenChange
	podChange
	entryChange
)

// changes numbers the single changes that take edges away.
type changes struct {
	numbers map[finding.Cut]graph.Cut
	all     []change
	// bindings and enforcing have the one change of a binding or namespace, if any, for its many edges to share.
	bindings  map[*rbac.Binding][]graph.Cut
	enforcing map[*inventory.Namespace][]graph.Cut
}

type change struct {
	finding.Cut
	kind changeKind
}

func newChanges() *changes {
	return &changes{numbers: map[finding.Cut]graph.Cut{}, bindings: map[*rbac.Binding][]graph.Cut{}, enforcing: map[*inventory.Namespace][]graph.Cut{}}
}

func (c *changes) of(resource finding.Resource, what string, kind changeKind) graph.Cut {
	cut := finding.Cut{Resource: resource, Change: what}
	number, found := c.numbers[cut]
	if !found {
		number = c.add(cut, kind)
		c.numbers[cut] = number
	}
	return number
}

func (c *changes) add(cut finding.Cut, kind changeKind) graph.Cut {
	c.all = append(c.all, change{cut, kind})
	return graph.Cut(len(c.all) - 1)
}

// ofBinding gives the change that takes a binding's role from a subject, if there is a sensible one.
func (c *changes) ofBinding(binding *rbac.Binding, subject rbac.Subject) []graph.Cut {
	switch {
	case binding == nil:
		return nil
	case !binding.Default:
		return c.ofSubjects(binding, "delete it")
	case subject.Name == "" || subject.IsKubernetes() || subject.IsEveryone() || subject.Namespace == "kube-system":
		return nil // The API server would restore it.
	}
	return c.ofSubjects(binding, "remove the subjects that were added to it")
}

func (c *changes) ofSubjects(binding *rbac.Binding, what string) []graph.Cut {
	if c.bindings[binding] == nil {
		c.bindings[binding] = []graph.Cut{c.add(finding.Cut{Resource: binding.AsBinding(), Change: what}, bindingChange)}
	}
	return c.bindings[binding]
}

// ofEnforcing offers Pod Security only where it would refuse none of the namespace's workloads.
func (c *changes) ofEnforcing(namespace *inventory.Namespace) []graph.Cut {
	cuts, found := c.enforcing[namespace]
	if found {
		return cuts
	}
	refusesOne := slices.ContainsFunc(namespace.Workloads, func(w *inventory.Workload) bool {
		return slices.ContainsFunc(w.Pods, func(p *inventory.Pod) bool { return !p.MeetsBaseline })
	})
	if !refusesOne && namespace.Name != "kube-system" {
		cuts = []graph.Cut{c.of(namespace.Resource(), "enforce the Pod Security level baseline", namespaceChange)}
	}
	c.enforcing[namespace] = cuts
	return cuts
}

// Cut is a change, and the number of paths that are gone without it.
type Cut struct {
	finding.Cut
	Paths int `json:"paths"`

	kind changeKind
	// leavesNothing is set on one route's cut where its start then reaches no lesser goal either.
	leavesNothing bool
}

// cut searches again without each change in turn. It gives each route the best change that removes
// it, and returns all that remove any, best first.
func (m *Map) cut(routes []*route) []Cut {
	byEnd := make(map[routeEnd]*route, len(routes))
	for _, r := range routes {
		byEnd[routeEnd{r.vertex, r.goal}] = r
	}
	var cuts []Cut
	for number, change := range m.changes {
		removed, goalsLost := m.without(graph.Cut(number), byEnd)
		if len(removed) == 0 {
			continue
		}
		cut := Cut{Cut: change.Cut, Paths: len(removed), kind: change.kind}
		cuts = append(cuts, cut)
		for _, r := range removed {
			// Closing the way in always leaves nothing, but it ends the service too.
			cut.leavesNothing = goalsLost[r.vertex] == m.goalsReached(r.vertex) && cut.kind != entryChange
			if r.cut == nil || compareCuts(cut, *r.cut) < 0 {
				r.cut = new(cut)
			}
		}
	}
	slices.SortFunc(cuts, compareCuts)
	return cuts
}

// without gives the routes that are gone without a change, and how many goals each vertex loses.
func (m *Map) without(cut graph.Cut, routes map[routeEnd]*route) (removed []*route, goalsLost map[graph.Vertex]int) {
	goalsLost = map[graph.Vertex]int{}
	for goal, tree := range m.trees {
		for _, lost := range tree.Without(cut) {
			goalsLost[lost]++
			if r := routes[routeEnd{lost, goal}]; r != nil {
				removed = append(removed, r)
			}
		}
	}
	return removed, goalsLost
}

func (m *Map) goalsReached(from graph.Vertex) int {
	return len(slices.DeleteFunc(goals(), func(goal finding.Goal) bool { return !m.reaches(from, goal) }))
}

func compareCuts(a, b Cut) int {
	if a.leavesNothing != b.leavesNothing {
		if a.leavesNothing {
			return -1
		}
		return 1
	}
	return cmp.Or(b.Paths-a.Paths, cmp.Compare(a.kind, b.kind), compareResources(a.Resource, b.Resource), cmp.Compare(a.Change, b.Change))
}

func compareResources(a, b finding.Resource) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.APIVersion, b.APIVersion))
}
