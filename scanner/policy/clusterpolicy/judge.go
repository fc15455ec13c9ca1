package clusterpolicy

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

// judging is the state of a policy while it runs on one object.
type judging struct {
	*clusterPolicy
	in      *policy.Input
	started time.Time
	verdict policy.Verdict
	// applied names the rules that were for the object, and miss says why the others were not.
	applied []string
	miss    string
	// overran is set once a limit has stopped a rule.
	overran bool
}

func (p *clusterPolicy) Judge(in *policy.Input) policy.Verdict {
	j := &judging{clusterPolicy: p, in: in, started: time.Now()}
	var gap *finding.Gap
	for _, r := range p.rules {
		if !r.isFor(in.Object.Type) || !r.canJudge(in.Object.Request() != nil) {
			continue
		}
		result, excepting := j.judge(r)
		unread := in.Gap()
		if unread == nil {
			j.record(r, result, excepting)
		}
		// If one rule could not read something, the other rules' findings still count.
		gap = cmp.Or(gap, unread)
		in.SetGap(nil)
		if p.applyOne && (unread != nil || excepting == nil && (result.status == passed || result.status == failed)) {
			break
		}
	}
	if gap != nil {
		in.SetGap(gap)
		in.KeepViolationsDespiteGap()
	}
	return j.finish()
}

func (j *judging) record(r *rule, result outcome, excepting *finding.Exception) {
	if result.status == unmatched {
		if j.miss == "" || j.miss == "match" {
			j.miss = result.message
		}
		return
	}
	j.applied = append(j.applied, r.Name)
	if !result.isViolation() {
		return
	}
	violation := policy.Violation{Rule: r.Name, Result: finding.Fail, Message: result.message, Field: result.field, Exception: excepting}
	if result.status == erred {
		violation.Result = finding.Error
	}
	// A rule and its copy can both match a controller.
	earlier := slices.IndexFunc(j.verdict.Violations, func(v policy.Violation) bool { return v.Rule == r.Name })
	if earlier < 0 {
		j.verdict.Violations = append(j.verdict.Violations, violation)
	} else if j.verdict.Violations[earlier].Exception != nil {
		j.verdict.Violations[earlier] = violation
	}
}

func (j *judging) finish() policy.Verdict {
	if j.overran {
		j.verdict.Overrun = time.Since(j.started)
	}
	if len(j.applied) == 0 {
		j.verdict.Miss = cmp.Or(j.miss, "none of its rules can be judged for this object")
		return j.verdict
	}
	for _, r := range j.rules {
		if r.generatedName == "" && !slices.Contains(j.applied, r.Name) {
			j.verdict.Skipped = append(j.verdict.Skipped, r.Name)
		}
	}
	return j.verdict
}

// judge gives a rule's outcome, and the exception under which Kyverno would have skipped the rule.
func (j *judging) judge(r *rule) (result outcome, excepting *finding.Exception) {
	e := &evaluation{Evaluator: evaluatorOf(j.in), in: j.in, rule: r, functions: j.functions, tenant: j.namespace}
	s := (*scope)(nil).withContext(r.context)
	var offenses []offense
	applies := false
	err := j.within(e, func() {
		result, applies = e.admit(s)
		switch {
		case !applies:
		case r.check != nil:
			result = e.run(r.check, nil, s)
		case r.podSecurity != nil:
			result, offenses = e.checkPodSecurity()
		}
	})
	if err != nil {
		return failure(err), nil
	}
	if !applies {
		return result, nil
	}
	if r.cel != nil { // CEL has a budget of its own, which must not wait for ours.
		var overran bool
		result, overran = e.checkCEL(j.started.Add(jmes.Timeout))
		j.overran = j.overran || overran
	}
	if len(r.exceptions) > 0 && (result.isViolation() || j.applyOne) {
		_ = j.within(e, func() { excepting = e.excepting(s, offenses) }) // One that runs into a limit excepts nothing.
	}
	return result, excepting
}

// within runs a part of a rule under the limits on memory and time.
func (j *judging) within(e *evaluation, evaluate func()) error {
	budget := policy.Budget{World: j.in.World}
	defer budget.Release()
	err := e.Within(jmes.Limits{Allow: budget.Allow, Deadline: j.started.Add(jmes.Timeout)}, evaluate)
	j.overran = j.overran || errors.Is(err, jmes.ErrTime) || errors.Is(err, policy.ErrMemory)
	if errors.Is(err, jmes.ErrTime) {
		j.in.DoNotReuse() // A busier machine may be the cause, so the next scan tries again.
	}
	return err
}

// admit applies the rule's match and preconditions. Where they do not let the object through, it gives the outcome.
func (e *evaluation) admit(s *scope) (result outcome, applies bool) {
	verdict, matched := e.rule.matcher.Check(e.in)
	if !matched && verdict.Miss == "" {
		return outcome{status: erred, message: verdict.Violations[0].Message}, false
	}
	if !matched {
		return outcome{status: unmatched, message: verdict.Miss}, false
	}
	met, _, err := e.meets(e.rule.preconditions, s)
	if err != nil {
		return outcome{status: erred, message: "preconditions: " + err.Error()}, false
	}
	return outcome{status: unmatched, message: "preconditions"}, met
}
