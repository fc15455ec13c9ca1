package gatekeeper

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

const (
	// regoDeadline bounds one template's evaluation on one object.
	regoDeadline = 5 * time.Second
	// The heap is measured whenever an evaluation may have allocated measureEvery, at stepBytes a step.
	stepBytes    = 1 << 10
	measureEvery = 1 << 20
	// suspectGrowth is the growth of the heap that counts. An evaluation that runs alone gets it twice.
	suspectGrowth = sizes.Limit / 2
)

var errRunAlone = errors.New("the evaluation must run alone")

// watch stops an evaluation that takes too long or too much. OPA asks it before every step.
//
// OPA does not say what an evaluation holds, so the watch measures the heap. Growth may be another
// evaluation's doing, so only one that runs alone is blamed for it.
type watch struct {
	large *policy.LargeEvaluations
	alone bool
	// measuring is set once an evaluation that is not alone has locked large for reading.
	measuring    bool
	literalBytes int
	unmeasured   int
	// baseline is the live heap from which growth counts, and collected the heap after the last collection.
	baseline, collected int

	timer   *time.Timer
	expired atomic.Bool
	resumed time.Time
	spent   time.Duration
	// cause says why the evaluation was stopped.
	cause error
}

func startWatch(world *policy.World, literalBytes int, alone bool) *watch {
	w := &watch{large: world.LargeEvaluations(), alone: alone, literalBytes: literalBytes}
	if alone {
		w.large.Lock()
		_, w.collected = readHeap()
	} else if literalBytes > w.large.Share {
		w.cause = errRunAlone
	}
	w.resumed = time.Now()
	w.timer = time.AfterFunc(regoDeadline, w.Cancel)
	return w
}

func (w *watch) finish() {
	w.timer.Stop()
	w.spent += time.Since(w.resumed)
	if w.alone {
		w.large.Unlock()
	}
	if w.measuring {
		w.large.RUnlock()
	}
}

// Cancel is called at the deadline.
func (w *watch) Cancel() { w.expired.Store(true) }

// Cancelled counts a step, and reports whether the evaluation must stop.
func (w *watch) Cancelled() bool {
	if w.cause == nil && w.expired.Load() {
		w.cause = fmt.Errorf("the Rego did not finish within %s", regoDeadline)
	}
	w.count(stepBytes + w.literalBytes)
	return w.cause != nil
}

// allow is called before a built-in allocates so many bytes.
func (w *watch) allow(name string, bytes int) error {
	switch {
	case w.cause != nil:
	case bytes > sizes.Limit:
		w.cause = fmt.Errorf("%s: %w", name, policy.ErrMemory)
	case bytes > w.large.Share && !w.alone:
		w.cause = errRunAlone
	}
	w.count(bytes)
	return w.cause
}

func (w *watch) count(bytes int) {
	w.unmeasured += bytes
	if w.unmeasured < measureEvery || w.cause != nil {
		return
	}
	w.unmeasured = 0
	if w.alone {
		w.measureAlone()
	} else {
		w.measure()
	}
}

// measure costs next to nothing, as it goes by the collections that happen anyway.
func (w *watch) measure() {
	if !w.measuring {
		w.withoutDeadline(w.large.RLock)
		w.measuring = true
		w.baseline, _ = readHeap()
	}
	if live, _ := readHeap(); live-w.baseline > suspectGrowth {
		w.cause = errRunAlone
	}
}

// measureAlone collects garbage whenever the heap has grown, to see what the evaluation keeps.
func (w *watch) measureAlone() {
	_, allocated := readHeap()
	w.collected = min(w.collected, allocated)
	if allocated-w.collected < suspectGrowth {
		return
	}
	w.withoutDeadline(runtime.GC)
	live, _ := readHeap()
	w.collected = live
	if w.baseline == 0 {
		w.baseline = live
	}
	if live-w.baseline > suspectGrowth {
		w.cause = policy.ErrMemory
	}
}

// withoutDeadline does not count a wait as the evaluation's time.
func (w *watch) withoutDeadline(wait func()) {
	w.timer.Stop()
	w.spent += time.Since(w.resumed)
	wait()
	w.resumed = time.Now()
	w.timer.Reset(regoDeadline - w.spent)
}

// readHeap gives what was live at the last collection, and what is allocated now. Both include the
// stacks, which OPA's steps nest on.
func readHeap() (live, allocated int) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"},
	}
	metrics.Read(samples)
	stacks := 3 * samples[2].Value.Uint64() // A stack grows by being copied into one of twice the size.
	return int(samples[0].Value.Uint64() + stacks), int(samples[1].Value.Uint64() + stacks)
}
