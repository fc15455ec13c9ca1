package scanner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// evidence is the violations in a group that make up one finding.
type evidence struct {
	// The violation whose message the finding gets.
	row       *row
	slot      int
	judgement *judgement
	violation int

	severity finding.Severity
	controls []string
	items    []string
	// inTemplate is set where something that a person edits breaks the rule, with templateItems.
	inTemplate    bool
	templateItems []string
	pods          int
	lastPod       *row
	newestPod     int64
	// claimants has a few of the offending members, where the owner is only their claim.
	claimants []finding.Resource
	// subjects is the reported object, which files and a series hold more than once. It is nil if not read.
	subjects []*snapshot.Object
	// accountable is set once there is a violation that its policy language does not exempt.
	accountable bool
}

func (e *evidence) chosen() (*slot, *judgement, *policy.Violation) {
	return &e.row.batch.slots[e.slot], e.judgement, &e.judgement.Violations[e.violation]
}

// report merges a group's violations into findings.
func (s *scan) report(g *group) {
	ordered, risk := g.gather()
	if len(ordered) > 0 {
		s.addJudged(g, ordered, risk)
	}
	s.addRelayed(g, risk)
}

// addJudged gives a group the findings of assay's own policies.
func (s *scan) addJudged(g *group, ordered []*evidence, risk finding.Risk) {
	exceptions := &exceptionMatcher{scan: s, group: g}
	inputs := map[*row]*policy.Input{}
	team := s.team(g)
	for _, e := range ordered {
		s.reword(g, e, inputs)
		f := s.finding(g, e)
		f.Team = team
		f.Risk = risk
		exceptions.apply(f, e)
		g.findings = append(g.findings, f)
	}
	s.addPatches(g, ordered)
	g.addOrigins(ordered)
}

// gather sorts the members' violations by the finding that they belong to.
func (g *group) gather() (ordered []*evidence, risk finding.Risk) {
	type findingKey struct {
		policy         *planned
		rule, instance string
	}
	merged := map[findingKey]*evidence{}
	for member, r := range g.members {
		for i, j := range r.judgements {
			risk = risk.With(j.Risk)
			for k := range j.Violations {
				v := &j.Violations[k]
				key := findingKey{r.batch.slots[i].planned, v.Rule, v.Instance}
				e := merged[key]
				if e == nil {
					e = &evidence{}
					merged[key] = e
					ordered = append(ordered, e)
				}
				if e.row == nil || g.weight(r, v) > g.weight(e.row, &e.judgement.Violations[e.violation]) {
					e.row = r
					e.slot = i
					e.judgement = j
					e.violation = k
				}
				e.add(g, member, v, key.policy.rule(v.Rule))
			}
		}
	}
	return ordered, risk
}

// reword judges the chosen object again, since a shared verdict may carry another object's message.
func (s *scan) reword(g *group, e *evidence, inputs map[*row]*policy.Input) {
	slot, _, borrowed := e.chosen()
	if !e.row.owned || slot.worded == nil {
		return
	}
	if inputs[e.row] == nil {
		in, err := s.input(e.row.object, e.row.batch)
		if err != nil {
			return
		}
		inputs[e.row] = in
	}
	own := slot.evaluate(inputs[e.row])
	g.answers = append(g.answers, own.Answers...)
	if i := slices.IndexFunc(own.Violations, func(v policy.Violation) bool {
		return v.Rule == borrowed.Rule && v.Instance == borrowed.Instance && v.Result == borrowed.Result
	}); i >= 0 {
		e.judgement = own
		e.violation = i
	}
}

func (e *evidence) add(g *group, member int, v *policy.Violation, rule finding.Rule) {
	r := g.members[member]
	if severity := cmp.Or(v.Severity, rule.Severity); severity.AtLeast(e.severity) {
		e.severity = severity
	}
	if v.Controls != nil {
		rule.Controls = v.Controls
	}
	if e.controls == nil {
		e.controls = rule.Controls
	} else if !slices.Equal(e.controls, rule.Controls) {
		e.controls = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.controls, rule.Controls))))
	}
	items := g.withoutGeneratedName(v.Items, r.object)
	e.items = finding.Union(e.items, items)
	if g.isTemplate(r.object) {
		e.inTemplate = true
		e.templateItems = finding.Union(e.templateItems, items)
	}
	if r.object.Type.IsPod() && keyOf(r.object) != g.key && r != e.lastPod {
		e.pods++
		e.lastPod = r
		e.newestPod = max(e.newestPod, r.object.Created)
	}
	const enoughToFollow = 10
	if g.head == nil && len(e.claimants) < enoughToFollow && !slices.Contains(e.claimants, r.object.Resource()) {
		e.claimants = append(e.claimants, r.object.Resource())
	}
	if subject := g.subjectOf(member); len(e.subjects) == 0 || e.subjects[len(e.subjects)-1] != subject {
		e.subjects = append(e.subjects, subject)
	}
	e.accountable = e.accountable || v.Exception == nil
}

// isTemplate reports whether a member is where its pods are defined: the owner itself, or else the
// first built-in workload below an owner of another kind.
func (g *group) isTemplate(member *snapshot.Object) bool {
	if keyOf(member) == g.key {
		return true
	}
	return !member.Type.IsPod() && (member.Controller == nil || member.Controller.Kind == g.key.kind && g.object == nil ||
		g.head != nil && !g.head.Type.IsWorkload() && member.Controller.UID == g.head.UID)
}

// weight prefers a violation that counts, then a failure to an error, then the owner's own message.
func (g *group) weight(r *row, v *policy.Violation) int {
	weight := 0
	for _, preferred := range []bool{v.Exception == nil, v.Result == finding.Fail, keyOf(r.object) == g.key} {
		weight *= 2
		if preferred {
			weight++
		}
	}
	return weight
}

func (s *scan) finding(g *group, e *evidence) *finding.Finding {
	slot, _, v := e.chosen()
	rule := slot.rule(v.Rule)
	f := &finding.Finding{
		Policy: slot.Name, PolicyKind: slot.Kind, Rule: v.Rule, Instance: v.Instance, FormerRule: rule.FormerName,
		Result: v.Result, Severity: e.severity, Message: v.Message, Resource: g.resource(), Series: g.series,
		Items: e.items, PodItems: finding.Without(e.items, e.templateItems), Pods: e.pods,
		Field: v.Field, Remediation: rule.Remediation, Controls: e.controls, Path: v.Path, NeedsSecrets: v.Path.NeedsSecrets(),
		Claimants: e.claimants, Revision: slot.Revision,
	}
	object := e.row.object
	if keyOf(object) != g.key {
		if hasGeneratedName(object) {
			f.Message = replaceName(f.Message, object.Name, g.key.name) // It would change at every rollout.
		}
		object = cmp.Or(g.object, object)
	}
	f.Message = text.Clip(f.Message, policy.MaxMessageBytes)
	if !e.inTemplate {
		f.Cause = finding.InPods
		f.NewestPod = e.newestPod
		if g.templatePasses(slot.planned, v.Rule) {
			f.Message = text.Clip(f.Message, policy.MaxMessageBytes/2) + finding.OnlyPodsNote
		}
	}
	if object.Origin != nil {
		f.Location = s.locate(g, e, object)
		f.Instance = finding.WithVariant(f.Instance, object.Origin.Variant)
	}
	f.Fingerprint = f.Key().Fingerprint(s.cluster.UID)
	return f
}

// templatePasses reports whether the template was judged by a rule that only its pods break.
func (g *group) templatePasses(entry *planned, rule string) bool {
	return slices.ContainsFunc(g.members, func(r *row) bool {
		if !g.isTemplate(r.object) {
			return false
		}
		j := r.judgementOf(entry.member.Policy, 0)
		return j != nil && j.Judged(rule)
	})
}

// withoutGeneratedName keeps a member's name out of items, where it would be news at every rollout.
func (g *group) withoutGeneratedName(items []string, member *snapshot.Object) []string {
	holdsName := func(item string) bool { return strings.Contains(item, member.Name) }
	if keyOf(member) == g.key || !slices.ContainsFunc(items, holdsName) || !hasGeneratedName(member) {
		return items
	}
	var renamed []string
	for _, item := range items {
		renamed = finding.Union(renamed, []string{replaceName(item, member.Name, g.key.name)})
	}
	return renamed
}

func hasGeneratedName(object *snapshot.Object) bool {
	return object.Type.IsUsuallyOwned() && (object.Series() != "" || object.Controller != nil && strings.HasPrefix(object.Name, object.Controller.Name+"-"))
}

// replaceName replaces a name where it stands alone, and not as a part of another.
func replaceName(message, old, replacement string) string {
	const ofNames = "abcdefghijklmnopqrstuvwxyz0123456789-"
	parts := strings.Split(message, old)
	replaced := []string{parts[0]}
	for i, after := range parts[1:] {
		name := old
		if parts[i] == strings.TrimRight(parts[i], ofNames) && after == strings.TrimLeft(after, ofNames) {
			name = replacement
		}
		replaced = append(replaced, name, after)
	}
	return strings.Join(replaced, "")
}
