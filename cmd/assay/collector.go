package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
)

// leastGrowthFor is how far the heap may always grow between collections. Two commands judge
// objects many times over, and run where time is shorter than memory.
func leastGrowthFor(args []string) int {
	if len(args) > 0 && (args[0] == "preview" || args[0] == "fix") {
		return 160 << 20
	}
	return 32 << 20
}

// paceCollector lets the heap grow in proportion to what a collection costs, and not to its size as
// Go does. Most of a scan's heap is encoded objects, which hold no pointers and cost nothing to keep.
func paceCollector(leastGrowth int) {
	const largeHeap = 128 << 20
	// The ballast is never touched, so it takes no memory. It spares a small scan all further collections
	// without a high percentage, which would still apply just after a large file has been read.
	var ballast strings.Builder
	ballast.Grow(leastGrowth) // Unlike make, this does not clear the memory, which would touch it.
	afterEachCollection(func() {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		live := max(int(samples[0].Value.Uint64()), leastGrowth)
		runtime.KeepAlive(&ballast)
		withPointers := int(samples[1].Value.Uint64())
		// Collecting a large heap that often would take longer than the scan, so it may grow by more.
		growth := max(leastGrowth+withPointers/6, (withPointers-largeHeap)/2, (live-leastGrowth)/8)
		debug.SetGCPercent(100 * growth / live)
	})
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}
