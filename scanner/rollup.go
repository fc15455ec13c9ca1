package scanner

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// maxMessageBytes keeps one policy's message from swamping reports and the store.
const maxMessageBytes = 4096

// group is a top owner, the rows that roll up into it, and the findings that they give.
type group struct {
	owner
	namespace *snapshot.Object
	members   []*row

	findings []*finding.Finding
	// excepting names an exception each time that it matches one of the findings.
	excepting []string
	// answers are what the findings rest on besides the members.
	answers []*policy.Answer
	// exceptionGap is what kept the undecided exceptions from being matched.
	exceptionGap *finding.Gap
	undecided    []string
}

// rollUp groups the rows, and makes findings for each group that is not as it was in the last scan.
func (s *scan) rollUp(last *scan) {
	s.groups, s.tops = make(map[objectKey]*group, len(last.groups)), make(map[types.UID]owner, len(last.tops))
	var groups []*group
	for _, b := range s.plan.batches {
		var g *group
		var before *snapshot.Object
		for _, r := range s.rows[b.resource] {
			if !siblings(before, r.object) || s.options.NoRollup || g.key == keyOf(before) {
				top := s.owners.top(r.object)
				if top.key != keyOf(r.object) {
					s.tops[r.object.Controller.UID] = owner{key: top.key, apiVersion: top.resource().APIVersion}
				}
				if g = s.groups[top.key]; g == nil {
					g = &group{owner: top, namespace: s.owners.find(objectKey{kind: "Namespace", name: top.key.namespace})}
					s.groups[top.key], groups = g, append(groups, g)
				}
			}
			g.members, before = append(g.members, r), r.object
		}
	}
	parallel.For(len(groups), func(i int) {
		g := groups[i]
		old := last.groups[g.key]
		if old != nil && last.plan == s.plan && last.cluster.UID == s.cluster.UID && old.owner == g.owner &&
			old.namespace == g.namespace && slices.Equal(old.members, g.members) && old.exceptionGap == nil && s.world.Confirms(old.answers) {
			g.findings, g.excepting, g.answers = old.findings, old.excepting, old.answers
		} else if s.world.Context.Err() == nil {
			s.report(g)
		}
	})
}

// siblings reports whether two objects have the same controller, and so the same top owner.
func siblings(a, b *snapshot.Object) bool {
	return a != nil && a.Controller != nil && b.Controller != nil && a.Controller.UID == b.Controller.UID &&
		a.Controller.Name == b.Controller.Name && a.Controller.Kind == b.Controller.Kind &&
		a.Controller.APIVersion == b.Controller.APIVersion && a.Namespace == b.Namespace && a.Terminating == b.Terminating &&
		b.Request() == nil
}

// evidence is the violations in a group that make up one finding.
type evidence struct {
	// The violation that speaks for the rest.
	row       *row
	slot      int
	judgement *judgement
	violation int

	severity finding.Severity
	controls []string
	items    []string
	pods     int
	lastPod  *row
	// subjects is the reported object, which files can hold more than once. It is nil if not read.
	subjects []*snapshot.Object
	// accountable is set once a violation is not exempt by its own language.
	accountable bool
}

func (e *evidence) speaker() (*slot, *judgement, *policy.Violation) {
	return &e.row.batch.slots[e.slot], e.judgement, &e.judgement.Violations[e.violation]
}

// report merges a group's violations into findings.
func (s *scan) report(g *group) {
	type findingKey struct {
		policy         *planned
		rule, instance string
	}
	merged := map[findingKey]*evidence{}
	var ordered []*evidence
	var risk finding.Risk
	for _, r := range g.members {
		for i, j := range r.judgements {
			risk = risk.With(j.Risk)
			for k := range j.Violations {
				v, entry := &j.Violations[k], r.batch.slots[i].planned
				key := findingKey{entry, v.Rule, v.Instance}
				e := merged[key]
				if e == nil {
					e = &evidence{row: r, slot: i, judgement: j, violation: k}
					merged[key], ordered = e, append(ordered, e)
				} else if _, _, speaker := e.speaker(); g.weight(r, v) > g.weight(e.row, speaker) {
					e.row, e.slot, e.judgement, e.violation = r, i, j, k
				}
				e.add(g, r, v, entry)
			}
		}
	}
	exceptions := &exceptionMatcher{scan: s, group: g}
	inputs := map[*row]*policy.Input{}
	for _, e := range ordered {
		s.reword(g, e, inputs)
		f := s.finding(g, e)
		f.Risk = risk
		exceptions.apply(f, e)
		g.findings = append(g.findings, f)
	}
	s.addPatches(g, ordered)
}

// reword judges the speaker again where its violation may be in another object's words.
func (s *scan) reword(g *group, e *evidence, inputs map[*row]*policy.Input) {
	slot, _, borrowed := e.speaker()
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
		return ruleName(&v) == ruleName(borrowed) && v.Result == borrowed.Result
	}); i >= 0 {
		e.judgement, e.violation = own, i
	}
}

func (e *evidence) add(g *group, r *row, v *policy.Violation, entry *planned) {
	rule := entry.rule(v.Rule)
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
	for _, item := range v.Items {
		if at, found := slices.BinarySearch(e.items, item); !found {
			e.items = slices.Insert(e.items, at, item)
		}
	}
	if r.object.Type.IsPod() && keyOf(r.object) != g.key && r != e.lastPod {
		e.pods, e.lastPod = e.pods+1, r
	}
	subject := g.object
	if keyOf(r.object) == g.key {
		subject = r.object
	}
	if len(e.subjects) == 0 || e.subjects[len(e.subjects)-1] != subject {
		e.subjects = append(e.subjects, subject)
	}
	e.accountable = e.accountable || v.Exception == nil
}

// weight prefers a violation that counts, then a failure to an error, then the owner's own words.
func (g *group) weight(r *row, v *policy.Violation) int {
	weight := 0
	for _, preferred := range []bool{v.Exception == nil, v.Result == finding.Fail, keyOf(r.object) == g.key} {
		if weight *= 2; preferred {
			weight++
		}
	}
	return weight
}

func (s *scan) finding(g *group, e *evidence) *finding.Finding {
	slot, _, v := e.speaker()
	f := &finding.Finding{
		Policy: slot.Name, PolicyKind: slot.Kind, Rule: ruleName(v), Result: v.Result, Severity: e.severity, Message: v.Message,
		Resource: g.resource(), Team: s.team(g), Items: e.items, Pods: e.pods, Field: v.Field, Remediation: slot.rule(v.Rule).Remediation, Controls: e.controls,
		Path: v.Path,
	}
	speaker := e.row.object
	if keyOf(speaker) != g.key {
		if isUsuallyOwned(speaker.Type) && strings.HasPrefix(speaker.Name, speaker.Controller.Name+"-") {
			f.Message = replaceName(f.Message, speaker.Name, g.key.name) // It would change at every rollout.
		}
		speaker = cmp.Or(g.object, speaker)
	}
	f.Message = text.Clip(f.Message, maxMessageBytes)
	if speaker.Origin != nil {
		f.Location = &speaker.Origin.Location
	}
	f.Fingerprint = f.Key().Fingerprint(s.cluster.UID)
	return f
}

// replaceName replaces a name where it stands alone, and not as a part of another.
func replaceName(text, old, replacement string) string {
	const ofNames = "abcdefghijklmnopqrstuvwxyz0123456789-"
	parts := strings.Split(text, old)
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

// ruleName is a finding's rule: the violation's, and after a colon its instance, if it has one.
func ruleName(v *policy.Violation) string {
	if v.Instance == "" {
		return v.Rule
	}
	return v.Rule + ":" + v.Instance
}

// team reads the owner's labels, or its first member's where it was not read, then the namespace's.
func (s *scan) team(g *group) string {
	for _, object := range []*snapshot.Object{cmp.Or(g.object, g.members[0].object), g.namespace} {
		for _, label := range s.options.TeamLabels {
			if object != nil && object.Labels[label] != "" {
				return object.Labels[label]
			}
		}
	}
	return ""
}
