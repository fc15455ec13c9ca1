package access

import (
	"fmt"
	"slices"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// verdicts gives one for each workload and binding that is exposed or reaches a goal.
func (m *Map) verdicts() map[finding.Resource]*policy.Verdict {
	routes := m.routes(func(finding.Resource) bool { return true }, "")
	m.cut(routes)
	j := &judge{Map: m, verdicts: map[finding.Resource]*policy.Verdict{}, cuts: map[routeEnd]*Cut{}}
	for _, s := range m.starts {
		if s.exposure != "" {
			j.verdictOn(s.resource).Risk.Exposure = s.exposure
		}
	}
	for _, r := range routes {
		j.cuts[routeEnd{r.vertex, r.goal}] = r.cut
		if r.isWorkload {
			j.judgeWorkload(r)
		}
	}
	for _, h := range m.holders {
		j.judgeBindings(h)
	}
	for _, verdict := range j.verdicts {
		for i := range verdict.Violations {
			word(&verdict.Violations[i])
		}
	}
	return j.verdicts
}

type judge struct {
	*Map
	verdicts map[finding.Resource]*policy.Verdict
	cuts     map[routeEnd]*Cut
}

func (j *judge) verdictOn(object finding.Resource) *policy.Verdict {
	if j.verdicts[object] == nil {
		j.verdicts[object] = &policy.Verdict{}
	}
	return j.verdicts[object]
}

func (j *judge) judgeWorkload(r *route) {
	verdict := j.verdictOn(r.resource)
	cost, _ := j.trees[r.goal].Distance(r.vertex)
	verdict.Risk = verdict.Risk.With(finding.Risk{Reaches: r.goal, Steps: int(cost / stepCost)})
	if r.kind != Exposed {
		return
	}
	violation := violationOf(verdict, Exposed, r.goal)
	violation.Path = new(j.path(r))
	violation.Message = "it is exposed to the " + string(r.exposure) + ", and"
	for _, entry := range r.entries {
		// A route may lie in another team's namespace, but the Service is the workload's own.
		if entry.Service != nil {
			violation.Items = append(violation.Items, entry.Step+": "+entry.Service.Resource.String())
		} else {
			violation.Items = append(violation.Items, entry.Step+": its own port")
		}
	}
}

// firstStep is the best edge by which one binding sets a holder on the way to a goal.
type firstStep struct {
	edge *edge
	cost int32
}

// judgeBindings judges each binding by where it leads, whatever others its subject has.
func (j *judge) judgeBindings(h *holder) {
	reached := map[*rbac.Binding]finding.Goal{}
	for _, goal := range goals() {
		for binding, first := range j.firstSteps(h, goal) {
			if reached[binding] == finding.ClusterAdmin {
				continue
			}
			reached[binding] = goal
			verdict := j.verdictOn(binding.AsBinding())
			verdict.Risk = verdict.Risk.With(finding.Risk{Reaches: goal, Steps: int(first.cost / stepCost)})
			if kind := kindOf(h.subject); kind == Everyone || kind == Person {
				j.addSubject(violationOf(verdict, kind, goal), h, goal, first)
			}
		}
	}
}

func (j *judge) firstSteps(h *holder, goal finding.Goal) map[*rbac.Binding]firstStep {
	if !j.reaches(h.vertex, goal) {
		return nil
	}
	best := map[*rbac.Binding]firstStep{}
	edges := j.graph.Edges(h.vertex)
	for i, binding := range h.firstBindings {
		rest, reached := j.trees[goal].Distance(edges[i].To)
		if !reached {
			continue
		}
		cost := int32(edges[i].Cost) + rest
		if known, found := best[binding]; !found || cost < known.cost {
			best[binding] = firstStep{&edges[i], cost}
		}
	}
	return best
}

// addSubject keeps the path of a binding's first subject, unless a later one has a shorter.
func (j *judge) addSubject(violation *policy.Violation, h *holder, goal finding.Goal, first firstStep) {
	violation.Items = append(violation.Items, h.subject.String())
	if violation.Path != nil && len(violation.Path.Steps) <= int(first.cost/stepCost) {
		return
	}
	way := append([]*edge{first.edge}, j.trees[goal].Way(first.edge.To)...)
	violation.Path = &finding.Path{From: h.subject.Resource(), To: goal, Steps: stepsOf(way)}
	violation.Message = h.subject.String()
	if cut := j.cuts[routeEnd{h.vertex, goal}]; cut != nil {
		violation.Path.Cut = new(cut.Cut)
	}
}

// violationOf finds or adds the violation of one rule.
func violationOf(verdict *policy.Verdict, from Start, goal finding.Goal) *policy.Violation {
	rule := ruleName(from, goal)
	if i := slices.IndexFunc(verdict.Violations, func(v policy.Violation) bool { return v.Rule == rule }); i >= 0 {
		return &verdict.Violations[i]
	}
	if goal == finding.ClusterAdmin {
		// Lesser goals are left out beside it. A finding for one must not close as if it had been fixed.
		verdict.Skipped = append(verdict.Skipped, ruleName(from, finding.Node), ruleName(from, finding.Secrets))
	}
	verdict.Violations = append(verdict.Violations, policy.Violation{Rule: rule, Result: finding.Fail})
	return &verdict.Violations[len(verdict.Violations)-1]
}

// word ends a violation whose message so far says who starts. It names the steps but none of the
// objects on the way, which may be another team's.
func word(v *policy.Violation) {
	slices.Sort(v.Items)
	v.Items = slices.Compact(v.Items)
	if others := len(v.Items) - 1; others > 0 && v.Path.From.APIVersion == "" {
		v.Message += fmt.Sprintf(" (and %d more)", others)
	}
	v.Message += fmt.Sprintf(" reaches %s by: %s", GoalText(v.Path.To), v.Path.StepNames())
}

// routeEnd identifies a route.
type routeEnd struct {
	from graph.Vertex
	to   finding.Goal
}
