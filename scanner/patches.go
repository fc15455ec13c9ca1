package scanner

import (
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

// addPatches gives a group's findings their patches, once exceptions have been applied. The evidence
// is in the order of the findings.
func (s *scan) addPatches(g *group, ordered []*evidence) {
	p := &patcher{scan: s, group: g}
	var excepted Problems
	for i, e := range ordered {
		f := g.findings[i]
		proved := p.proved(e)
		if proved == nil {
			continue
		}
		object := e.row.object
		if keyOf(object) != g.key {
			object = g.object
		}
		content := p.contentOf(object)
		if f.Exception == nil && g.object != nil && slices.ContainsFunc(g.findings, isExcepted) {
			if excepted == nil {
				excepted = p.problems(g.object, p.contentOf(g.object), p.hasExcepted)
			}
			_, patched, _ := patch.Fit(content, proved) // It has been applied before.
			if p.undone(excepted, p.problems(object, patched, p.hasExcepted)) != nil {
				continue
			}
		}
		f.Patch = proved
		f.Guards = patch.Guards(content, proved)
	}
}

func isExcepted(f *finding.Finding) bool { return f.Exception != nil }

func (p *patcher) hasExcepted(slot *slot) bool {
	return slices.ContainsFunc(p.group.findings, func(f *finding.Finding) bool {
		return isExcepted(f) && f.PolicyKind == slot.Kind && f.Policy == slot.Name
	})
}

// undone finds an excepted finding that a patch clears, wholly or for one of its items.
func (p *patcher) undone(before, after Problems) *finding.Finding {
	for _, f := range p.group.findings {
		was, existed := before[KeyOf(f)]
		now, remains := after[KeyOf(f)]
		if isExcepted(f) && existed && (!remains || slices.ContainsFunc(was.Items, func(item string) bool { return !slices.Contains(now.Items, item) })) {
			return f
		}
	}
	return nil
}
