package scanner

import (
	"hash/maphash"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/policy"
)

// interned keeps one copy of equal judgements. Even very different workloads get the same messages,
// so this saves most of the memory that verdicts take. It saves no time.
type interned struct {
	seed       maphash.Seed
	violations filing[[]policy.Violation]
	judgements filing[*judgement]
}

func newInterned() *interned { return &interned{seed: maphash.MakeSeed()} }

// intern gives a judgement that equals a new one. Its patches are tried once for all objects that are
// given it from then on, if triedOnce is set, and else for each of them.
func (n *interned) intern(j *judgement, triedOnce bool) *judgement {
	var hash maphash.Hash
	hash.SetSeed(n.seed)
	if len(j.Violations) > 0 {
		j.Violations = n.internViolations(j.Violations, &hash)
	}
	if triedOnce && slices.ContainsFunc(j.Violations, func(v policy.Violation) bool { return len(v.Patch) > 0 }) {
		j.patchVerified = make([]atomic.Pointer[bool], len(j.Violations))
		return j
	}
	hash.WriteString(j.Miss)
	for _, answer := range j.Answers {
		maphash.WriteComparable(&hash, answer)
	}
	key := xxh3.Uint128{Lo: hash.Sum64()}
	if known := n.judgements.get(key); known != nil && known.equal(j) {
		return known
	}
	n.judgements.put(key, j)
	return j
}

func (n *interned) internViolations(violations []policy.Violation, hash *maphash.Hash) []policy.Violation {
	for _, v := range violations {
		hash.WriteString(v.Message)
		for _, item := range v.Items {
			hash.WriteString(item)
		}
		for _, step := range v.Patch {
			hash.WriteString(step.Path)
			hash.Write(step.Value)
		}
	}
	key := xxh3.Uint128{Lo: hash.Sum64()}
	if known := n.violations.get(key); reflect.DeepEqual(known, violations) {
		return known
	}
	n.violations.put(key, violations)
	return violations
}
