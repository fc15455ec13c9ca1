package store

import (
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
)

// withUncleared adds what another scanner saw of a finding before, and no report has cleared since.
// One container's report may expire while another's still shows the finding.
func (a *advancement) withUncleared(f *finding.Finding, before span) *finding.Finding {
	isReported := func(s finding.Sighting) bool { return slices.ContainsFunc(f.Sightings, s.SamePlace) }
	open := before.open()
	open.Sightings = slices.DeleteFunc(slices.Clone(open.Sightings), isReported)
	if len(open.Sightings) == 0 || a.result.Uncleared == nil {
		return f
	}
	uncleared := a.result.Uncleared(open)
	if len(uncleared) == 0 {
		return f
	}
	const most = 200 // A container whose new images never get a report would add one at every rollout.
	f = new(*f)
	f.Sightings = slices.Concat(f.Sightings, uncleared[:min(len(uncleared), most)])
	if !f.Severity.AtLeast(before.Severity) {
		f.Severity = before.Severity
	}
	kept := slices.DeleteFunc(slices.Clone(before.Items), func(item string) bool {
		return !slices.ContainsFunc(uncleared, func(s finding.Sighting) bool { return s.Covers(item) })
	})
	f.Items = finding.Union(f.Items, kept)
	if f.Exception != nil { // It was matched against fewer items than the finding has.
		_, f.Exception = a.result.Attribute(f)
	}
	return f
}

// unprovedCriticals lists, by object, the fixable critical vulnerabilities that stay open whether or
// not the result has them.
func (a *advancement) unprovedCriticals(earlier map[string]span) map[finding.Key][]string {
	byObject := map[finding.Key][]string{}
	for _, s := range earlier {
		if s.IsFixableCritical() && s.Exposure != "" && s.Exception == nil && a.result.Proof != nil && !a.result.Proof(s.open()).Closes() {
			object := finding.Key{}.On(s.Resource)
			byObject[object] = finding.Union(byObject[object], []string{s.Rule})
		}
	}
	return byObject
}

// withCriticals keeps vulnerabilities on a path while their report is being renewed.
func (a *advancement) withCriticals(f *finding.Finding) *finding.Finding {
	if f.Path == nil || f.Exposure == "" {
		return f
	}
	missing := finding.Without(a.criticals[finding.Key{}.On(f.Resource)], f.Path.Vulnerabilities)
	if len(missing) == 0 {
		return f
	}
	f = new(*f)
	f.Path = f.Path.WithVulnerabilities(missing)
	return f
}
