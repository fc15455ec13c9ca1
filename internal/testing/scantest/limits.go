//go:build !race

package scantest

const (
	// maxGrowth is what any policy may add to the process.
	maxGrowth = 256 << 20
	memoryCap = 2 << 30
)
