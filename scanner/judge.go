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

	"github.com/kubeassay/assay/internal/parallel"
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
	// cures holds, for each violation, whether its patch was seen to clear it. It is nil where
	// objects that share the judgement may differ in what the policy reads.
	cures []atomic.Pointer[bool]
}

func (j *judgement) equal(other *judgement) bool {
	return slices.Equal(j.Answers, other.Answers) && j.Gap == other.Gap && j.Miss == other.Miss && j.Risk == other.Risk &&
		len(j.Violations) == len(other.Violations) && slices.Equal(j.Skipped, other.Skipped) &&
		(len(j.Violations) == 0 || reflect.DeepEqual(j.Violations, other.Violations))
}

// objectsOf returns the objects of a need that can be judged: none where the view is not current.
func objectsOf(snap *snapshot.Snapshot, t *snapshot.Type, need snapshot.Need) []*snapshot.Object {
	table := snap.Table(need)
	switch {
	case table == nil || table.Err != nil:
		return nil
	case !t.IsNamespace() || need.Namespace == "":
		return table.In(need.Namespace)
	}
	if namespace := table.Get("", need.Namespace); namespace != nil {
		return []*snapshot.Object{namespace}
	}
	return nil
}

// judge fills in the rows, taking over from the last scan all that still stands.
func (s *scan) judge(last *scan) {
	s.rows, s.idle = map[schema.GroupVersionResource][]*row{}, map[objectKey]bool{}
	for _, b := range s.plan.batches {
		var rows []*row
		earlier := last.rows[b.resource]
		for _, need := range b.needs {
			for _, object := range objectsOf(s.snap, b.typ, need) {
				if s.leaveIdle(object) {
					continue
				}
				// Both lists are sorted, so the object's earlier row is at the head if it has one.
				for len(earlier) > 0 && snapshot.Compare(earlier[0].object, object) < 0 {
					earlier = earlier[1:]
				}
				if len(earlier) > 0 && earlier[0].object == object {
					rows = append(rows, earlier[0])
				} else {
					rows = append(rows, &row{object: object})
				}
			}
		}
		verdicts := newMemo(b)
		// Replicas lie side by side, and a core that has a run of them judges only the first.
		runs := slices.Collect(slices.Chunk(rows, 64))
		parallel.For(len(runs), func(i int) {
			w := &worker{memo: verdicts}
			for k, r := range runs[i] {
				runs[i][k] = s.refresh(r, b, w)
			}
		})
		s.rows[b.resource] = rows
	}
}

// leaveIdle reports whether an object is a leftover that its owner stands for.
func (s *scan) leaveIdle(object *snapshot.Object) bool {
	if !object.Idle {
		return false
	}
	top := s.owners.top(object).key
	s.idle[top] = true
	return top != keyOf(object)
}

// stands reports whether a judgement holds in this scan too.
func (s *scan) stands(j *judgement) bool {
	return j != nil && j.Gap == nil && (len(j.Answers) == 0 || s.world.Confirms(j.Answers))
}

// refresh returns the row itself where all of it stands, and else a new one.
func (s *scan) refresh(old *row, b *batch, w *worker) *row {
	if old.batch == b && !slices.ContainsFunc(old.judgements, func(j *judgement) bool { return !s.stands(j) }) || s.world.Context.Err() != nil {
		return old
	}
	fresh := &row{object: old.object, batch: b, judgements: make([]*judgement, len(b.slots))}
	fresh.owned = s.owners.top(old.object).key != keyOf(old.object)
	for i := range b.slots {
		if j := old.judgementOf(b.slots[i].member.Policy, i); s.stands(j) && (fresh.owned || !old.owned) {
			fresh.judgements[i] = j
		}
	}
	if !slices.Contains(fresh.judgements, nil) {
		return fresh
	}
	in, err := s.input(old.object, b)
	if err != nil {
		fresh.judgements = slices.Repeat([]*judgement{{Verdict: policy.Failed(fmt.Errorf("the object cannot be decoded: %w", err))}}, len(b.slots))
		return fresh
	}
	fresh.judgements = w.fill(fresh.judgements, in, fresh.owned)
	return fresh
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
	if j.Verdict = s.member.Judge(in); j.Overrun > 0 {
		in.World.Overrun(s.member.Policy, j.Overrun)
	}
	return j
}

func (s *slot) finish(j *judgement, object *snapshot.Object) {
	if j.Gap != nil && s.member.Tenant {
		j.Verdict, j.Gap = policy.Failed(fmt.Errorf("%s: %s", j.Gap.Subject, j.Gap.Reason)), nil
	}
	if j.Gap != nil {
		j.Verdict = policy.Miss(j.Gap.Subject + " could not be read")
	}
	if object.Type.IsSecret() || j.SawSecret {
		s.withholdSecrets(j, object)
	}
	if s.keyed != nil && slices.ContainsFunc(j.Violations, func(v policy.Violation) bool { return len(v.Patch) > 0 }) {
		j.cures = make([]atomic.Pointer[bool], len(j.Violations))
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
		v.Patch, v.Field = nil, ""
	}
}
