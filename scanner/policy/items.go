package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/kubeassay/assay/internal/text"
)

// The bounds of one violation's items.
const (
	maxItems     = 100
	maxItemBytes = 200
)

// BoundItems sorts items, drops repeats, and bounds their number and length. What is cut off is
// replaced by its hash, so a change beyond the bounds is still a new item, and nobody can hide an
// offender behind a hundred harmless ones. It may reorder its argument.
func BoundItems(items []string) []string {
	for i, item := range items {
		if len(item) > maxItemBytes {
			items[i] = text.Clip(item, maxItemBytes-32) + " " + hashOf(item)
		}
	}
	slices.Sort(items)
	items = slices.Compact(items)
	if len(items) <= maxItems {
		return items
	}
	kept, rest := items[:maxItems-1], items[maxItems-1:]
	bounded := append(slices.Clone(kept), fmt.Sprintf("(%d more) %s", len(rest), hashOf(rest...)))
	slices.Sort(bounded)
	return bounded
}

func hashOf(items ...string) string {
	hash := sha256.New()
	for _, item := range items {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(item), item) // A hash never fails to write.
	}
	return fmt.Sprintf("#%x", hash.Sum(nil)[:8])
}
