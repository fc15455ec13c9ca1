package scanner

import (
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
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
	slots []memoSlot
}

type memoSlot struct {
	mutex sync.Mutex
	filed map[xxh3.Uint128]*judgement
}

func newMemo(slots int) *memo {
	return &memo{seed: rand.Uint64(), slots: make([]memoSlot, slots)} //nolint:gosec // The runtime seeds it unpredictably.
}

// judge gives the verdict of an earlier object that the policy cannot tell from this one, or else
// runs the policy. A violation is shared only where its messages would be the same too.
func (m *memo) judge(i int, s *slot, in *policy.Input) *judgement {
	if s.keyed == nil || in.Object.Request() != nil {
		return s.evaluate(in)
	}
	filed := &m.slots[i]
	key := m.hash('k', s.keyed, in)
	j := filed.get(key)
	if j == nil {
		j = s.evaluate(in)
		if filed.put(key, j); s.worded != nil && len(j.Violations) > 0 {
			filed.put(m.hash('w', s.worded, in), j)
		}
		return j
	}
	if s.worded == nil || len(j.Violations) == 0 {
		return j
	}
	key = m.hash('w', s.worded, in)
	if j = filed.get(key); j == nil {
		j = s.evaluate(in)
		filed.put(key, j)
	}
	return j
}

type keyBuffer struct{ bytes []byte }

func (m *memo) hash(purpose byte, reads *keyReads, in *policy.Input) xxh3.Uint128 {
	buffer := policy.Form(in, func(*policy.Input) *keyBuffer { return &keyBuffer{make([]byte, 0, 1024)} })
	object := in.Object
	key := append(append(buffer.bytes[:0], purpose), object.Version...)
	if object.Scheduled {
		key = append(key, 1)
	}
	if object.Unnamed {
		key = append(key, 2)
	}
	if key = append(key, 0); reads.namespace {
		key = append(key, object.Namespace...)
	}
	if key = append(key, 0); reads.name {
		key = append(key, object.Name...)
	}
	buffer.bytes = reads.Append(append(key, 0), in.Content())
	return xxh3.Hash128Seed(buffer.bytes, m.seed)
}

func (s *memoSlot) get(key xxh3.Uint128) *judgement {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.filed[key]
}

func (s *memoSlot) put(key xxh3.Uint128, j *judgement) {
	// Replicas are judged one after another, so forgetting now and then costs little, and bounds
	// the memory where no two objects are alike.
	const most = 1 << 14
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.filed == nil || len(s.filed) >= most {
		s.filed = map[xxh3.Uint128]*judgement{}
	}
	s.filed[key] = j
}
