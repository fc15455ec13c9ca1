package scanner

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// mostOverrun is how long one policy may spend, in one scan, on evaluations that a limit stops.
const mostOverrun = 20 * time.Second

// row is one object with the judgement of each slot of its batch. It never changes once judged,
// so an equal pointer means equal verdicts.
type row struct {
	object     *snapshot.Object
	batch      *batch
	judgements []*judgement
	// owned is set where the object had an owner when it was judged. Its violations may then be in
	// the words of another object.
	owned bool
}

// judgement is a verdict and what it rests on. Objects that look alike to a policy share one.
type judgement struct {
	policy.Verdict
	policy.Dependencies
	// patchVerified belongs to the memo.
	patchVerified []atomic.Pointer[bool]
}

func (j *judgement) equal(other *judgement) bool {
	return slices.Equal(j.Answers, other.Answers) && j.Gap == other.Gap && j.FoundDespiteGap == other.FoundDespiteGap && j.Miss == other.Miss && j.Risk == other.Risk &&
		len(j.Violations) == len(other.Violations) && slices.Equal(j.Skipped, other.Skipped) &&
		(len(j.Violations) == 0 || reflect.DeepEqual(j.Violations, other.Violations))
}

// judge fills in the rows.
func (s *scan) judge(earlier *reuse) {
	s.rows = map[schema.GroupVersionResource][]*row{}
	s.idle = map[objectKey]bool{}
	for _, b := range s.plan.batches {
		s.rows[b.resource] = earlier.judge(s, b, s.toJudge(b))
	}
}

func undecodable(err error) *judgement {
	return &judgement{Verdict: policy.Failed(fmt.Errorf("the object cannot be decoded: %w", err))}
}

func (s *scan) input(object *snapshot.Object, b *batch) (*policy.Input, error) {
	if object.Request() != nil { // What a policy reads was worked out for objects at rest.
		return policy.NewInput(s.world, object, fields.Everything())
	}
	return policy.NewInput(s.world, object, b.reads)
}

// judgementOf finds a policy's judgement in a row, trying the likely slot first.
func (r *row) judgementOf(p policy.Policy, likely int) *judgement {
	if r.batch == nil {
		return nil
	}
	slots := r.batch.slots
	if likely < len(slots) && slots[likely].member.Policy == p {
		return r.judgements[likely]
	}
	if i := slices.IndexFunc(slots, func(s slot) bool { return s.member.Policy == p }); i >= 0 {
		return r.judgements[i]
	}
	return nil
}

// evaluate runs one policy on one object. A panic harms only this verdict.
func (s *slot) evaluate(in *policy.Input) (j *judgement) {
	j = &judgement{}
	if s.target.VerdictFields == nil {
		in = in.Whole()
	}
	defer func() {
		if cause := recover(); cause != nil {
			j.Verdict = policy.Failed(fmt.Errorf("the policy crashed: %v", cause))
		}
		j.Dependencies = in.TakeDependencies()
		if err := in.World.WithheldAmong(j.Answers, s.target.LookupFields); err != nil {
			j = s.withheld(err)
			return
		}
		s.finish(j, in.Object)
	}()
	if in.World.Overrun(s.member.Policy, 0) > mostOverrun {
		in.DoNotReuse() // The next scan tries again.
		_ = in.Unknown("policy "+s.Name, "it ran into its limits again and again, so the scan stopped running it; make it cheaper")
		return j
	}
	if s.member.Tenant { // All of its time counts, or it could stay just within the limits on every object.
		defer func(started time.Time) { in.World.Overrun(s.member.Policy, time.Since(started)-j.Overrun) }(time.Now())
	}
	j.Verdict = s.member.Judge(in)
	if j.Overrun > 0 {
		in.World.Overrun(s.member.Policy, j.Overrun)
	}
	return j
}

// withheld is the judgement where the policy needs what a stored object lacks.
func (s *slot) withheld(err error) *judgement {
	return &judgement{Verdict: policy.Miss(err.Error()), Dependencies: policy.Dependencies{Gap: policy.WithheldGap("policy "+s.Name, err)}}
}

func (s *slot) finish(j *judgement, object *snapshot.Object) {
	if j.Gap != nil && s.member.Tenant {
		j.Verdict = policy.Failed(fmt.Errorf("%s: %s", j.Gap.Subject, j.Gap.Reason))
		j.Gap = nil
	}
	if j.Gap != nil && !j.FoundDespiteGap {
		j.Verdict = policy.Miss(j.Gap.Subject + " could not be read")
	}
	if (object.Type.IsSecret() || j.SawSecret) && !s.target.Discreet {
		s.withholdSecrets(j, object)
	}
}

// withholdSecrets drops all text that may have been computed from a Secret's values. A policy can
// disguise a value in any way, so searching the text for it would not do.
func (s *slot) withholdSecrets(j *judgement, object *snapshot.Object) {
	reads := new(fields.Set).Add(s.target.VerdictFields, s.target.MessageFields)
	readsValues := s.target.VerdictFields == nil || object.Request() != nil || reads.Reaches("data") || reads.Reaches("stringData") ||
		reads.Reaches("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if !readsValues && !j.SawSecret {
		return
	}
	for i := range j.Violations {
		v := &j.Violations[i]
		if v.Result == finding.Error {
			v.Message = "the rule could not be evaluated; the cause is withheld, as it may quote a Secret"
		} else {
			v.Message = cmp.Or(s.rule(v.Rule).Description, "the rule is broken; its message is withheld, as it may quote a Secret")
		}
		v.Patch = nil
		if len(v.Items) > 0 {
			// Without any item, an exception that lists items would cover whatever offends.
			v.Items = []string{finding.Withheld}
		}
		v.Field = ""
	}
}
