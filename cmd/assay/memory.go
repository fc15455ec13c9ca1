package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A scan makes much garbage beside a small cache. So a small heap may fill a fixed room before it
// is collected, and a large one grows by less than Go's default of 100 percent.
const (
	room         = 160 << 20
	smallHeap    = 80 << 20
	smallPercent = 400
	largePercent = 70
)

// paceCollector holds the heap to the room by a memory limit. A larger percentage alone would
// overshoot, as it can be lowered only after a collection.
func paceCollector() {
	given := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(given, room))
	debug.SetGCPercent(smallPercent)
	onceLive(smallHeap, func() {
		debug.SetGCPercent(largePercent)
		debug.SetMemoryLimit(given)
	})
}

// onceLive calls then after the first collection that leaves more than so many bytes.
func onceLive(bytes uint64, then func()) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() > bytes {
		then()
		return
	}
	runtime.AddCleanup(new(*byte), func(struct{}) { onceLive(bytes, then) }, struct{}{})
}
