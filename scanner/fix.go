package scanner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Fix is what can be done about the findings on one object.
type Fix struct {
	Resource finding.Resource  `json:"resource"`
	Location *finding.Location `json:"location,omitempty"`
	// Patch is all the fixes as one. It turns Before, the object as given, into After.
	Patch         []finding.Operation `json:"patch"`
	Before, After map[string]any      `json:"-"`
	// Stored is Before as the API server would hold it, with its defaults.
	Stored map[string]any `json:"-"`
	Fixed  []Remedy       `json:"fixed"`
	Left   []Remedy       `json:"left"`
}

// Remedy names a finding. The note is a caution where it is fixed, and else why it is not.
type Remedy struct {
	Policy   string           `json:"policy"`
	Rule     string           `json:"rule"`
	Severity finding.Severity `json:"severity"`
	Note     string           `json:"note,omitempty"`
}

// Fix scans, and works out one patch for each object that has findings which are not excepted.
func (s *Scanner) Fix(ctx context.Context) (*finding.Result, []Fix, error) {
	run, err := s.prepare(ctx, Cluster{})
	if err != nil {
		return nil, nil, err
	}
	result, err := s.complete(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	s.options.Progress("Proving fixes")
	groups := slices.DeleteFunc(slices.Collect(maps.Values(run.groups)), func(g *group) bool {
		return !slices.ContainsFunc(g.findings, func(f *finding.Finding) bool { return f.Exception == nil })
	})
	fixes := slices.Concat(parallel.Map(groups, run.fixGroup)...)
	slices.SortStableFunc(fixes, func(a, b Fix) int {
		return cmp.Or(cmp.Compare(a.Resource.Namespace, b.Resource.Namespace), cmp.Compare(a.Resource.String(), b.Resource.String()))
	})
	return result, fixes, context.Cause(ctx)
}

// fixGroup gives one fix, or one for each copy where files hold an object more than once.
func (s *scan) fixGroup(g *group) []Fix {
	copies := []*snapshot.Object{g.object}
	for _, r := range g.members {
		if r.object.Origin != nil && keyOf(r.object) == g.key && !slices.Contains(copies, r.object) {
			copies = append(copies, r.object)
		}
	}
	var fixes []Fix
	for _, object := range copies {
		own := *g
		own.object, own.answers = object, nil
		f := &fixer{patcher: patcher{scan: s, group: &own}, refused: map[problemKey]string{}}
		fixes = append(fixes, f.fix())
	}
	return fixes
}

// fixer applies one proposed patch after another, judging the object anew by every policy each time.
type fixer struct {
	patcher
	refused map[problemKey]string
}

type problemKey struct{ kind, policy, rule string }

// problem is a violation by the object, or by the pod that its template describes.
type problem struct {
	finding.Rule
	patch []finding.Operation
}

func (f *fixer) fix() Fix {
	g := f.group
	result := Fix{Resource: g.resource(), Patch: []finding.Operation{}, Fixed: []Remedy{}, Left: []Remedy{}}
	obstacle := f.obstacle()
	var before, after map[problemKey]problem
	if obstacle == "" {
		result.Before = f.contentOf(g.object)
		if result.Stored = result.Before; g.object.Origin != nil {
			result.Location = &g.object.Origin.Location
			result.Stored, _ = g.object.Content() // It has been judged, so it decodes.
		}
		before = f.assess(result.Before)
		result.After, after = f.improve(result.Before, before)
		if merged, err := patch.Diff(result.Before, result.After); err != nil {
			obstacle = err.Error()
		} else {
			result.Patch = merged
		}
	}
	for _, found := range slices.SortedFunc(slices.Values(g.findings), finding.Compare) {
		key, remedy := problemKey{found.PolicyKind, found.Policy, found.Rule}, Remedy{Policy: found.Policy, Rule: found.Rule, Severity: found.Severity}
		was, inObject := before[key]
		_, remains := after[key]
		switch {
		case found.Exception != nil:
			continue
		case obstacle == "" && inObject && !remains:
			remedy.Note = was.Caution
			result.Fixed = append(result.Fixed, remedy)
			continue
		case obstacle == "" && !inObject && found.Pods == 0 && len(g.members) > 1 && g.object.Origin != nil:
			continue // It is another copy's.
		case obstacle == "" && !inObject:
			remedy.Note = "the template is not the cause: its pods are older than it, or something else changes them"
		default:
			remedy.Note = cmp.Or(obstacle, f.refused[key], "no mechanical remedy. "+found.Remediation)
		}
		result.Left = append(result.Left, remedy)
	}
	return result
}

// obstacle says why the object cannot be patched at all.
func (f *fixer) obstacle() string {
	switch object := f.group.object; {
	case object == nil:
		return "the pods belong to an owner that was not read; change what it puts into them"
	case object.Request() != nil:
		return "the object is part of an AdmissionReview"
	case object.Origin == nil && object.Type.IsWorkload() && (object.Type.IsPod() || object.Type.Kind == "Job"):
		return "a " + object.Type.Kind + " cannot be changed in place; fix its manifest with 'assay fix -f', and create it again"
	}
	return ""
}

// improve applies patches, worst problem first, until none is left that does more good than harm.
func (f *fixer) improve(content map[string]any, problems map[problemKey]problem) (map[string]any, map[problemKey]problem) {
	const mostPatches = 100 // Each must lessen the problems, but policies can have very many rules.
	for range mostPatches {
		progressed := false
		for _, key := range slices.SortedFunc(maps.Keys(problems), func(a, b problemKey) int {
			return cmp.Or(problems[b].Severity.Rank()-problems[a].Severity.Rank(), cmp.Compare(a.policy, b.policy), cmp.Compare(a.rule, b.rule))
		}) {
			proposed := problems[key]
			if len(proposed.patch) == 0 || f.excepted(key) {
				continue
			}
			_, patched, err := patch.Fit(content, proposed.patch)
			if err != nil {
				continue
			}
			remaining := f.assess(patched)
			if f.refused[key] = harm(key, problems, remaining); f.refused[key] == "" {
				content, problems, progressed = patched, remaining, true
				break
			}
		}
		if !progressed {
			break
		}
	}
	return content, problems
}

func (f *fixer) excepted(key problemKey) bool {
	return slices.ContainsFunc(f.group.findings, func(found *finding.Finding) bool {
		return found.Exception != nil && key == problemKey{found.PolicyKind, found.Policy, found.Rule}
	})
}

// harm says what is wrong with a patch for one problem, or is empty where nothing is.
func harm(target problemKey, before, after map[problemKey]problem) string {
	if _, remains := after[target]; remains {
		return "its patch does not clear it"
	}
	var added []string
	for key, p := range after {
		if _, known := before[key]; !known && p.Severity.AtLeast(before[target].Severity) {
			added = append(added, key.policy+"/"+key.rule)
		}
	}
	if len(added) > 0 {
		return "its patch would add a finding that is at least as bad: " + slices.Min(added)
	}
	return ""
}

// assess judges content for the owner by every policy on its kind, and the pod that it describes
// by every policy on pods.
func (f *fixer) assess(content map[string]any) map[problemKey]problem {
	owner, problems := f.group.object, map[problemKey]problem{}
	path, isWorkload := owner.Type.PodPath()
	for _, b := range f.scan.plan.batches {
		subject, judged, prefix := owner, content, ""
		switch {
		case b.typ.GroupKind() == owner.Type.GroupKind():
		case b.typ.IsPod() && isWorkload:
			subject = &snapshot.Object{Type: b.typ, Version: "v1", Namespace: owner.Namespace, Name: owner.Name}
			judged, prefix = templatePod(owner, subject, content), patch.Pointer(path...)
		default:
			continue
		}
		in, err := f.input(subject, judged, b.reads)
		for i := range b.slots {
			slot := &b.slots[i]
			j := &judgement{Verdict: policy.Failed(cmp.Or(err, policy.ErrUnread))}
			if err == nil {
				j = slot.evaluate(in)
			}
			for _, v := range j.Violations {
				rule := slot.rule(v.Rule)
				rule.Severity = cmp.Or(v.Severity, rule.Severity)
				if key := (problemKey{slot.Kind, slot.Name, ruleName(&v)}); problems[key].patch == nil {
					problems[key] = problem{rule, patch.Under(prefix, v.Patch)}
				}
			}
		}
	}
	return problems
}
