package scanner

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// exceptionMatcher applies exceptions to the findings of one group.
type exceptionMatcher struct {
	scan     *scan
	group    *group
	subjects map[*snapshot.Object]*subject
}

// subject is a reported object, and whether each exception that was tried covers it.
type subject struct {
	input  *policy.Input
	covers map[policy.Exception]bool
}

// apply gives the finding the exception that lasts longest, among those in force.
func (m *exceptionMatcher) apply(f *finding.Finding, e *evidence) {
	_, _, v := e.speaker()
	if !e.accountable {
		f.Exception = v.Exception
		m.group.excepting = append(m.group.excepting, v.Exception.Name)
	}
	for _, exception := range m.scan.plan.set.Exceptions {
		if !exception.Names(f.Policy, f.Rule) && !exception.Names(f.Policy, v.Rule) ||
			slices.ContainsFunc(e.subjects, func(object *snapshot.Object) bool { return !m.covered(exception, object) }) {
			continue
		}
		described := exception.Describe().Exception
		m.group.excepting = append(m.group.excepting, described.Name)
		if !described.ExpiredAt(m.scan.world.Now) && (f.Exception == nil || outlasts(described, *f.Exception)) {
			f.Exception = &described
		}
	}
}

func outlasts(a, b finding.Exception) bool {
	return !b.Expires.IsZero() && (a.Expires.IsZero() || a.Expires.After(b.Expires))
}

func (m *exceptionMatcher) covered(exception policy.Exception, object *snapshot.Object) bool {
	if m.subjects == nil {
		m.subjects = map[*snapshot.Object]*subject{}
	}
	s := m.subjects[object]
	if s == nil {
		s = &subject{m.input(object), map[policy.Exception]bool{}}
		m.subjects[object] = s
	}
	covers, known := s.covers[exception]
	if !known && s.input != nil {
		covers = exception.Covers(s.input)
		dependencies := s.input.TakeDependencies()
		m.group.answers = append(m.group.answers, dependencies.Answers...)
		if dependencies.Gap != nil {
			covers, m.group.exceptionGap, m.group.undecided = false, dependencies.Gap, append(m.group.undecided, exception.Describe().Name)
		}
		s.covers[exception] = covers
	}
	return covers
}

// input presents the reported object. One that was not read has only its identity.
func (m *exceptionMatcher) input(object *snapshot.Object) *policy.Input {
	g, world := m.group, m.scan.world
	if object != nil {
		in, _ := policy.NewInput(world, object, m.scan.plan.exceptionReads) // What cannot be decoded is not excepted.
		return in
	}
	kind := schema.FromAPIVersionAndKind(g.apiVersion, g.key.kind)
	t := &snapshot.Type{GroupResource: schema.GroupResource{Group: kind.Group}, Kind: kind.Kind, Namespaced: g.key.namespace != ""}
	stub := &snapshot.Object{Type: t, Version: kind.Version, Namespace: g.key.namespace, Name: g.key.name, Unread: true}
	in, _ := policy.NewDecodedInput(world, stub, &unstructured.Unstructured{}, fields.Everything()) // Unstructured needs no converting.
	return in
}
