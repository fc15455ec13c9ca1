package main

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// If the pace were set only once, the heap could go on growing ninefold between collections.
func TestThePaceIsSetAfterEveryCollection(t *testing.T) {
	var calls atomic.Int64
	afterEachCollection(func() { calls.Add(1) })
	for i := 0; i < 500 && calls.Load() < 3; i++ {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	if calls.Load() < 3 {
		t.Errorf("it was set %d times", calls.Load())
	}
}
