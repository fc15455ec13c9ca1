package scanner

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// keyReads is a set of reads that verdicts are filed under.
type keyReads struct {
	*fields.Set
	// A policy may take these from the object's identity, which a file's content can lack.
	name, namespace bool
}

func newKeyReads(reads *fields.Set) *keyReads {
	return &keyReads{reads, reads.Reaches("metadata", "name"), reads.Reaches("metadata", "namespace")}
}

// memo holds the verdicts of one batch during one scan, by a hash of what each policy reads.
type memo struct {
	// seed is random, so that nobody can craft an object that hashes like a compliant one.
	seed  uint64
	batch *batch
	// slots has each policy's verdicts. rows has those of all the policies in batch.common at once,
	// which spares a replica all hashes but one.
	slots []filing[*judgement]
	rows  filing[[]*judgement]
	// withheld has the results of withheldFrom, by the address of the first place.
	withheld sync.Map
	*interned
}

func newMemo(b *batch) *memo {
	return &memo{seed: rand.Uint64(), batch: b, interned: newInterned(), slots: make([]filing[*judgement], len(b.slots))}
}

// worker uses a memo for a run of objects, on one goroutine.
type worker struct {
	*memo
	buffer []byte
	// previous has the judgements of the object before.
	previous []*judgement
	// last is that object's row.
	last *row
}

// replicaOf gives the row before, if its pod has the same owner and is a replica. Such a pod is seldom decoded.
func (m *worker) replicaOf(s *scan, r *row) *row {
	last := m.last
	if last == nil || last.batch != r.batch || !r.owned || !r.object.IsReplicaOf(last.object) || r.object.Withheld != nil ||
		s.owners.top(r.object).key != s.owners.top(last.object).key {
		return nil
	}
	return last
}

// withheldFrom has a judgement for each policy that needs what a stored object lacks. Most objects
// lack the same places, and the source gives those one list.
func (m *memo) withheldFrom(object *snapshot.Object) []*judgement {
	if len(object.Withheld) == 0 {
		return nil
	}
	if known, found := m.withheld.Load(&object.Withheld[0]); found {
		return known.([]*judgement)
	}
	judgements := make([]*judgement, len(m.batch.slots))
	for i := range judgements {
		if err := m.batch.slots[i].target.WithheldFrom(object); err != nil {
			judgements[i] = m.batch.slots[i].withheld(err)
		}
	}
	m.withheld.Store(&object.Withheld[0], judgements)
	return judgements
}

// share gives replicas one list.
func (m *worker) share(judgements []*judgement) []*judgement {
	if !slices.Equal(judgements, m.previous) {
		m.previous = judgements
	}
	return m.previous
}

// fill judges an object by each policy that has no judgement yet. An owned object may share the
// violations of another that breaks a rule in the same way, since its own message is seldom reported.
func (m *worker) fill(judgements []*judgement, in *policy.Input, owned bool) []*judgement {
	reusable := in.Object.Request() == nil
	var key xxh3.Uint128
	var alike []*judgement
	if reusable && m.batch.common != nil && owned {
		key = m.hash('r', m.batch.common, in)
		alike = m.rows.get(key)
	}
	for i := range judgements {
		switch s := &m.batch.slots[i]; {
		case judgements[i] != nil:
		case s.keyed == nil || !reusable:
			judgements[i] = m.intern(s.evaluate(in), false)
		case alike != nil && s.common:
			judgements[i] = alike[i]
		default:
			judgements[i] = m.judge(i, in, owned)
		}
	}
	judgements = m.share(judgements)
	if alike == nil && key != (xxh3.Uint128{}) {
		m.rows.put(key, judgements)
	}
	return judgements
}

// judge gives the verdict of an earlier object that the policy cannot tell from this one, or else
// runs the policy.
func (m *worker) judge(i int, in *policy.Input, owned bool) *judgement {
	s, filed := &m.batch.slots[i], &m.slots[i]
	key := m.hash('k', s.keyed, in)
	j := filed.get(key)
	if j != nil && (owned || s.worded == nil || len(j.Violations) == 0) {
		return j
	}
	if j != nil {
		key = m.hash('w', s.worded, in)
		if worded := filed.get(key); worded != nil {
			return worded
		}
	}
	j = m.intern(s.evaluate(in), true)
	filed.put(key, j)
	return j
}

// verifyPatch reports whether a violation's patch clears it. Objects that share a judgement from the
// memo look alike to the policy, and stay so under one patch, so it is tried on only one of them.
func (j *judgement) verifyPatch(violation int, try func() bool) bool {
	if j.patchVerified == nil {
		return try()
	}
	if known := j.patchVerified[violation].Load(); known != nil {
		return *known
	}
	clears := try()
	j.patchVerified[violation].Store(&clears)
	return clears
}

func (m *worker) hash(purpose byte, reads *keyReads, in *policy.Input) xxh3.Uint128 {
	object := in.Object
	key := append(append(m.buffer[:0], purpose), object.Version...)
	if object.Scheduled {
		key = append(key, 1)
	}
	if object.Unnamed {
		key = append(key, 2)
	}
	key = append(key, 0)
	if reads.namespace {
		key = append(key, object.Namespace...)
	}
	key = append(key, 0)
	if reads.name {
		key = append(key, object.Name...)
	}
	m.buffer = reads.Append(append(key, 0), in.Content())
	return xxh3.Hash128Seed(m.buffer, m.seed)
}

type filing[T any] struct {
	mutex sync.Mutex
	filed map[xxh3.Uint128]T
}

func (f *filing[T]) get(key xxh3.Uint128) T {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.filed[key]
}

func (f *filing[T]) put(key xxh3.Uint128, value T) {
	// Replicas are judged one after another, so forgetting now and then costs little, and bounds
	// the memory where no two objects are alike.
	const most = 1 << 12
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.filed == nil || len(f.filed) >= most {
		f.filed = map[xxh3.Uint128]T{}
	}
	f.filed[key] = value
}
