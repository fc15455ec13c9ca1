package scanner

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// coverage gathers what a scan did and did not check.
type coverage struct {
	policies []finding.Policy // by planned.index
	gaps     map[string]string
	excluded map[string]bool
}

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

func (s *scan) coverage() *coverage {
	c := &coverage{policies: make([]finding.Policy, len(s.plan.policies)), gaps: map[string]string{}, excluded: map[string]bool{}}
	for _, gap := range slices.Concat(s.snap.Gaps, s.plan.gaps()) {
		c.gap(gap)
	}
	for _, name := range s.options.Namespaces {
		if s.lacksNamespace(name) {
			c.gap(finding.Gap{Subject: "namespace " + name, Reason: "there is no such namespace; check -n"})
		}
	}
	for i, entry := range s.plan.policies {
		described := &c.policies[i]
		*described = entry.Policy
		described.Rules, described.Partial = slices.Clone(entry.Rules), len(s.snap.Gaps) > 0
		for group, reason := range s.snap.Catalog.FailedGroups {
			if entry.Concerns != nil && entry.Concerns(group) {
				if described.Partial = true; !entry.member.Tenant {
					c.gap(finding.Gap{Subject: "API group " + group, Reason: reason})
				}
			}
		}
	}
	for _, b := range s.plan.batches {
		c.noteUnread(b, s.snap)
		c.count(b, s.rows[b.resource])
	}
	for i := range c.policies {
		for j := range c.policies[i].Rules {
			if rule := &c.policies[i].Rules[j]; rule.State == finding.Evaluated {
				rule.Judged += c.policies[i].Matched
			} else {
				rule.Judged = 0
			}
		}
	}
	return c
}

func (s *scan) lacksNamespace(name string) bool {
	key := objectKey{kind: "Namespace", name: name}
	if table := s.owners.table(key); table == nil || table.Err != nil || s.owners.find(key) != nil {
		return false
	}
	for _, table := range s.snap.Tables { // Files need not hold the Namespace itself.
		if len(table.In(name)) > 0 {
			return false
		}
	}
	return true
}

// gap keeps one reason a subject: the first in the alphabet, so that the choice is stable.
func (c *coverage) gap(gap finding.Gap) {
	if reason, found := c.gaps[gap.Subject]; !found || gap.Reason < reason {
		c.gaps[gap.Subject] = gap.Reason
	}
}

func (c *coverage) noteUnread(b *batch, snap *snapshot.Snapshot) {
	for _, need := range b.needs {
		err := snap.Table(need).Err
		if err == nil {
			continue
		}
		for _, slot := range b.slots {
			c.policies[slot.index].Partial = true
		}
		if errors.Is(err, snapshot.ErrExcluded) {
			c.excluded[need.GroupResource().String()] = true
		} else if slices.ContainsFunc(b.slots, func(s slot) bool { return !s.member.Tenant }) {
			c.gap(finding.Gap{Subject: need.String(), Reason: err.Error()})
		}
	}
}

// count adds up a batch's verdicts. Rule.Judged counts down here, for each match that it missed.
func (c *coverage) count(b *batch, rows []*row) {
	for _, r := range rows {
		for i, j := range r.judgements {
			entry := b.slots[i].planned
			described := &c.policies[entry.index]
			if j.Gap != nil {
				described.Partial = true
				c.gap(*j.Gap)
			}
			if j.Miss != "" {
				continue
			}
			described.Matched++
			if len(j.Violations) > 0 {
				described.Failed++
			}
			if len(j.Skipped) > 0 || len(j.Violations) > 0 && j.Breaks(policy.WholePolicy) {
				for k := range described.Rules {
					if !j.Judged(described.Rules[k].Name) {
						described.Rules[k].Judged--
					}
				}
			}
		}
	}
}
