package main

import (
	"errors"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/kubeassay/assay/internal/scantest"
)

func TestAHeapThatOutgrowsItsRoomGetsTheGivenLimitBack(t *testing.T) {
	const given = 8 << 30
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(given))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	paceCollector()
	held := make([]byte, smallHeap+1)
	scantest.Eventually(t, func() error {
		if runtime.GC(); debug.SetMemoryLimit(-1) != given {
			return errors.New("the heap is still held to its room")
		}
		return nil
	})
	if runtime.KeepAlive(held); debug.SetGCPercent(100) != largePercent {
		t.Error("a large heap still grows as a small one does")
	}
}
