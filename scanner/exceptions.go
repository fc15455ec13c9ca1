package scanner

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// assignExceptions gives each policy the exceptions that name it. A name that policies of two kinds
// have means neither: an exception that was written for one must not hide the other's findings.
func (p *plan) assignExceptions() {
	p.relayedExceptions = map[string][]policy.Exception{}
	for _, exception := range p.set.Exceptions {
		p.exceptionReads.Add(exception.Reads())
		if clusters := exception.Clusters(); len(clusters) > 0 && !slices.Contains(clusters, p.clusterName) {
			continue
		}
		p.exceptions = append(p.exceptions, exception)
		for _, name := range exception.Policies() {
			var named []*planned
			var qualified []string
			for _, entry := range p.policies {
				if finding.NamesPolicy(name, entry.Kind, entry.Name) && entry.Relay == nil && entry.State != finding.NotAuditable && entry.State != finding.Unsupported {
					named = append(named, entry)
					qualified = append(qualified, finding.QualifiedName(entry.Kind, entry.Name))
				}
			}
			switch {
			case len(named) == 0:
				p.relayedExceptions[name] = append(p.relayedExceptions[name], exception)
			case len(named) > 1:
				p.warnings = append(p.warnings, fmt.Sprintf("the exception %s covers nothing of %q, since several policies have that name: write %s",
					exception.Describe().Name, name, strings.Join(qualified, " or ")))
			case len(named) == 1 && !slices.Contains(named[0].exceptions, exception):
				named[0].exceptions = append(named[0].exceptions, exception)
				p.warnOfFormerNames(exception, named[0])
			}
		}
	}
}

// warnOfFormerNames tells of a rule's name that works only until the rule's comments are edited.
func (p *plan) warnOfFormerNames(exception policy.Exception, entry *planned) {
	names := func(rule string) bool {
		return exception.NamesRule(&finding.Finding{PolicyKind: entry.Kind, Policy: entry.Name, Rule: rule})
	}
	for _, rule := range entry.Rules {
		if rule.FormerName != "" && names(rule.FormerName) && !names(rule.Name) {
			p.warnings = append(p.warnings, fmt.Sprintf("the exception %s names the rule %s, a name that stops working when its comments change: write %s",
				exception.Describe().Name, rule.FormerName, rule.Name))
		}
	}
}

// clusterWarnings tells where exceptions name clusters and none names this one, as its name may be wrong.
func (p *plan) clusterWarnings() []string {
	var named []string
	for _, exception := range p.set.Exceptions {
		named = append(named, exception.Clusters()...)
	}
	if len(named) == 0 || slices.Contains(named, p.clusterName) {
		return nil
	}
	here := "these objects have no cluster's name"
	if p.clusterName != "" {
		here = fmt.Sprintf("this cluster is called %q", p.clusterName)
	}
	return []string{fmt.Sprintf("the exceptions for other clusters, such as %q, are not applied: %s, which --cluster-name changes", slices.Min(named), here)}
}

// exceptionMatch is an exception that matches a finding, whether or not it is in force.
type exceptionMatch struct {
	name     string
	outgrown bool
}

// exceptionMatcher applies exceptions to the findings of one group.
type exceptionMatcher struct {
	scan     *scan
	group    *group
	subjects map[*snapshot.Object]*subject
}

// subject is a reported object, and whether each exception that was tried covers it.
type subject struct {
	// inputs has the object under each name by which an exception can match it.
	inputs []*policy.Input
	covers map[policy.Exception]bool
}

// apply gives a finding its language's own exemption, or an exception that lasts longer.
func (m *exceptionMatcher) apply(f *finding.Finding, e *evidence) {
	slot, _, v := e.chosen()
	if !e.accountable {
		f.Exception = v.Exception
		f.MatchedBy = []string{v.Exception.Name}
		m.group.matches = append(m.group.matches, exceptionMatch{name: v.Exception.Name})
	}
	m.choose(f, slot.exceptions, e.subjects)
}

// choose gives the finding the exception that lasts longest, among those in force that cover every subject.
func (m *exceptionMatcher) choose(f *finding.Finding, exceptions []policy.Exception, subjects []*snapshot.Object) {
	for _, exception := range exceptions {
		uncovered := func(object *snapshot.Object) bool { return !m.covered(exception, object) }
		if !exception.NamesRule(f) || slices.ContainsFunc(subjects, uncovered) {
			continue
		}
		described := exception.Describe().Exception
		accepts := exception.Accepts(f)
		f.MatchedBy = finding.Union(f.MatchedBy, []string{described.Name})
		m.group.matches = append(m.group.matches, exceptionMatch{described.Name, !accepts})
		if accepts && !described.ExpiredAt(m.scan.world.Now) && (f.Exception == nil || outlasts(described, *f.Exception)) {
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
		s = &subject{m.inputs(object), map[policy.Exception]bool{}}
		m.subjects[object] = s
	}
	covers, known := s.covers[exception]
	if !known {
		covers = slices.ContainsFunc(s.inputs, func(in *policy.Input) bool { return m.try(exception, in) })
		s.covers[exception] = covers
	}
	return covers
}

func (m *exceptionMatcher) try(exception policy.Exception, in *policy.Input) bool {
	g := m.group
	covers := exception.Covers(in)
	if err := in.Object.WithheldFrom(exception.Reads()); err != nil {
		in.SetGap(policy.WithheldGap("exception "+exception.Describe().Name, err))
	}
	dependencies := in.TakeDependencies()
	g.answers = append(g.answers, dependencies.Answers...)
	if dependencies.Gap != nil {
		g.exceptionGap = dependencies.Gap
		g.undecided = append(g.undecided, exception.Describe().Name)
		return false
	}
	return covers
}

// inputs presents the reported object. One that was not read has only its identity, and a member of
// a series answers to the series' name too. What cannot be decoded is not excepted.
func (m *exceptionMatcher) inputs(object *snapshot.Object) (inputs []*policy.Input) {
	g, world := m.group, m.scan.world
	if object == nil {
		kind := schema.FromAPIVersionAndKind(g.apiVersion, g.key.kind)
		t := &snapshot.Type{GroupResource: schema.GroupResource{Group: kind.Group}, Kind: kind.Kind, Namespaced: g.key.namespace != ""}
		stub := &snapshot.Object{Type: t, Version: kind.Version, Namespace: g.key.namespace, Name: g.key.name, Unread: true}
		in, _ := policy.NewDecodedInput(world, stub, &unstructured.Unstructured{}, fields.Everything()) // Unstructured needs no converting.
		return []*policy.Input{in}
	}
	objects := []*snapshot.Object{object}
	if object.Name != g.key.name {
		series := *object
		series.Name = g.key.name
		objects = append(objects, &series)
	}
	for _, named := range objects {
		if in, err := policy.NewInput(world, named, m.scan.plan.exceptionReads); err == nil {
			inputs = append(inputs, in)
		}
	}
	return inputs
}
