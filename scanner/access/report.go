package access

import (
	"cmp"
	"slices"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// Report is what is exposed, the paths, and the changes that remove the most of them. Its lists are never nil.
type Report struct {
	Exposed []ExposedWorkload `json:"exposed"`
	Paths   []Path            `json:"paths"`
	Cuts    []Cut             `json:"cuts"`
}

// ExposedWorkload is a top owner that can be reached from outside.
type ExposedWorkload struct {
	Resource finding.Resource `json:"resource"`
	Exposure finding.Exposure `json:"exposure"`
	// Through lists the objects that open it.
	Through []finding.Resource `json:"through"`
}

// Path is the shortest from one start to one goal.
type Path struct {
	finding.Path
	Start Start `json:"start"`
}

// mostCuts is how many changes a report names.
const mostCuts = 20

// Report covers the starts that from accepts, and one goal or, where to is empty, all.
func (m *Map) Report(from func(finding.Resource) bool, to finding.Goal) *Report {
	routes := m.routes(from, to)
	cuts := m.cut(routes)
	report := &Report{Exposed: []ExposedWorkload{}, Paths: []Path{}, Cuts: append([]Cut{}, cuts[:min(len(cuts), mostCuts)]...)}
	for _, s := range m.starts {
		if s.exposure != "" && from(s.resource) {
			report.Exposed = append(report.Exposed, ExposedWorkload{s.resource, s.exposure, s.openedBy()})
		}
	}
	slices.SortFunc(report.Exposed, func(a, b ExposedWorkload) int {
		return cmp.Or(b.Exposure.Rank()-a.Exposure.Rank(), compareResources(a.Resource, b.Resource))
	})
	for _, r := range routes {
		report.Paths = append(report.Paths, Path{m.path(r), r.kind})
	}
	slices.SortFunc(report.Paths, func(a, b Path) int {
		return cmp.Or(a.Start.rank()-b.Start.rank(), b.To.Rank()-a.To.Rank(), len(a.Steps)-len(b.Steps), compareResources(a.From, b.From))
	})
	return report
}

// Knows reports whether from accepts any workload or identity at all, with paths or without.
func (m *Map) Knows(from func(finding.Resource) bool) bool {
	return slices.ContainsFunc(m.starts, func(s *start) bool { return from(s.resource) }) ||
		slices.ContainsFunc(slices.Concat(m.identities...), func(s rbac.Subject) bool { return from(s.Resource()) })
}

func (s *start) openedBy() []finding.Resource {
	var objects []finding.Resource
	for _, entry := range s.entries {
		objects = append(objects, entry.Cut.Resource)
	}
	slices.SortFunc(objects, compareResources)
	return slices.Compact(objects)
}
