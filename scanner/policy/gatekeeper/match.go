package gatekeeper

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

type matchSpec struct {
	Kinds              []kindEntry           `json:"kinds"`
	Scope              string                `json:"scope"`
	Namespaces         []string              `json:"namespaces"`
	ExcludedNamespaces []string              `json:"excludedNamespaces"`
	LabelSelector      *metav1.LabelSelector `json:"labelSelector"`
	NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
	Name               string                `json:"name"`
	Source             string                `json:"source"`
}

type kindEntry struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
}

type matcher struct {
	match.All
	spec matchSpec
}

func compileMatch(spec matchSpec, configs []*document.Document) (*matcher, error) {
	if !slices.Contains([]string{"", "*", "Cluster", "Namespaced"}, spec.Scope) {
		return nil, document.Fieldf("spec.match.scope", "%q is none of Cluster, Namespaced and *", spec.Scope)
	}
	if !slices.Contains([]string{"", "All", "Original", "Generated"}, spec.Source) {
		return nil, document.Fieldf("spec.match.source", "%q is none of All, Original and Generated", spec.Source)
	}
	m := &matcher{spec: spec}
	m.All = match.All{
		match.ByType("kinds", m.hasKind), match.ByType("scope", m.inScope),
		match.ByType("source", func(*snapshot.Type) bool { return spec.Source != "Generated" }),
	}
	unaudited, err := unauditedNamespaces(configs)
	if err != nil {
		return nil, err
	}
	m.addNamespaces("namespaces", spec.Namespaces, true)
	m.addNamespaces("excludedNamespaces", spec.ExcludedNamespaces, false)
	m.addNamespaces("the namespaces that Gatekeeper's Config excludes", unaudited, false)
	if spec.Name != "" {
		m.addName(spec.Name)
	}
	if err := m.EitherLabels("labelSelector", "spec.match.labelSelector", spec.LabelSelector); err != nil {
		return nil, err
	}
	return m, m.NamespaceLabels("namespaceSelector", "spec.match.namespaceSelector", spec.NamespaceSelector)
}

func (m *matcher) addNamespaces(miss string, patterns []string, wanted bool) {
	if len(patterns) > 0 {
		m.All = append(m.All, match.ByNamespace(miss, func(name string) bool {
			return wanted == slices.ContainsFunc(patterns, func(pattern string) bool { return glob(pattern, name) })
		}))
	}
}

// addName also tries a pattern that is open at its end on generateName.
func (m *matcher) addName(pattern string) {
	reads := &fields.Set{}
	reads.Field("metadata", "name")
	reads.Field("metadata", "generateName")
	m.All = append(m.All, match.Criterion{Miss: "name", Reads: reads, Holds: func(in *policy.Input) (bool, error) {
		prefix := fields.At[string](in.Content(), "metadata", "generateName")
		return !in.Object.Unnamed && glob(pattern, in.Object.Name) || prefix != "" && strings.HasSuffix(pattern, "*") && glob(pattern, prefix), nil
	}})
}

// glob knows a star only at either end.
func glob(pattern, name string) bool {
	rest, openStart := strings.CutPrefix(pattern, "*")
	rest, openEnd := strings.CutSuffix(rest, "*")
	switch {
	case openStart && openEnd:
		return strings.Contains(name, rest)
	case openStart:
		return strings.HasSuffix(name, rest)
	case openEnd:
		return strings.HasPrefix(name, rest)
	}
	return name == rest
}

func listed(list []string, name string) bool {
	return len(list) == 0 || slices.Contains(list, "*") || slices.Contains(list, name)
}

func (m *matcher) hasKind(t *snapshot.Type) bool {
	return len(m.spec.Kinds) == 0 || slices.ContainsFunc(m.spec.Kinds, func(e kindEntry) bool { return listed(e.APIGroups, t.Group) && listed(e.Kinds, t.Kind) })
}

func (m *matcher) concerns(group string) bool {
	return len(m.spec.Kinds) == 0 || slices.ContainsFunc(m.spec.Kinds, func(e kindEntry) bool { return listed(e.APIGroups, group) })
}

func (m *matcher) inScope(t *snapshot.Type) bool {
	return m.spec.Scope == "" || m.spec.Scope == "*" || (m.spec.Scope == "Namespaced") == t.Namespaced
}

func unauditedNamespaces(configs []*document.Document) ([]string, error) {
	var patterns []string
	for _, d := range configs {
		var config struct {
			Spec struct {
				Match []struct {
					ExcludedNamespaces []string `json:"excludedNamespaces"`
					Processes          []string `json:"processes"`
				} `json:"match"`
			} `json:"spec"`
		}
		if err := d.Decode(&config); err != nil {
			return nil, policy.InDocument(d, err)
		}
		for _, entry := range config.Spec.Match {
			if slices.Contains(entry.Processes, "audit") || slices.Contains(entry.Processes, "*") {
				patterns = append(patterns, entry.ExcludedNamespaces...)
			}
		}
	}
	return patterns, nil
}
