package netpolicy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is what selectors can ask of a pod.
type Pod struct {
	Namespace, Account                     string
	Labels, NamespaceLabels, AccountLabels map[string]string
}

// holder is the object that has a label.
type holder uint8

const (
	ofPod holder = iota
	ofNamespace
	ofAccount
)

// label is a label of a pod, its namespace or its service account. The empty key stands for the
// name of the last two.
type label struct {
	of  holder
	key string
}

func podLabel(key string) label { return label{ofPod, key} }
func namespaceName() label      { return label{of: ofNamespace} }
func accountName() label        { return label{of: ofAccount} }

func namespaceLabel(key string) label {
	if key == corev1.LabelMetadataName {
		return namespaceName()
	}
	return label{ofNamespace, key}
}

func (p *Pod) value(l label) (value string, found bool) {
	switch {
	case l == namespaceName():
		return p.Namespace, true
	case l == accountName():
		return p.Account, true
	case l.of == ofNamespace:
		value, found = p.NamespaceLabels[l.key]
	case l.of == ofAccount:
		value, found = p.AccountLabels[l.key]
	default:
		value, found = p.Labels[l.key]
	}
	return value, found
}

type operator uint8

const (
	opAll operator = iota
	opAny
	opNot
	opExists
	opIn
	opContains
	opStartsWith
	opEndsWith
)

// Selector chooses pods. Its zero value chooses all of them.
type Selector struct {
	operator operator
	operands []Selector
	label    label
	values   []string
}

func allOf(operands ...Selector) Selector { return Selector{operator: opAll, operands: operands} }
func not(operand Selector) Selector       { return Selector{operator: opNot, operands: []Selector{operand}} }
func nothing() Selector                   { return Selector{operator: opAny} }
func labelExists(l label) Selector        { return Selector{operator: opExists, label: l} }

func labelIn(l label, values ...string) Selector {
	return Selector{operator: opIn, label: l, values: values}
}

// Selects reports whether the selector chooses a pod.
func (s Selector) Selects(pod *Pod) bool {
	switch s.operator {
	case opAll:
		return !slices.ContainsFunc(s.operands, func(operand Selector) bool { return !operand.Selects(pod) })
	case opAny:
		return slices.ContainsFunc(s.operands, func(operand Selector) bool { return operand.Selects(pod) })
	case opNot:
		return !s.operands[0].Selects(pod)
	default:
		value, found := pod.value(s.label)
		return found && s.accepts(value)
	}
}

func (s Selector) accepts(value string) bool {
	switch s.operator {
	case opIn:
		return slices.Contains(s.values, value)
	case opContains:
		return strings.Contains(value, s.values[0])
	case opStartsWith:
		return strings.HasPrefix(value, s.values[0])
	case opEndsWith:
		return strings.HasSuffix(value, s.values[0])
	default:
		return true
	}
}

// ReadsAccountLabels reports whether the selector needs Pod.AccountLabels.
func (s Selector) ReadsAccountLabels() bool {
	return s.label.of == ofAccount && s.label != accountName() || slices.ContainsFunc(s.operands, Selector.ReadsAccountLabels)
}

// required lists the terms "this label has one of these values" that every chosen pod meets.
func (s Selector) required() (terms []Selector) {
	if s.operator == opIn && len(s.values) > 0 {
		return []Selector{s}
	}
	if s.operator == opAll {
		for _, operand := range s.operands {
			terms = append(terms, operand.required()...)
		}
	}
	return terms
}

func fromLabelSelector(selector metav1.LabelSelector, labelOf func(key string) label) Selector {
	var terms []Selector
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, labelIn(labelOf(key), selector.MatchLabels[key]))
	}
	for _, expression := range selector.MatchExpressions {
		l := labelOf(expression.Key)
		switch expression.Operator {
		case metav1.LabelSelectorOpIn:
			terms = append(terms, labelIn(l, expression.Values...))
		case metav1.LabelSelectorOpNotIn:
			terms = append(terms, not(labelIn(l, expression.Values...)))
		case metav1.LabelSelectorOpExists:
			terms = append(terms, labelExists(l))
		case metav1.LabelSelectorOpDoesNotExist:
			terms = append(terms, not(labelExists(l)))
		default:
			return nothing() // Such a policy is refused, so it has no effect.
		}
	}
	return allOf(terms...)
}
