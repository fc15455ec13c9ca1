package scanner

import (
	"errors"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const noSuchNamespace = "there is no such namespace; check -n"

// policyCounts gathers what each policy judged, and what it could not.
type policyCounts struct {
	policies []finding.Policy // by planned.index
	gaps     map[string]string
	excluded map[string]bool
}

func (s *scan) countPolicies() *policyCounts {
	c := &policyCounts{policies: make([]finding.Policy, len(s.plan.policies)), gaps: map[string]string{}, excluded: map[string]bool{}}
	for _, gap := range slices.Concat(s.snap.Gaps, s.plan.gaps()) {
		c.addGap(gap)
	}
	for _, name := range s.options.Namespaces {
		if s.lacksNamespace(name) {
			c.addGap(finding.Gap{Subject: "namespace " + name, Reason: noSuchNamespace})
		}
	}
	for _, u := range s.snap.Unrendered {
		if u.Excluded {
			c.excluded[u.Resource.String()] = true
		}
	}
	for i, entry := range s.plan.policies {
		described := &c.policies[i]
		*described = entry.Policy
		described.Rules = slices.Clone(entry.Rules)
		described.Partial = len(s.snap.Gaps) > 0
		for group, reason := range s.snap.Catalog.FailedGroups {
			if entry.Concerns == nil || !entry.Concerns(group) {
				continue
			}
			described.Partial = true
			if !entry.member.Tenant {
				c.addGap(finding.Gap{Subject: "API group " + group, Reason: reason})
			}
		}
	}
	for _, b := range s.plan.batches {
		c.noteUnread(b, s.snap)
		c.count(b, s.rows[b.resource], s.snap)
	}
	for i := range c.policies {
		conclude(&c.policies[i])
	}
	return c
}

// conclude finishes the counts. A rule that needs an admission request is not auditable if the scan had none.
func conclude(p *finding.Policy) {
	p.PassedOver = slices.Clone(slices.Compact(slices.Sorted(slices.Values(p.PassedOver))))
	for i := range p.Rules {
		rule := &p.Rules[i]
		rule.Judged += p.Matched
		if rule.Reason != "" && rule.Judged == 0 && rule.State == finding.Evaluated {
			rule.State = finding.NotAuditable
		}
		if rule.State != finding.Evaluated {
			rule.Judged = 0
		}
	}
	unjudged := !slices.ContainsFunc(p.Rules, func(rule finding.Rule) bool { return rule.State == finding.Evaluated })
	if p.State == finding.Evaluated && len(p.Rules) > 0 && unjudged && p.Failed == 0 {
		p.State = finding.NotAuditable
		p.Reason = p.Rules[0].Reason
	}
}

func (s *scan) lacksNamespace(name string) bool {
	key := namespaceKey(name)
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

// addGap keeps one reason for each subject: the first in the alphabet, so that the choice is stable.
func (c *policyCounts) addGap(gap finding.Gap) {
	if reason, found := c.gaps[gap.Subject]; !found || gap.Reason < reason {
		c.gaps[gap.Subject] = gap.Reason
	}
}

// warnings point out where a scan has no gap, and yet checked less than a person might think.
func (c *policyCounts) warnings() []string {
	var warnings []string
	for _, p := range c.policies {
		if len(p.PassedOver) > 0 {
			warnings = append(warnings, "none of the rules of "+p.Name+" applies to objects in: "+strings.Join(p.PassedOver, ", "))
		}
	}
	return warnings
}

func (c *policyCounts) noteUnread(b *batch, snap *snapshot.Snapshot) {
	for _, need := range b.needs {
		err := snap.Table(need).Err
		if err == nil {
			continue
		}
		for _, slot := range b.slots {
			c.policies[slot.index].Partial = true
		}
		if errors.Is(err, snapshot.ErrExcluded) && !errors.Is(err, snapshot.ErrNotStored) {
			c.excluded[need.GroupResource().String()] = true
		} else if slices.ContainsFunc(b.slots, func(s slot) bool { return !s.member.Tenant }) {
			c.addGap(finding.Gap{Subject: need.String(), Reason: err.Error()})
		}
	}
}

func appliedNoRule(j *judgement, rules []finding.Rule) bool {
	return len(j.Skipped) >= len(rules) && len(j.Violations) == 0 &&
		!slices.ContainsFunc(rules, func(rule finding.Rule) bool { return j.Judged(rule.Name) })
}

// count adds up a batch's verdicts. It lowers Rule.Judged for each matched object that the rule did not judge.
func (c *policyCounts) count(b *batch, rows []*row, snap *snapshot.Snapshot) {
	for _, r := range rows {
		// Rules that need a request are in force, and this object has none.
		storedAmongRequests := snap.Catalog.HasRequests && r.object.Request() == nil
		for i, j := range r.judgements {
			entry := b.slots[i].planned
			described := &c.policies[entry.index]
			if j.Gap != nil {
				described.Partial = true
				c.addGap(*j.Gap)
			}
			if j.Miss != "" || snap.Repeats[r.object] {
				continue
			}
			described.Matched++
			if len(j.Violations) > 0 {
				described.Failed++
			}
			if r.object.Namespace != "" && appliedNoRule(j, described.Rules) {
				described.PassedOver = append(described.PassedOver, r.object.Namespace)
			}
			if storedAmongRequests || len(j.Skipped) > 0 || len(j.Violations) > 0 && j.Breaks(policy.WholePolicy) {
				for k, rule := range described.Rules {
					if !j.Judged(rule.Name) || storedAmongRequests && rule.Reason != "" {
						described.Rules[k].Judged--
					}
				}
			}
		}
	}
}
