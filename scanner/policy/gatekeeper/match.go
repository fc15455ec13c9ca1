package gatekeeper

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
)

type matchSpec struct {
	Kinds              []kindEntry           `json:"kinds"`
	Scope              match.Scope           `json:"scope"`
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
	types match.Types
	// original and generated say which of the two sources of objects it is for.
	original, generated bool
}

func compileMatch(spec matchSpec, configs []*document.Document) (*matcher, error) {
	if err := spec.Scope.Validate("spec.match.scope"); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "All", "Original", "Generated"}, spec.Source) {
		return nil, document.Fieldf("spec.match.source", "%q is none of All, Original and Generated", spec.Source)
	}
	m := &matcher{types: match.Types{Scope: spec.Scope}, original: spec.Source != "Generated", generated: spec.Source != "Original"}
	for _, entry := range spec.Kinds {
		hasGroup := func(group string) bool { return match.Listed(entry.APIGroups, group) }
		m.types.Entries = append(m.types.Entries, match.KindEntry{HasGroup: hasGroup, Kinds: entry.Kinds})
	}
	m.All = match.All{match.ByType("kinds", m.types.HasKind), match.ByType("scope", spec.Scope.Has)}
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
