package access

import (
	"maps"
	"slices"

	"github.com/kubeassay/assay/scanner/access/inventory"
)

// nodes says which pods can share a node. It keeps pools apart: root on one gives nothing of another.
type nodes struct {
	byKey map[string]*placement
	// byName has the placement that is tied to each node, and anywhere is that of a pod's creator,
	// who chooses any node.
	byName   map[string]*placement
	anywhere *placement
	// only is set where no Nodes are known, and one stands for all.
	only *placement
}

// placement is a set of nodes, and the pods that can be on any of them.
type placement struct {
	key  string
	pods []*pod
	// neighbours hold all placements that share a node with this one.
	neighbours []*placements
}

// placements is a list that many placements share.
type placements struct {
	key        string
	placements []*placement
}

// pool is the nodes that admit the same pods, apart from those tied to one node.
type pool struct{ roaming, tied *placements }

func newNodes(known []*inventory.Node, pods []*pod) *nodes {
	n := &nodes{byKey: map[string]*placement{}, byName: map[string]*placement{}, anywhere: &placement{key: "anywhere"}}
	if len(known) == 0 {
		n.only = n.anywhere
		n.only.pods = pods
		n.only.neighbours = []*placements{{placements: []*placement{n.only}}}
		return n
	}
	known = slices.Clone(known)
	for _, node := range known {
		n.byName[node.Name] = &placement{key: "node " + node.Name}
	}
	var roaming []*placement
	var admitted []func(*inventory.Node) bool
	for _, p := range pods {
		switch name := p.Placement.NodeName; {
		case name != "" && n.byName[name] == nil:
			known = append(known, &inventory.Node{Name: name})
			n.byName[name] = &placement{key: "node " + name}
		case name == "" && n.byKey[p.Placement.Key] == nil:
			n.byKey[p.Placement.Key] = &placement{key: p.Placement.Key}
			roaming = append(roaming, n.byKey[p.Placement.Key])
			admitted = append(admitted, p.Placement.Admitted())
		}
		on := n.placementOf(p)
		on.pods = append(on.pods, p)
	}
	n.joinInPools(known, roaming, admitted)
	return n
}

func (n *nodes) joinInPools(known []*inventory.Node, roaming []*placement, admitted []func(*inventory.Node) bool) {
	pools := map[string]pool{}
	signature := make([]byte, len(roaming))
	for _, node := range known {
		for i := range roaming {
			signature[i] = 0
			if admitted[i](node) {
				signature[i] = 1
			}
		}
		if _, found := pools[string(signature)]; !found {
			pools[string(signature)] = newPool(string(signature), roaming)
		}
		pool := pools[string(signature)]
		tied := n.byName[node.Name]
		tied.neighbours = []*placements{pool.roaming, {key: tied.key, placements: []*placement{tied}}}
		if len(tied.pods) > 0 {
			pool.tied.placements = append(pool.tied.placements, tied)
		}
	}
	// The order of neighbours chooses among equally short paths, so it must not follow the nodes'
	// names, which change whenever one is replaced.
	for _, signature := range slices.Backward(slices.Sorted(maps.Keys(pools))) {
		pool := pools[signature]
		for _, on := range append(slices.Clip(pool.roaming.placements), n.anywhere) {
			on.neighbours = append(on.neighbours, pool.roaming, pool.tied)
		}
	}
}

// newPool takes a byte for each placement, which is 1 where the pool admits it.
func newPool(signature string, roaming []*placement) pool {
	p := pool{&placements{key: "roaming " + signature}, &placements{key: "tied " + signature}}
	for i, on := range roaming {
		if signature[i] == 1 {
			p.roaming.placements = append(p.roaming.placements, on)
		}
	}
	return p
}

func (n *nodes) placementOf(p *pod) *placement {
	if n.only != nil || p.Placement.NodeName != "" {
		return n.named(p.Placement.NodeName)
	}
	return n.byKey[p.Placement.Key]
}

// named gives the placement of one node, or nil where there is no such node.
func (n *nodes) named(name string) *placement {
	if n.only != nil {
		return n.only
	}
	return n.byName[name]
}
