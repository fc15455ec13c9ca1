package graph_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/access/graph"
)

// distances relaxes every edge until nothing changes, which is slow and plainly right.
func distances(g *graph.Graph[[]graph.Cut], size int, without graph.Cut) map[graph.Vertex]int32 {
	known := map[graph.Vertex]int32{0: 0}
	for range size {
		for from := range graph.Vertex(size) {
			for _, e := range g.Edges(from) {
				rest, reached := known[e.To]
				best, found := known[from]
				if reached && !slices.Contains(e.Label, without) && (!found || int32(e.Cost)+rest < best) {
					known[from] = int32(e.Cost) + rest
				}
			}
		}
	}
	return known
}

func TestWaysAndCutsEqualAPlainSearch(t *testing.T) {
	const cuts = 5
	rapid.Check(t, func(t *rapid.T) {
		g := &graph.Graph[[]graph.Cut]{} // Each edge is labelled with its cuts.
		size := rapid.IntRange(2, 12).Draw(t, "size")
		for range size {
			g.NewVertex()
		}
		for range rapid.IntRange(0, 30).Draw(t, "edges") {
			from := rapid.IntRange(1, size-1).Draw(t, "from")
			to := rapid.IntRange(0, size-1).Draw(t, "to")
			e := graph.Edge[[]graph.Cut]{To: graph.Vertex(to), Cost: rapid.Int16Range(0, 3).Draw(t, "cost")}
			if to >= from {
				e.Cost++ // Edges of no cost must form no loop.
			}
			for _, cut := range rapid.SliceOfN(rapid.IntRange(0, cuts-1), 0, 2).Draw(t, "cuts") {
				e.Label = append(e.Label, graph.Cut(cut))
			}
			g.Add(graph.Vertex(from), e, e.Label...)
		}
		tree := g.Search(0)
		whole := distances(g, size, -1)
		for v := range graph.Vertex(size) {
			var walked int32
			for _, e := range tree.Way(v) {
				walked += int32(e.Cost)
			}
			want, reaches := whole[v]
			got, reached := tree.Distance(v)
			if reached != reaches || reaches && (got != want || walked != want) {
				t.Fatalf("vertex %d is %d away by a way of %d, want %d", v, got, walked, want)
			}
		}
		for cut := range graph.Cut(cuts) {
			left := distances(g, size, cut)
			var want []graph.Vertex
			for v := range graph.Vertex(size) {
				_, before := whole[v]
				if _, after := left[v]; before && !after {
					want = append(want, v)
				}
			}
			if got := slices.Sorted(slices.Values(tree.Without(cut))); !slices.Equal(got, want) {
				t.Fatalf("cut %d loses %v, want %v", cut, got, want)
			}
		}
	})
}
