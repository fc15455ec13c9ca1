package finding

import (
	"slices"
	"strings"
)

// PathsPolicy is the policy that works out each Risk and Path.
const PathsPolicy = "attack-paths"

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
	if other == (Risk{}) { // So it is for nearly every verdict.
		return r
	}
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
	// Vulnerabilities has the ids of the fixable critical ones in an exposed start, which may be the way in.
	Vulnerabilities []string `json:"vulnerabilities,omitempty"`
}

// StepNames gives the path in short: "load-balancer, token, grant".
func (p *Path) StepNames() string {
	var names []string
	for _, step := range p.Steps {
		names = append(names, step.Step)
	}
	return strings.Join(names, ", ")
}

// NeedsSecrets reports whether only a scan that reads Secrets can find the path. It may be nil.
func (p *Path) NeedsSecrets() bool {
	return p != nil && slices.ContainsFunc(p.Steps, func(step Step) bool { return step.NeedsSecrets })
}

// Step is one link of a path.
type Step struct {
	Step string `json:"step"`
	// Text names nothing but what Because and Subjects list, each as Resource.String gives it.
	Text string `json:"text"`
	// Because lists the objects that make it so.
	Because []Resource `json:"because"`
	// Subjects lists the Users and Groups in the text, which are no objects.
	Subjects []Resource `json:"subjects,omitempty"`
	// NeedsSecrets is set where the step rests on which Secrets exist.
	NeedsSecrets bool `json:"-"`
}

// Cut is a change to one object that removes paths.
type Cut struct {
	Resource Resource `json:"resource"`
	// Change says what to do to the object, and holds no object's name.
	Change string `json:"change"`
}

// Withheld stands in for a name that a viewer may not see.
const Withheld = "(withheld)"

// Within returns a copy for someone who may see only some namespaces, and the objects in own.
// Every other name is withheld, in the texts too. What stays is a User or Group that the path
// starts from, and the names of the roles that every cluster has.
func (p *Path) Within(namespaces []string, own ...Resource) *Path {
	if p == nil {
		return nil
	}
	show := func(r Resource) Resource {
		switch {
		case slices.Contains(own, r), r == p.From && r.Namespace == "":
		case r.Namespace != "" && slices.Contains(namespaces, r.Namespace):
		case r.Kind == "Namespace" && slices.Contains(namespaces, r.Name):
		case r.Kind == "ClusterRole" && slices.Contains([]string{"cluster-admin", "admin", "edit", "view"}, r.Name):
		default:
			return Resource{APIVersion: r.APIVersion, Kind: r.Kind, Name: Withheld}
		}
		return r
	}
	shown := &Path{From: show(p.From), To: p.To}
	if shown.From == p.From {
		shown.Vulnerabilities = p.Vulnerabilities
	}
	for _, step := range p.Steps {
		shown.Steps = append(shown.Steps, step.renamed(show))
	}
	if p.Cut != nil {
		shown.Cut = &Cut{Resource: show(p.Cut.Resource), Change: p.Cut.Change}
	}
	return shown
}

func (s Step) renamed(rename func(Resource) Resource) Step {
	// One name may begin with another, so the longest is tried first.
	named := slices.Concat(s.Because, s.Subjects)
	slices.SortFunc(named, func(a, b Resource) int { return len(b.String()) - len(a.String()) })
	var pairs []string
	for _, r := range named {
		pairs = append(pairs, r.String(), rename(r).String())
	}
	renamed := Step{Step: s.Step, Text: strings.NewReplacer(pairs...).Replace(s.Text), Because: []Resource{}}
	for _, r := range s.Because {
		renamed.Because = append(renamed.Because, rename(r))
	}
	for _, r := range s.Subjects {
		renamed.Subjects = append(renamed.Subjects, rename(r))
	}
	return renamed
}
