package policy

import (
	"errors"
	"runtime"
	"sync"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// ErrMemory ends an evaluation that would hold more than sizes.Limit.
var ErrMemory = errors.New("the policy needs more than 64 MiB of memory for one object")

// Budget is the memory of one evaluation. Small evaluations run on all cores. One that outgrows its
// core's share waits until it is the only large one, so more cores do not mean more memory.
type Budget struct {
	World *World
	held  int
	alone bool
}

// LargeEvaluations is what the evaluations of one scan share.
type LargeEvaluations struct {
	// RWMutex is locked by an evaluation that needs more than Share. One that measures the heap, and
	// so must not run beside such an evaluation, locks it for reading.
	sync.RWMutex
	Share int
}

// LargeEvaluations gives the scan's lock on large evaluations.
func (w *World) LargeEvaluations() *LargeEvaluations {
	type key struct{}
	return Shared(w, key{}, func() *LargeEvaluations {
		return &LargeEvaluations{Share: sizes.Limit / 4 / runtime.GOMAXPROCS(0)}
	})
}

// Allow is called before an operation allocates so many bytes.
func (b *Budget) Allow(bytes int) error {
	const negligible = 32 << 10
	switch total := b.held + bytes; {
	case total > sizes.Limit:
		return ErrMemory
	case total > negligible && !b.alone && total > b.World.LargeEvaluations().Share:
		b.World.LargeEvaluations().Lock()
		b.alone = true
	}
	return nil
}

// Hold counts bytes until the evaluation ends, since nothing tells when a value is dropped.
func (b *Budget) Hold(bytes int) error {
	err := b.Allow(bytes)
	if err == nil {
		b.held += bytes
	}
	return err
}

// Release ends the evaluation.
func (b *Budget) Release() {
	if b.alone {
		b.alone = false
		b.World.LargeEvaluations().Unlock()
	}
}
