package scanner

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func (s *scan) result() *finding.Result {
	set := s.plan.set
	r := &finding.Result{
		Cluster: s.cluster.Name, ClusterUID: s.cluster.UID, Status: finding.Complete, Objects: s.countObjects(),
		StartedAt: s.world.Now.UTC(), Namespaces: s.options.Namespaces, Skipped: s.snap.Skipped,
		Warnings: append(append([]string{}, set.Warnings...), s.snap.Warnings...), Findings: []*finding.Finding{},
		ExceptionsUnread: set.ExceptionsUnread, IgnoredExceptions: set.Ignored,
		Proof: (&proof{options: s.options, plan: s.plan, unread: len(s.snap.Gaps) > 0, owners: s.owners, groups: s.groups, idle: s.idle}).absent,
	}
	r.Warnings = append(r.Warnings, s.plan.warnings()...)
	c := s.coverage()
	r.Warnings = append(r.Warnings, c.warnings()...)
	matched := map[string]int{}
	var undecided []string
	for _, g := range s.groups {
		r.Findings = append(r.Findings, g.findings...)
		for _, name := range g.excepting {
			matched[name]++
		}
		if g.exceptionGap != nil {
			c.gap(*g.exceptionGap)
			r.ExceptionsUnread, undecided = true, append(undecided, g.undecided...)
		}
	}
	slices.SortFunc(r.Findings, finding.Compare)
	// An exception that could not be matched counts as unread, so that its findings keep it.
	r.Exceptions = slices.DeleteFunc(exceptionUses(set, matched), func(use finding.ExceptionUse) bool { return slices.Contains(undecided, use.Name) })
	r.Policies, r.Excluded = c.policies, slices.AppendSeq([]string{}, maps.Keys(c.excluded))
	slices.Sort(r.Excluded)
	r.Gaps = []finding.Gap{}
	for _, subject := range slices.Sorted(maps.Keys(c.gaps)) {
		r.Gaps, r.Status = append(r.Gaps, finding.Gap{Subject: subject, Reason: c.gaps[subject]}), finding.Partial
	}
	return r
}

func exceptionUses(set *policy.Set, matched map[string]int) []finding.ExceptionUse {
	uses := append([]finding.ExceptionUse{}, set.Listed...)
	for _, exception := range set.Exceptions {
		uses = append(uses, exception.Describe())
	}
	for i := range uses {
		uses[i].Matched = matched[uses[i].Name]
	}
	slices.SortStableFunc(uses, func(a, b finding.ExceptionUse) int { return cmp.Compare(a.Name, b.Name) })
	return uses
}

// countObjects counts each object once, in however many versions it was read.
func (s *scan) countObjects() int {
	byVersion := map[schema.GroupVersionResource]int{}
	for need, table := range s.snap.Tables {
		if table.Err == nil && (need.Namespace == "" || s.snap.Tables[snapshot.Need{GroupVersionResource: need.GroupVersionResource}] == nil) {
			byVersion[need.GroupVersionResource] += len(table.Objects)
		}
	}
	byResource, total := map[schema.GroupResource]int{}, 0
	for resource, count := range byVersion {
		if counted := byResource[resource.GroupResource()]; count > counted {
			byResource[resource.GroupResource()], total = count, total+count-counted
		}
	}
	return total
}
