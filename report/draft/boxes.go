package draft

import (
	"slices"
)

// A finding is a point on five axes. An exception lists some values on each and covers every
// combination of them, which makes it a box. It is exact if each point in the box is a chosen finding.
type box [axes]set

const (
	offenceAxis = iota
	clusterAxis
	nameAxis
	namespaceAxis
	kindAxis
	axes
)

func allAxes() []int { return []int{offenceAxis, clusterAxis, nameAxis, namespaceAxis, kindAxis} }

// mostValues on one axis keeps an exception small enough for a reviewer, and for kubectl apply.
const mostValues = 500

// fewest merges boxes along each of the axes in turn, and tries every order of them. The smallest
// cover of all is NP-hard to find, and this one is at least as small as one box for each object.
func fewest(boxes []box, axes []int) []box {
	best := boxes
	for i, axis := range axes {
		merged := mergeAlong(boxes, axis)
		if len(merged) == len(boxes) {
			continue
		}
		merged = fewest(merged, slices.Delete(slices.Clone(axes), i, i+1))
		if len(merged) < len(best) {
			best = merged
		}
	}
	return best
}

// mergeAlong joins the boxes that are equal on all other axes. That adds no point.
func mergeAlong(boxes []box, axis int) (merged []box) {
	var values [][]int
	places := map[box]int{}
	for _, b := range boxes {
		own := b[axis].numbers()
		b[axis] = ""
		place, found := places[b]
		if !found || len(values[place])+len(own) > mostValues {
			place = len(merged)
			places[b] = place
			merged = append(merged, b)
			values = append(values, nil)
		}
		values[place] = append(values[place], own...)
	}
	for place := range merged {
		merged[place][axis] = newSet(values[place]...)
	}
	return merged
}
