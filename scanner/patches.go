package scanner

// addPatches gives each of a group's findings its patch. The evidence has the order of the findings.
func (s *scan) addPatches(g *group, ordered []*evidence) {
	patches := &patcher{scan: s, group: g}
	for i, e := range ordered {
		g.findings[i].Patch = patches.proved(e)
	}
}
