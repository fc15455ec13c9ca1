package scanner

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Trial is a reported object on which patches can be tried. It is all that package fix sees of a scan.
// One goroutine may use it at a time.
type Trial struct {
	Resource finding.Resource
	// Object is nil for an owner that was not read, and the methods then do not apply.
	Object   *snapshot.Object
	Findings []*finding.Finding
	// Repeated is set where files hold the object more than once. Each copy has a Trial with the findings of all.
	Repeated bool

	patcher patcher
}

// ProblemKey tells the problems of one object apart.
type ProblemKey struct{ PolicyKind, Policy, Rule, Instance string }

// KeyOf gives the key of the problem that a finding reports.
func KeyOf(f *finding.Finding) ProblemKey {
	return ProblemKey{f.PolicyKind, f.Policy, f.Rule, f.Key().WithoutVariant().Instance}
}

// Problem is a rule that an object breaks, or that the pod which its template describes breaks.
type Problem struct {
	Severity finding.Severity
	Caution  string
	Items    []string
	// Patch is what the policy proposes, aimed at the object and not yet proved.
	Patch []finding.Operation
}

// Problems are all the problems of an object.
type Problems map[ProblemKey]Problem

// Trials scans, and gives a Trial for each object that has findings, in no order.
func (s *Scanner) Trials(ctx context.Context) (*finding.Result, []*Trial, error) {
	var all []*Trial
	result, err := s.inParts(func() (*finding.Result, error) {
		result, trials, err := s.trials(ctx)
		all = append(all, trials...)
		return result, err
	})
	return result, all, err
}

func (s *Scanner) trials(ctx context.Context) (*finding.Result, []*Trial, error) {
	run, err := s.prepare(ctx, Cluster{})
	if err != nil {
		return nil, nil, err
	}
	result, err := s.complete(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	s.options.Progress("Proving fixes")
	var trials []*Trial
	for _, g := range run.groups {
		if len(g.findings) == 0 || run.snap.Repeats[g.object] {
			continue
		}
		copies := []*snapshot.Object{g.object}
		for _, r := range g.members {
			if r.object.Origin != nil && keyOf(r.object) == g.key && !slices.Contains(copies, r.object) {
				copies = append(copies, r.object)
			}
		}
		for _, object := range copies {
			own := *g // What a trial looks up is not what the scan's findings rest on.
			own.answers = nil
			trials = append(trials, &Trial{
				Resource: g.resource(), Object: object, Findings: g.findings, Repeated: len(copies) > 1, patcher: patcher{scan: run, group: &own},
			})
		}
	}
	return result, trials, nil
}

// Content gives the object as its user wrote it, or as the server holds it.
func (t *Trial) Content() map[string]any { return t.patcher.contentOf(t.Object) }

// Apply fits a proposed patch to content, and gives the patched copy. It fails where the copy is invalid.
func (t *Trial) Apply(content map[string]any, proposed []finding.Operation) ([]finding.Operation, map[string]any, error) {
	return t.patcher.apply(t.Object, content, proposed)
}

// Judge has every policy judge other content for the object.
func (t *Trial) Judge(content map[string]any) Problems {
	return t.patcher.problems(t.Object, content, func(*slot) bool { return true })
}

// Undone finds an excepted finding that a patch clears, wholly or in part. It is nil if there is none.
func (t *Trial) Undone(before, after Problems) *finding.Finding {
	return t.patcher.undone(before, after)
}

// problems judges content for an object by the chosen policies on its kind, and the pod that it
// describes by those on pods.
func (p *patcher) problems(object *snapshot.Object, content map[string]any, chosen func(*slot) bool) Problems {
	problems := Problems{}
	path, isWorkload := object.Type.PodPath()
	for _, b := range p.scan.plan.batches {
		switch {
		case b.typ.GroupKind() == object.Type.GroupKind():
			p.addProblems(problems, b, chosen, object, content, "")
		case b.typ.IsPod() && isWorkload:
			pod := &snapshot.Object{Type: b.typ, Version: "v1", Namespace: object.Namespace, Name: object.Name}
			p.addProblems(problems, b, chosen, pod, templatePod(object, pod, content), patch.Pointer(path...))
		}
	}
	return problems
}

func (p *patcher) addProblems(problems Problems, b *batch, chosen func(*slot) bool, object *snapshot.Object, content map[string]any, prefix string) {
	in, err := p.input(object, content, b.reads)
	for i := range b.slots {
		slot := &b.slots[i]
		if !chosen(slot) {
			continue
		}
		j := &judgement{Verdict: policy.Failed(cmp.Or(err, policy.ErrUnread))}
		if err == nil {
			j = slot.evaluate(in)
			p.group.answers = append(p.group.answers, j.Answers...)
		}
		for _, v := range j.Violations {
			key := ProblemKey{slot.Kind, slot.Name, v.Rule, v.Instance}
			rule := slot.rule(v.Rule)
			problem := problems[key]
			problem.Items = append(problem.Items, v.Items...)
			if len(problem.Patch) == 0 {
				problem.Severity = cmp.Or(v.Severity, rule.Severity)
				problem.Caution = rule.Caution
				problem.Patch = patch.Under(prefix, v.Patch)
			}
			problems[key] = problem
		}
	}
}
