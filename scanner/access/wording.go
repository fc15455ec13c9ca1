package access

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeassay/assay/scanner/access/graph"
	"github.com/kubeassay/assay/scanner/finding"
)

// link is what an edge means. A step of a path is one named link, with the links that lead up to it
// and those that say where it ends.
type link struct {
	// step is a name, nextStep, or empty for a link that belongs to the last step.
	step string
	// say adds the link's sentences. It runs only for the paths that are shown, and may be nil.
	say func(*text)
}

// nextStep marks a link that belongs to the step that follows.
const nextStep = "next"

type edge = graph.Edge[link]

// text is a step while it is being worded.
type text struct{ finding.Step }

// say adds a sentence. Every name must be given as a finding.Resource, so that it is listed with
// the step and can be withheld.
func (t *text) say(format string, args ...any) {
	if t.Text != "" {
		t.Text += " "
	}
	t.Text += fmt.Sprintf(format, args...)
	for _, arg := range args {
		if named, ok := arg.(finding.Resource); ok {
			t.list(named)
		}
	}
}

func (t *text) list(named finding.Resource) {
	list := &t.Because
	if named.APIVersion == "" && (named.Kind == rbacv1.UserKind || named.Kind == rbacv1.GroupKind) {
		list = &t.Subjects
	}
	if !slices.Contains(*list, named) {
		*list = append(*list, named)
	}
}

// where words a scope, with a space in front.
func (t *text) where(s scope) string {
	switch s {
	case cluster:
		return " cluster-wide"
	case everyNamespace:
		return " in every namespace"
	}
	namespace := finding.Resource{APIVersion: "v1", Kind: "Namespace", Name: string(s)}
	t.list(namespace)
	return " in " + namespace.String()
}

// sayCan begins most steps: what the role that was just named allows.
func (t *text) sayCan(p *permit, s scope) { t.say("That role can %s%s.", p, t.where(s)) }

func stepsOf(way []*edge) []finding.Step {
	var steps []finding.Step
	current := &text{finding.Step{Because: []finding.Resource{}}}
	for _, e := range way {
		if current.Step.Step != "" && e.Label.step != "" {
			steps = append(steps, current.Step)
			current.Step = finding.Step{Because: []finding.Resource{}}
		}
		if e.Label.step != "" && e.Label.step != nextStep {
			current.Step.Step = e.Label.step
		}
		if e.Label.say != nil {
			e.Label.say(current)
		}
	}
	return append(steps, current.Step)
}
