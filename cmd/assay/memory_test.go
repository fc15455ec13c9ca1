package main

import "testing"

func TestASmallHeapGetsMoreRoomThanALargeOne(t *testing.T) {
	for megabytes, want := range map[uint64]int{0: 400, 10: 400, 40: 200, 60: 100, 100: 70, 4000: 70} {
		if got := growthPercent(megabytes << 20); got != want {
			t.Errorf("%d MiB may grow by %d percent, want %d", megabytes, got, want)
		}
	}
}
