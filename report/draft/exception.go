package draft

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/scanner/finding"
)

// Exception is an AuditException, with its fields in the order in which they are read.
type Exception struct {
	APIVersion string `json:"apiVersion" yaml:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec spec `json:"spec"`
}

type spec struct {
	Clusters []string `json:"clusters" yaml:",flow"`
	Match    match    `json:"match"`
	Policies []string `json:"policies"`
	Rules    []string `json:"rules"`
	// Items is written even if it is empty, since an exception without it accepts any.
	Items       []string            `json:"items"`
	ItemsByRule map[string][]string `json:"itemsByRule,omitempty" yaml:"itemsByRule,omitempty"`
	Terms       `yaml:",inline"`
}

type match struct {
	Kinds []kindEntry `json:"kinds" yaml:",flow"`
	Name  struct {
		Value string `json:"value,omitempty" yaml:",omitempty"`
		Regex string `json:"regex,omitempty" yaml:",omitempty"`
	} `json:"name" yaml:",flow"`
	Namespaces struct {
		Values []string `json:"values"`
	} `json:"includedNamespaces,omitzero" yaml:"includedNamespaces,flow,omitempty"`
}

type kindEntry struct {
	APIGroups []string `json:"apiGroups" yaml:"apiGroups"`
	Kinds     []string `json:"kinds"`
}

// The database holds no NUL, so no item has one.
func joinItems(items []string) string { return strings.Join(items, "\x00") }

func splitItems(joined string) []string {
	return strings.FieldsFunc(joined, func(r rune) bool { return r == 0 })
}

func sorted(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func (d *Draft) exception(b box, terms Terms) Exception {
	e := Exception{APIVersion: "kubeassay.io/v1alpha1", Kind: "AuditException"}
	e.Spec = spec{Clusters: sorted(d.clusters.valuesOf(b[clusterAxis])), Match: d.match(b), Terms: terms}
	e.Spec.pin(d.offences.valuesOf(b[offenceAxis]))
	e.Metadata.Name = e.Spec.name()
	return e
}

func (d *Draft) match(b box) (m match) {
	kinds := d.kinds.valuesOf(b[kindAxis])
	slices.SortFunc(kinds, func(a, b kind) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name)) })
	for _, k := range kinds {
		// Groups are regular expressions.
		m.Kinds = append(m.Kinds, kindEntry{[]string{regexp.QuoteMeta(k.group)}, []string{k.name}})
	}
	if kinds[0].namespaced {
		m.Namespaces.Values = sorted(d.namespaces.valuesOf(b[namespaceAxis]))
	}
	names := sorted(d.names.valuesOf(b[nameAxis]))
	if len(names) == 1 {
		m.Name.Value = names[0]
		return m
	}
	for i, name := range names {
		names[i] = regexp.QuoteMeta(name)
	}
	m.Name.Regex = strings.Join(names, "|")
	return m
}

// pin lists the rules and their items. An item that one rule has is not accepted under another.
func (s *spec) pin(offences []offence) {
	s.Items = splitItems(offences[0].items)
	for _, o := range offences {
		s.Policies = finding.Union(s.Policies, []string{finding.QualifiedName(o.policyKind, o.policy)})
		s.Items = finding.Without(s.Items, finding.Without(s.Items, splitItems(o.items)))
	}
	s.ItemsByRule = map[string][]string{}
	for _, o := range offences {
		rule := o.rule
		if len(s.Policies) > 1 {
			rule = o.policy + "/" + rule
		}
		if slices.ContainsFunc(offences, func(other offence) bool { return other.policy == o.policy && other.policyKind != o.policyKind }) {
			rule = o.policyKind + "/" + rule
		}
		s.Rules = finding.Union(s.Rules, []string{rule})
		if own := finding.Without(splitItems(o.items), s.Items); len(own) > 0 {
			s.ItemsByRule[rule] = finding.Union(s.ItemsByRule[rule], own)
		}
	}
	s.Items = append([]string{}, s.Items...)
}

// name does not depend on the items or the terms, so that a renewal replaces the exception that it renews.
func (s *spec) name() string {
	about := cmp.Or(s.Match.Name.Value, s.Match.Kinds[0].Kinds[0])
	if len(s.Rules) == 1 && len(s.Policies) == 1 {
		_, policy, _ := strings.Cut(s.Policies[0], "/")
		about += " " + policy + " " + s.Rules[0]
	}
	words := strings.Join(regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(about), -1), "-")
	words = strings.TrimRight(words[:min(len(words), 52)], "-")
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", []any{s.Clusters, s.Match, s.Policies, s.Rules}))
	return strings.TrimPrefix(fmt.Sprintf("%s-%.5x", words, hash), "-")
}

// YAML writes a document for each exception.
func YAML(exceptions []Exception) (string, error) {
	if len(exceptions) == 0 {
		return "", nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, e := range exceptions {
		if err := encoder.Encode(e); err != nil {
			return "", err
		}
	}
	err := encoder.Close()
	return text.String(), err
}
