package scanner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// inParts scans each part of a divided source by itself, and joins the results. Verdicts carry over
// from one part to the next as they do from one scan to the next.
func (s *Scanner) inParts(scan func() (*finding.Result, error)) (*finding.Result, error) {
	divided, isDivided := s.source.(snapshot.Divided)
	if !isDivided || len(divided.Parts()) == 0 {
		return scan()
	}
	whole := s.source
	defer func() { s.source = whole }()
	var results []*finding.Result
	for _, part := range divided.Parts() {
		s.source = part
		result, err := scan()
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return join(results), nil
}

func join(results []*finding.Result) *finding.Result {
	joined := *results[0]
	joined.Findings = slices.Clone(joined.Findings)
	for _, r := range results[1:] {
		joined.Objects += r.Objects
		joined.FinishedAt = r.FinishedAt
		joined.Findings = append(joined.Findings, r.Findings...)
		joined.Gaps = slices.Concat(joined.Gaps, r.Gaps)
		joined.Warnings = append(joined.Warnings, r.Warnings...)
		joined.SeenNamespaces = finding.Union(joined.SeenNamespaces, r.SeenNamespaces)
		joined.SeenTeams = finding.Union(joined.SeenTeams, r.SeenTeams)
		joined.TeamsLeftOut = finding.Union(joined.TeamsLeftOut, r.TeamsLeftOut)
		joined.Intake = joinIntakes(joined.Intake, r.Intake)
		for _, part := range r.Policies {
			i, found := slices.BinarySearchFunc(joined.Policies, part, comparePolicies)
			if found {
				addCounts(&joined.Policies[i], part)
			} else {
				joined.Policies = slices.Insert(joined.Policies, i, part)
			}
		}
		for i := range joined.Exceptions {
			addUses(&joined.Exceptions[i], r.Exceptions)
		}
	}
	slices.Sort(joined.Warnings)
	joined.Warnings = slices.Compact(joined.Warnings)
	joined.Findings = worstOfEach(joined.Findings)
	joined.Gaps = joinGaps(joined.Gaps, joined.SeenNamespaces)
	joined.Proof = func(open finding.Open) finding.CloseReason { return provedByAll(results, open) }
	joined.Unjudged = func(policy finding.Policy, resource finding.Resource) bool {
		return slices.ContainsFunc(results, func(r *finding.Result) bool { return r.Unjudged(policy, resource) })
	}
	coverage.Conclude(&joined)
	return &joined
}

// worstOfEach keeps one finding where several parts hold the same object.
func worstOfEach(findings []*finding.Finding) []*finding.Finding {
	slices.SortStableFunc(findings, finding.Compare)
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f *finding.Finding) bool {
		isRepeat := seen[f.Fingerprint]
		seen[f.Fingerprint] = true
		return isRepeat
	})
}

// joinGaps drops the gap of a part that lacks a namespace which another part has.
func joinGaps(gaps []finding.Gap, namespaces []string) []finding.Gap {
	gaps = slices.DeleteFunc(gaps, func(gap finding.Gap) bool {
		return gap.Reason == noSuchNamespace && slices.Contains(namespaces, strings.TrimPrefix(gap.Subject, "namespace "))
	})
	slices.SortStableFunc(gaps, func(a, b finding.Gap) int { return cmp.Compare(a.Subject, b.Subject) })
	return slices.CompactFunc(gaps, func(a, b finding.Gap) bool { return a.Subject == b.Subject })
}

func joinIntakes(sum, part finding.Intake) finding.Intake {
	sum.Malformed = finding.Union(sum.Malformed, part.Malformed)
	if sum.Sources == nil {
		sum.Sources = part.Sources
	}
	if sum.Vulnerabilities != nil && part.Vulnerabilities != nil {
		covered, more := sum.Vulnerabilities, part.Vulnerabilities
		covered.Workloads += more.Workloads
		covered.Current += more.Current
		covered.Images = append(covered.Images, more.Images...)
		covered.Lacking = append(covered.Lacking, more.Lacking...)
	}
	return sum
}

func addCounts(sum *finding.Policy, part finding.Policy) {
	sum.Matched += part.Matched
	sum.Failed += part.Failed
	sum.Partial = sum.Partial || part.Partial
	sum.PassedOver = finding.Union(sum.PassedOver, part.PassedOver)
	if part.State == finding.Evaluated {
		sum.State = part.State
		sum.Reason = part.Reason
	}
	for _, rule := range part.Rules {
		i := slices.IndexFunc(sum.Rules, func(known finding.Rule) bool { return known.Name == rule.Name })
		if i < 0 { // Other scanners' rules are known only from the reports in a part.
			sum.Rules = append(sum.Rules, rule)
			continue
		}
		sum.Rules[i].Judged += rule.Judged
		if rule.State == finding.Evaluated {
			sum.Rules[i].State = rule.State
		}
	}
}

func addUses(sum *finding.ExceptionUse, part []finding.ExceptionUse) {
	if i := slices.IndexFunc(part, func(use finding.ExceptionUse) bool { return use.Name == sum.Name }); i >= 0 {
		sum.Matched += part[i].Matched
		sum.Outgrown += part[i].Outgrown
	}
}

// provedByAll keeps a finding open if any part would, and else takes the word of the part that knows most of it.
func provedByAll(results []*finding.Result, open finding.Open) finding.CloseReason {
	order := []finding.CloseReason{finding.Unproved, finding.AwaitingPod, finding.AwaitingReport, finding.Fixed, finding.OutOfScope, finding.Deleted, finding.PolicyRemoved}
	first := len(order) - 1
	for _, r := range results {
		first = min(first, slices.Index(order, r.Proof(open)))
	}
	return order[first]
}

// variant is the build that made the group's object, where others make one of the same name.
func (g *group) variant() string {
	if g.object == nil || g.object.Origin == nil {
		return ""
	}
	return g.object.Origin.Variant
}

// noteUnrendered makes gaps of what could not be rendered. A release from elsewhere is one only
// where the scan looks at workloads, or answers a question about all objects.
func (s *scan) noteUnrendered() {
	matters := len(s.plan.batches) == 0 || slices.ContainsFunc(s.plan.batches, func(b *batch) bool { return b.typ.IsWorkload() })
	s.snap.Unrendered = slices.DeleteFunc(slices.Clone(s.snap.Unrendered), func(u snapshot.Unrendered) bool {
		elsewhere := u.Namespace != "" && len(s.options.Namespaces) > 0 && !slices.Contains(s.options.Namespaces, u.Namespace)
		return !u.Resource.Empty() && (!matters || elsewhere)
	})
	s.snap.Gaps = slices.Clip(s.snap.Gaps)
	for _, u := range s.snap.Unrendered {
		if !u.Excluded {
			s.snap.Gaps = append(s.snap.Gaps, u.Gap)
		}
	}
}
