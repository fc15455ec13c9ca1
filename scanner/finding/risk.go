package finding

import "slices"

// Exposure says from where a workload can be reached.
type Exposure string

// The exposures. A workload that is reached only from inside the cluster has none.
const (
	Internet Exposure = "internet"
	Network  Exposure = "network"
)

// Rank orders exposures: the worse is the greater, and none is 0.
func (e Exposure) Rank() int { return 1 + slices.Index([]Exposure{Network, Internet}, e) }

// Goal is what a path leads to.
type Goal string

// The goals.
const (
	ClusterAdmin Goal = "cluster-admin"
	Node         Goal = "node"
	Secrets      Goal = "secrets"
)

// Rank orders goals: the worse is the greater, and none is 0.
func (g Goal) Rank() int { return 1 + slices.Index([]Goal{Secrets, Node, ClusterAdmin}, g) }

// Risk is what a flaw in a workload, or the holder of a binding, could lead to.
type Risk struct {
	Exposure Exposure `json:"exposure,omitempty"`
	// Reaches is the worst goal that a path leads to, and Steps the length of the shortest path there.
	Reaches Goal `json:"reaches,omitempty"`
	Steps   int  `json:"steps,omitempty"`
}

// With gives the worst of two risks: the worse exposure, and the worse goal in the fewest steps.
func (r Risk) With(other Risk) Risk {
	if other.Exposure.Rank() > r.Exposure.Rank() {
		r.Exposure = other.Exposure
	}
	if other.Reaches.Rank() > r.Reaches.Rank() || other.Reaches == r.Reaches && other.Steps < r.Steps {
		r.Reaches = other.Reaches
		r.Steps = other.Steps
	}
	return r
}

// Path is a chain of conditions under which a start could reach a goal.
type Path struct {
	From  Resource `json:"from"`
	To    Goal     `json:"to"`
	Steps []Step   `json:"steps"`
	// Cut is a single change without which the path is gone, if one is known.
	Cut *Cut `json:"cut,omitempty"`
}

// Step is one link of a path.
type Step struct {
	Step string `json:"step"`
	Text string `json:"text"`
	// Because lists the objects that make it so.
	Because []Resource `json:"because"`
}

// Cut is a change to one object that removes paths.
type Cut struct {
	Resource Resource `json:"resource"`
	Change   string   `json:"change"`
}
