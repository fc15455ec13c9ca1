package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow in proportion to what a collection costs, and not to its size as
// Go does. Most of a scan's heap is encoded objects, which hold no pointers and cost nothing to keep.
func paceCollector() {
	debug.SetGCPercent(800) // The first collection comes at 32 MB, which a scan of a few files never reaches.
	afterEachCollection(func() {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		const leastGrowth, largeHeap = 32 << 20, 128 << 20
		live := max(int(samples[0].Value.Uint64()), 4<<20)
		withPointers := int(samples[1].Value.Uint64())
		// Collecting a large heap that often would take longer than the scan, so it may grow by more.
		growth := max(leastGrowth+withPointers/6, (withPointers-largeHeap)/2, live/4)
		debug.SetGCPercent(100 * growth / live)
	})
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}
