package scanner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// inScope gives the needs that cover a type within the scanned namespaces. A scan of some
// namespaces covers those Namespaces themselves, and no other cluster-scoped object.
func inScope(t *snapshot.Type, version string, namespaces []string) []snapshot.Need {
	if len(namespaces) == 0 {
		return []snapshot.Need{t.Need(version, "")}
	}
	var needs []snapshot.Need
	for _, namespace := range namespaces {
		if t.Namespaced || t.IsNamespace() {
			needs = append(needs, t.Need(version, namespace))
		}
	}
	return needs
}

// inScope gives the needs that cover a type for one policy.
func (p *planned) inScope(t *snapshot.Type, version string, options *Options) []snapshot.Need {
	switch {
	case p.Namespace == "":
		return inScope(t, version, options.Namespaces)
	case len(options.Namespaces) > 0 && !slices.Contains(options.Namespaces, p.Namespace):
		return nil
	}
	return inScope(t, version, []string{p.Namespace})
}

// addNeeds keeps the needs sorted by namespace, and without overlap.
func (b *batch) addNeeds(needs []snapshot.Need) {
	all := slices.Concat(b.needs, needs)
	slices.SortFunc(all, func(a, b snapshot.Need) int { return cmp.Compare(a.Namespace, b.Namespace) })
	b.needs = slices.Compact(all)
	if len(b.needs) > 0 && b.needs[0].Namespace == "" {
		b.needs = b.needs[:1]
	}
}

// ownerScope is where owners have to be read: everywhere in the scan, unless only policies of single
// namespaces judge what is usually owned.
func (p *plan) ownerScope(options *Options) (namespaces []string, needed bool) {
	for _, b := range p.batches {
		for _, need := range b.needs {
			if b.typ.IsUsuallyOwned() && need.Namespace == "" {
				return options.Namespaces, true
			} else if b.typ.IsUsuallyOwned() {
				namespaces = append(namespaces, need.Namespace)
			}
		}
	}
	return namespaces, len(namespaces) > 0
}

// listNeeds lists all that a scan reads before it judges, each need once.
func (p *plan) listNeeds(options *Options) {
	var needs []snapshot.Need
	for _, entry := range p.policies {
		for _, lookup := range entry.Lookups {
			needs = append(needs, p.needsOf(entry, lookup, options)...)
		}
	}
	// Owners and teams are read where they can be, and are no gap where they cannot.
	takesReports := slices.ContainsFunc(p.relays(), func(entry *planned) bool { return !entry.Relay.Idle })
	p.rollsUp = !options.NoRollup && (takesReports || slices.ContainsFunc(p.batches, func(b *batch) bool { return b.typ.IsWorkload() }))
	ownerScope, hasOwned := p.ownerScope(options)
	for _, t := range p.catalog.Types {
		if t.IsNamespace() && (takesReports || len(p.batches) > 0) {
			needs = append(needs, inScope(t, t.Versions[0], options.Namespaces)...)
		}
		if slices.ContainsFunc(options.StoreResources, t.AnswersTo) {
			needs = append(needs, inScope(t, t.Versions[0], options.Namespaces)...)
		}
		if p.rollsUp && hasOwned && t.IsWorkload() && len(snapshot.Dependents(t.GroupKind())) > 0 {
			needs = append(needs, inScope(t, t.Versions[0], ownerScope)...)
		}
	}
	for _, b := range p.batches {
		b.askForLess(needs, options)
		needs = append(needs, b.needs...)
	}
	// Pods go first, as they take longest.
	slices.SortStableFunc(needs, func(a, b snapshot.Need) int { return cmp.Compare(readOrder(a), readOrder(b)) })
	for _, need := range needs {
		// An account for the scanned namespaces may be unable to read the others, so those are read by themselves too.
		everywhere := snapshot.Need{GroupVersionResource: need.GroupVersionResource, Summarizer: need.Summarizer}
		covered := need != everywhere && !slices.Contains(options.Namespaces, need.Namespace) && slices.Contains(needs, everywhere)
		if !covered && !slices.Contains(p.needs, need) {
			p.needs = append(p.needs, need)
		}
	}
}

// needsOf gives the needs that cover one of a policy's lookups.
func (p *plan) needsOf(entry *planned, lookup policy.Lookup, options *Options) []snapshot.Need {
	lookup.Version = p.catalog.VersionToRead(lookup.Type, lookup.Version)
	if !lookup.Local || !lookup.Type.Namespaced && !lookup.Type.IsNamespace() {
		return []snapshot.Need{lookup.Need(lookup.Namespace)}
	}
	needs := entry.inScope(lookup.Type, lookup.Version, options)
	for i := range needs {
		needs[i].Summarizer = lookup.Summarizer
	}
	return needs
}

// askForLess has only metadata read, where that does for the batch's policies and their exceptions,
// and the objects are not needed whole anyway. A tenant's policy gets whole objects in its own namespace.
func (b *batch) askForLess(others []snapshot.Need, options *Options) {
	if b.typ.IsWorkload() || b.typ.IsNamespace() {
		return
	}
	whole := &batch{}
	for _, s := range b.slots {
		if s.needsWhole() {
			whole.addNeeds(s.inScope(b.typ, b.resource.Version, options))
		}
	}
	isWhole := func(need snapshot.Need) bool {
		return slices.Contains(others, need) || slices.Contains(whole.needs, need)
	}
	if isWhole(snapshot.Need{GroupVersionResource: b.resource}) {
		return
	}
	needs := whole.needs
	for _, need := range b.needs {
		need.MetadataOnly = !isWhole(need)
		if !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	slices.SortFunc(needs, func(a, b snapshot.Need) int { return cmp.Compare(a.Namespace, b.Namespace) })
	b.needs = needs
}

func (s slot) needsWhole() bool {
	return !s.target.MetadataOnly || slices.ContainsFunc(s.exceptions, func(exception policy.Exception) bool {
		reads := exception.Reads()
		return reads.ReadsFrom(fields.Place{Except: []string{"apiVersion", "kind", "metadata"}}) ||
			reads.Reaches("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	})
}

func readOrder(need snapshot.Need) int {
	if need.GroupResource().String() == "pods" {
		return 0
	}
	return 1
}
