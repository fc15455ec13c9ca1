//go:build race

package scantest

const (
	// The race detector slows the collector, so more garbage builds up.
	maxGrowth = 512 << 20
	// It also maps six times the heap for itself, which the kernel counts.
	memoryCap = 14 << 30
)
