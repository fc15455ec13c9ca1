// Package graph finds the shortest ways to a goal, and works out which are lost without a cut. It
// knows nothing of Kubernetes.
package graph

import (
	"container/heap"
	"math"
	"slices"
)

// Vertex is a place in a graph.
type Vertex int32

// Nowhere stands for any vertex that no edge would leave. An edge to it is not kept.
const Nowhere Vertex = -1

// Cut is a change that takes some edges away. Cuts are numbered from 0.
type Cut int32

// Edge leads to a vertex. Edges of no cost must form no loop.
type Edge[L any] struct {
	To   Vertex
	Cost int16
	// isCut is set while Without takes the edge away.
	isCut bool
	Label L
}

// Graph is directed. The zero value is empty. Nothing may be added after the first search.
type Graph[L any] struct {
	out [][]Edge[L]
	// in has the edges that lead to each vertex, and byCut those that each cut takes away.
	in    [][]edgeAt
	byCut [][]edgeAt
}

// edgeAt locates an edge.
type edgeAt struct {
	from  Vertex
	index int32
}

// NewVertex adds a vertex.
func (g *Graph[L]) NewVertex() Vertex {
	g.out = append(g.out, nil)
	return Vertex(len(g.out) - 1)
}

// Add adds an edge, which each of the cuts takes away by itself. Of equally short ways, that whose
// edges were added first is chosen.
func (g *Graph[L]) Add(from Vertex, edge Edge[L], cuts ...Cut) {
	if edge.To == Nowhere {
		return
	}
	for _, cut := range cuts {
		for int(cut) >= len(g.byCut) {
			g.byCut = append(g.byCut, nil)
		}
		g.byCut[cut] = append(g.byCut[cut], edgeAt{from, int32(len(g.out[from]))})
	}
	g.out[from] = append(g.out[from], edge)
}

// Edges lists those that leave a vertex.
func (g *Graph[L]) Edges(from Vertex) []Edge[L] { return g.out[from] }

func (g *Graph[L]) edge(at edgeAt) *Edge[L] { return &g.out[at.from][at.index] }

func (g *Graph[L]) index() {
	g.in = make([][]edgeAt, len(g.out))
	for from, edges := range g.out {
		for i := range edges {
			g.in[edges[i].To] = append(g.in[edges[i].To], edgeAt{Vertex(from), int32(i)})
		}
	}
}

func (g *Graph[L]) markCut(cut Cut, isCut bool) {
	for _, at := range g.byCut[cut] {
		g.edge(at).isCut = isCut
	}
}

const unreached = math.MaxInt32

// Tree is the shortest way to one goal from every vertex that has any.
type Tree[L any] struct {
	graph    *Graph[L]
	distance []int32
	// next is the index of the edge that each vertex's way begins with, or -1.
	next []int32
	// lost is scratch space for Without.
	lost []bool
}

// Search works back from a goal.
func (g *Graph[L]) Search(goal Vertex) *Tree[L] {
	if g.in == nil {
		g.index()
	}
	t := &Tree[L]{
		graph: g, distance: slices.Repeat([]int32{unreached}, len(g.out)), next: slices.Repeat([]int32{-1}, len(g.out)),
		lost: make([]bool, len(g.out)),
	}
	t.distance[goal] = 0
	for waiting := (&queue{{goal, 0}}); waiting.Len() > 0; {
		nearest := heap.Pop(waiting).(queued)
		if nearest.distance > t.distance[nearest.vertex] {
			continue
		}
		for _, at := range g.in[nearest.vertex] {
			switch distance := nearest.distance + int32(g.edge(at).Cost); {
			case distance < t.distance[at.from]:
				t.distance[at.from] = distance
				t.next[at.from] = at.index
				heap.Push(waiting, queued{at.from, distance})
			case distance == t.distance[at.from]:
				t.next[at.from] = min(t.next[at.from], at.index)
			}
		}
	}
	return t
}

// Distance is the cost of the shortest way from a vertex, if there is one.
func (t *Tree[L]) Distance(from Vertex) (int32, bool) {
	return t.distance[from], t.distance[from] != unreached
}

// Way lists the edges of the shortest way from a vertex.
func (t *Tree[L]) Way(from Vertex) []*Edge[L] {
	var way []*Edge[L]
	for t.next[from] >= 0 {
		edge := t.graph.edge(edgeAt{from, t.next[from]})
		way = append(way, edge)
		from = edge.To
	}
	return way
}

// Without searches again with a cut's edges taken away, and lists the vertices that then have no
// way to the goal. It visits only those whose shortest way the cut breaks, so trying every cut
// costs about as much as a few whole searches.
func (t *Tree[L]) Without(cut Cut) []Vertex {
	g := t.graph
	if int(cut) >= len(g.byCut) {
		return nil
	}
	g.markCut(cut, true)
	defer g.markCut(cut, false)

	var broken []Vertex
	markBroken := func(edges []edgeAt) {
		for _, at := range edges {
			if t.next[at.from] == at.index && !t.lost[at.from] {
				t.lost[at.from] = true
				broken = append(broken, at.from)
			}
		}
	}
	markBroken(g.byCut[cut])
	for i := 0; i < len(broken); i++ { //nolint:intrange // The list grows as it is walked.
		markBroken(g.in[broken[i]])
	}

	var found []Vertex
	for _, v := range broken {
		if slices.ContainsFunc(g.out[v], func(e Edge[L]) bool {
			return t.distance[e.To] != unreached && !t.lost[e.To] && !e.isCut
		}) {
			t.lost[v] = false
			found = append(found, v)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, at := range g.in[found[i]] {
			if t.lost[at.from] && !g.edge(at).isCut {
				t.lost[at.from] = false
				found = append(found, at.from)
			}
		}
	}

	lost := slices.DeleteFunc(broken, func(v Vertex) bool { return !t.lost[v] })
	for _, v := range lost {
		t.lost[v] = false
	}
	return lost
}

type queued struct {
	vertex   Vertex
	distance int32
}

// queue is a heap with the nearest vertex on top.
type queue []queued

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].distance < (*q)[j].distance }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(item any)      { *q = append(*q, item.(queued)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
