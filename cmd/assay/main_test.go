package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	paceCollector()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 500 {
		runtime.GC()
		metrics.Read(percent)
		if percent[0].Value.Uint64() == 80 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("the heap may still grow by %d%% between collections", percent[0].Value.Uint64())
}
