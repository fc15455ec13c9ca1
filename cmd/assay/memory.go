package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A scan makes much garbage beside a small cache. So the heap may fill a fixed size before it is
// collected, and past that size it grows by less than Go's default of 100 percent.
const (
	roomyHeap    = 120 << 20
	leastPercent = 70
	mostPercent  = 400
)

// paceCollector sets the collector's goal, and again after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func growthPercent(liveBytes uint64) int {
	return min(max(int(roomyHeap*100/max(liveBytes, 1))-100, leastPercent), mostPercent)
}
