package scanner

import (
	"cmp"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// group is a top owner, the rows that roll up into it, and the findings that they give.
type group struct {
	owner
	namespace *snapshot.Object
	members   []*row
	// heads has the head of each member's references, where the owner is a series. One that was not read is nil.
	heads []*snapshot.Object
	// relayed has other scanners' findings on it.
	relayed []relayed
	outcome
}

// outcome is a group's findings, and what they rest on.
type outcome struct {
	findings []*finding.Finding
	matches  []exceptionMatch
	// answers are the lookups that the findings depend on, besides the members.
	answers []*policy.Answer
	// exceptionGap is what kept the undecided exceptions from being matched.
	exceptionGap *finding.Gap
	undecided    []string
}

// rollUp groups the rows by their top owners, and gives each group its findings.
func (s *scan) rollUp(earlier *reuse) {
	s.groups = make(map[objectKey]*group, len(earlier.groups))
	s.tops = make(map[controllerID]owner, len(s.owners.earlier))
	var groups []*group
	for _, b := range s.plan.batches {
		topOf := s.owners.walk()
		var g *group
		var before *snapshot.Object
		for _, r := range s.rows[b.resource] {
			top := topOf(r.object)
			if g == nil || g.key != top.key {
				g = s.groups[top.key]
			}
			if g == nil {
				g = &group{owner: top, namespace: s.owners.find(namespaceKey(top.key.namespace))}
				s.groups[top.key] = g
				groups = append(groups, g)
			}
			if top.head != r.object && !siblings(before, r.object) {
				s.tops[controllerOf(r.object)] = top
			}
			g.add(r, top)
			before = r.object
		}
	}
	groups = append(groups, s.joinRelayed()...)
	parallel.For(len(groups), func(i int) {
		if !earlier.takeFindings(s, groups[i]) && s.world.Context.Err() == nil {
			s.report(groups[i])
		}
	})
	s.findings = earlier.sortedFindings(s.groups)
}

func (g *group) add(r *row, top owner) {
	if g.head == nil && top.head != nil { // An owner that was read says more than a claim to the same name.
		g.owner = top
	}
	if top.series || g.heads != nil {
		// An object can have the very name of a series, so a group may gain its heads late.
		for len(g.heads) < len(g.members) {
			g.heads = append(g.heads, g.head)
		}
		head := top.head
		if !top.series {
			head = cmp.Or(head, r.object)
		}
		g.heads = append(g.heads, head)
	}
	g.members = append(g.members, r)
}

// subjectOf is the object that an exception must cover for a member's violations to be excepted.
func (g *group) subjectOf(member int) *snapshot.Object {
	switch object := g.members[member].object; {
	case keyOf(object) == g.key:
		return object
	case g.heads != nil:
		return g.heads[member]
	}
	return g.head
}
