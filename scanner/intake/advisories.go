package intake

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// occurrence is one vulnerability in one container.
type occurrence struct {
	vulnerability
	in *running
}

// findingsOf gives one finding for each advisory that a workload's images have.
func findingsOf(containers []running, shared *wording) []*finding.Finding {
	var all []occurrence
	for i := range containers {
		for _, report := range containers[i].reports {
			for _, v := range report.taken {
				all = append(all, occurrence{v.Value(), &containers[i]})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b occurrence) int { return strings.Compare(a.id, b.id) })
	var findings []*finding.Finding
	var last []finding.Sighting
	for len(all) > 0 {
		count := 1
		for count < len(all) && all[count].id == all[0].id {
			count++
		}
		f := findingOf(all[:count], shared)
		if slices.EqualFunc(f.Sightings, last, func(a, b finding.Sighting) bool {
			return a.SamePlace(b) && slices.Equal(a.Contradicted, b.Contradicted)
		}) {
			f.Sightings = last
		}
		last = f.Sightings
		findings = append(findings, f)
		all = all[count:]
	}
	return findings
}

func findingOf(occurrences []occurrence, shared *wording) *finding.Finding {
	first := occurrences[0]
	f := &finding.Finding{Policy: finding.VulnerabilitiesPolicy, PolicyKind: finding.VulnerabilityKind, Rule: first.id, Result: finding.Fail}
	var advisory finding.Advisory
	var items, packages, upgrades, unfixed []string
	title := ""
	for _, o := range occurrences {
		if o.severity.AtLeast(f.Severity) {
			f.Severity = o.severity
		}
		title = cmp.Or(title, o.title)
		advisory.Link = cmp.Or(advisory.Link, o.Link)
		advisory.FixedVersion = cmp.Or(advisory.FixedVersion, o.FixedVersion)
		items = append(items, o.in.name+": "+o.pkg)
		packages = append(packages, strings.TrimSpace(o.pkg+" "+o.installed))
		if o.FixedVersion == "" {
			unfixed = append(unfixed, o.pkg)
		} else {
			upgrades = append(upgrades, o.pkg+" to "+o.FixedVersion)
		}
		f.Sightings = addSighting(f.Sightings, o)
	}
	f.Items = shared.items(policy.BoundItems(items))
	f.Message = shared.text(strings.TrimSuffix(listed(packages)+": "+title, ": "))
	f.Remediation = shared.text(remedy(upgrades, unfixed))
	f.Advisory = shared.advisory(advisory)
	return f
}

func addSighting(sightings []finding.Sighting, o occurrence) []finding.Sighting {
	place := finding.Sighting{Container: o.in.name, Image: o.in.reference}
	i := slices.IndexFunc(sightings, place.SamePlace)
	if i < 0 {
		i = len(sightings)
		sightings = append(sightings, place)
	}
	const mostContradicted = 20
	for _, report := range o.in.reports {
		if !report.takes(o.id) && len(sightings[i].Contradicted) < mostContradicted {
			sightings[i].Contradicted = finding.Union(sightings[i].Contradicted, []string{report.id})
		}
	}
	return sightings
}

func remedy(upgrades, unfixed []string) string {
	var sentences []string
	if len(upgrades) > 0 {
		sentences = append(sentences, "Upgrade "+listed(upgrades)+", and roll out the new image.")
	}
	if len(unfixed) > 0 {
		sentences = append(sentences, "No version of "+listed(unfixed)+" fixes it yet: use an image without it, or accept it with an exception.")
	}
	return strings.Join(sentences, " ")
}

func listed(parts []string) string {
	slices.Sort(parts)
	return text.Clip(strings.Join(slices.Compact(parts), ", "), longestMessage)
}

// wording lets the findings of many workloads share one copy of the same texts, to save memory during a scan.
type wording struct {
	mutex      sync.Mutex
	texts      map[string]string
	itemLists  map[string][]string
	advisories map[finding.Advisory]*finding.Advisory
}

func wordingOf(world *policy.World) *wording {
	type key struct{}
	return policy.Shared(world, key{}, func() *wording {
		return &wording{texts: map[string]string{}, itemLists: map[string][]string{}, advisories: map[finding.Advisory]*finding.Advisory{}}
	})
}

func (w *wording) text(given string) string { return keep(w, w.texts, given, given) }

func (w *wording) items(given []string) []string {
	return keep(w, w.itemLists, strings.Join(given, "\n"), given)
}

func (w *wording) advisory(given finding.Advisory) *finding.Advisory {
	return keep(w, w.advisories, given, &given)
}

// keep returns the first value that was given for a key.
func keep[Key comparable, Value any](w *wording, kept map[Key]Value, key Key, value Value) Value {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if first, found := kept[key]; found {
		return first
	}
	kept[key] = value
	return value
}
