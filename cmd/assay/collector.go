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
		const leastGrowth = 32 << 20
		live := max(samples[0].Value.Uint64(), 4<<20)
		withPointers := samples[1].Value.Uint64()
		// With very many findings, memory is scarcer than the time that collections take.
		growth := max(min(withPointers*3/4, leastGrowth+withPointers/6), leastGrowth)
		debug.SetGCPercent(int(max(100*growth/live, 1)))
	})
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}
