package scanner

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func (s *scan) result() *finding.Result {
	s.noteUnrendered()
	set, proof, counts := s.plan.set, s.proof(), s.countPolicies()
	r := &finding.Result{
		Cluster: s.cluster.Name, ClusterUID: s.cluster.UID, Objects: s.countObjects(), StartedAt: s.world.Now.UTC(),
		Audit: s.audit(), Namespaces: s.options.Namespaces, Skipped: s.snap.Skipped,
		Policies: counts.policies, PoliciesUnread: set.Unread, IgnoredExceptions: set.Ignored,
		Warnings: append([]string{}, slices.Concat(set.Warnings, s.snap.Warnings, s.plan.warnings, s.plan.clusterWarnings(), counts.warnings())...),
		Findings: s.findings, Proof: proof.of, Uncleared: proof.uncleared, Predecessors: proof.predecessors, Attribute: s.attribute,
	}
	s.addIntake(r, counts)
	r.Excluded = slices.AppendSeq([]string{}, maps.Keys(counts.excluded))
	slices.Sort(r.Excluded)
	for _, g := range s.groups {
		if g.exceptionGap != nil {
			counts.addGap(*g.exceptionGap)
		}
	}
	r.Exceptions, r.UnreadExceptions = s.exceptionUses()
	s.noteNames(r)
	for _, subject := range slices.Sorted(maps.Keys(counts.gaps)) {
		r.Gaps = append(r.Gaps, finding.Gap{Subject: subject, Reason: counts.gaps[subject]})
	}
	coverage.Conclude(r)
	return r
}

func (s *scan) audit() finding.Audit {
	audit := s.plan.set.Sources
	audit.Namespaces = s.options.Namespaces
	audit.Skipped = s.options.SkipPolicies
	return audit
}

// exceptionUses counts what each exception matches. One that a gap kept from being matched counts
// as unread, so that its findings keep it.
func (s *scan) exceptionUses() ([]finding.ExceptionUse, finding.UnreadExceptions) {
	set := s.plan.set
	matched, outgrown, undecided := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, g := range s.groups {
		if s.snap.Repeats[g.object] {
			continue
		}
		for _, match := range g.matches {
			matched[match.name]++
			if match.outgrown {
				outgrown[match.name]++
			}
		}
		for _, name := range g.undecided {
			undecided[name] = true
		}
	}
	uses := append([]finding.ExceptionUse{}, set.Listed...)
	for _, exception := range s.plan.exceptions {
		uses = append(uses, exception.Describe())
	}
	uses = slices.DeleteFunc(uses, func(use finding.ExceptionUse) bool { return undecided[use.Name] })
	for i := range uses {
		uses[i].Matched = matched[uses[i].Name]
		uses[i].Outgrown = outgrown[uses[i].Name]
	}
	slices.SortStableFunc(uses, func(a, b finding.ExceptionUse) int { return cmp.Compare(a.Name, b.Name) })
	unread := set.UnreadExceptions
	unread.Names = slices.Sorted(maps.Keys(undecided))
	return uses, unread
}

// noteNames lists the namespaces and teams that the scan came across, with or without findings.
func (s *scan) noteNames(r *finding.Result) {
	seenNamespaces, seenTeams, leftOut := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, g := range s.groups {
		seenNamespaces[g.key.namespace] = true
		seenTeams[s.labelledTeam(g)] = true
	}
	for _, table := range s.owners.tables[schema.GroupKind{Kind: "Namespace"}] {
		for _, namespace := range table.Objects {
			seenNamespaces[namespace.Name] = true
			seenTeams[s.teamLabel(namespace)] = true
			if len(r.Namespaces) > 0 && !slices.Contains(r.Namespaces, namespace.Name) {
				leftOut[s.teamLabel(namespace)] = true
			}
		}
	}
	r.SeenNamespaces = slices.Sorted(maps.Keys(seenNamespaces))
	r.SeenTeams = slices.Sorted(maps.Keys(seenTeams))
	r.TeamsLeftOut = slices.Sorted(maps.Keys(leftOut))
}

// countObjects counts each object once, in however many versions it was read.
func (s *scan) countObjects() int {
	byVersion := map[schema.GroupVersionResource]int{}
	everywhere := map[schema.GroupVersionResource]int{}
	for need, table := range s.snap.Tables {
		switch {
		case table.Err != nil || need.Summarizer != nil:
		case need.MetadataOnly && !slices.Contains(s.plan.needs, need): // Those are only owners.
		case need.Namespace == "":
			everywhere[need.GroupVersionResource] = len(table.Objects)
		default:
			byVersion[need.GroupVersionResource] += len(table.Objects)
		}
	}
	maps.Copy(byVersion, everywhere)
	byResource, total := map[schema.GroupResource]int{}, 0
	for resource, count := range byVersion {
		if counted := byResource[resource.GroupResource()]; count > counted {
			byResource[resource.GroupResource()] = count
			total += count - counted
		}
	}
	return total - len(s.snap.Repeats)
}
