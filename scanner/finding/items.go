package finding

import "slices"

// NewItems lists the items that a finding has gained. Where none were known before, as for a
// finding that an older version recorded, its first items are not news.
func NewItems(before, now []string) []string {
	if len(before) == 0 {
		return nil
	}
	return Without(now, before)
}

// Without lists the items of one sorted list that another lacks.
func Without(items, others []string) (rest []string) {
	for _, item := range items {
		if _, found := slices.BinarySearch(others, item); !found {
			rest = append(rest, item)
		}
	}
	return rest
}

// Union merges lists of items into a sorted one. It changes neither.
func Union(items, more []string) []string {
	if len(Without(more, items)) == 0 {
		return items
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(items, more))))
}
