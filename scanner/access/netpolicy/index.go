package netpolicy

import (
	"iter"
	"slices"
)

// Index finds the parts of some policies that select a pod, without trying each.
type Index struct {
	// filed has each part under the rarest label that it requires. Those that require none are in rest.
	filed map[labelValue][]*Part
	rest  []*Part
	// namespaces have a policy of their own, and clusterWide has the parts of all other policies.
	// Both leave out what isolates nothing.
	namespaces  map[string]bool
	clusterWide []*Part
	// ReadsAccountLabels is set where a selector needs Pod.AccountLabels.
	ReadsAccountLabels bool
}

type labelValue struct {
	label
	value string
}

// NewIndex files policies.
func NewIndex(policies []*Policy) *Index {
	x := &Index{filed: map[labelValue][]*Part{}, namespaces: map[string]bool{}}
	var parts []*Part
	uses := map[labelValue]int{}
	for _, policy := range policies {
		for i := range policy.Parts {
			part := &policy.Parts[i]
			parts = append(parts, part)
			x.ReadsAccountLabels = x.ReadsAccountLabels || part.Pods.ReadsAccountLabels()
			for _, term := range part.Pods.required() {
				uses[labelValue{term.label, term.values[0]}]++
			}
			switch {
			case !part.Ingress.Isolates && !part.Egress.Isolates:
			case policy.Namespace == "":
				x.clusterWide = append(x.clusterWide, part)
			default:
				x.namespaces[policy.Namespace] = true
			}
		}
	}
	for _, part := range parts {
		if part.Ingress.Isolates || part.Ingress.Allows {
			x.file(part, uses)
		}
	}
	return x
}

func (x *Index) file(part *Part, uses map[labelValue]int) {
	// Not every caller knows the labels of service accounts.
	terms := slices.DeleteFunc(part.Pods.required(), Selector.ReadsAccountLabels)
	if len(terms) == 0 {
		x.rest = append(x.rest, part)
		return
	}
	rarest := slices.MinFunc(terms, func(a, b Selector) int {
		return uses[labelValue{a.label, a.values[0]}] - uses[labelValue{b.label, b.values[0]}]
	})
	for _, value := range slices.Compact(slices.Sorted(slices.Values(rarest.values))) {
		key := labelValue{rarest.label, value}
		x.filed[key] = append(x.filed[key], part)
	}
}

// Candidates gives every part that selects a pod and bears on its ingress, and few others.
func (x *Index) Candidates(pod *Pod) iter.Seq[*Part] {
	lists := [][]*Part{x.rest, x.filed[labelValue{namespaceName(), pod.Namespace}], x.filed[labelValue{accountName(), pod.Account}]}
	for of, labels := range []map[string]string{ofPod: pod.Labels, ofNamespace: pod.NamespaceLabels} {
		for key, value := range labels {
			if parts := x.filed[labelValue{label{holder(of), key}, value}]; parts != nil {
				lists = append(lists, parts)
			}
		}
	}
	return func(yield func(*Part) bool) {
		for _, parts := range lists {
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

// IsolatesIngress reports whether a pod gets only the connections that some policy allows.
func (x *Index) IsolatesIngress(pod *Pod) bool {
	for part := range x.Candidates(pod) {
		if part.Ingress.Isolates && part.Pods.Selects(pod) {
			return true
		}
	}
	return false
}

// Covers reports whether a namespace has a policy: one of its own, a cluster-wide one for all its
// pods, or a cluster-wide one for some pods that singles the namespace out.
func (x *Index) Covers(namespace string, labels map[string]string) bool {
	return x.namespaces[namespace] || slices.ContainsFunc(x.clusterWide, func(part *Part) bool {
		if part.Pods.Selects(&Pod{Namespace: namespace, NamespaceLabels: labels}) {
			return true
		}
		elsewhere := Pod{Labels: map[string]string{}}
		for _, term := range part.Pods.required() {
			if term.label.of == ofPod {
				elsewhere.Labels[term.label.key] = term.values[0]
			}
		}
		here := Pod{Namespace: namespace, NamespaceLabels: labels, Labels: elsewhere.Labels}
		return part.Pods.Selects(&here) && !part.Pods.Selects(&elsewhere)
	})
}
