package inventory

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Placement says which nodes a pod can run on. Where it runs now is no part of it.
type Placement struct {
	// NodeName ties it to one node, whatever the rest says.
	NodeName    string               `json:",omitempty"`
	Selector    map[string]string    `json:",omitempty"`
	Affinity    *corev1.NodeSelector `json:",omitempty"`
	Tolerations []corev1.Toleration  `json:",omitempty"`
	// Key is the same for placements that are.
	Key string `json:",omitempty"`
}

func newPlacement(pod *corev1.PodSpec) Placement {
	if pod.NodeName != "" {
		return Placement{NodeName: pod.NodeName}
	}
	p := Placement{Selector: pod.NodeSelector}
	if pod.Affinity != nil && pod.Affinity.NodeAffinity != nil {
		p.Affinity = pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for _, toleration := range pod.Tolerations {
		if !passesByItself(toleration.Key) {
			p.Tolerations = append(p.Tolerations, toleration)
		}
	}
	return p
}

// Admitted returns a test for the nodes that admit the pod.
func (p *Placement) Admitted() func(*Node) bool {
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: p.Affinity}}
	required := nodeaffinity.NewRequiredNodeAffinity(p.Selector, affinity)
	candidate := &corev1.Node{}
	return func(node *Node) bool {
		if p.NodeName != "" {
			return p.NodeName == node.Name
		}
		candidate.ObjectMeta = metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}
		matches, _ := required.Match(candidate) // A term that is not valid matches no node, as in the scheduler.
		return matches && !slices.ContainsFunc(node.Taints, func(taint corev1.Taint) bool {
			return !schedulingv1.TolerationsTolerateTaint(logr.Discard(), p.Tolerations, &taint, true)
		})
	}
}
