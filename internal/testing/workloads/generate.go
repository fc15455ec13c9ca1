// Package workloads generates realistic clusters from a seed, for tests and benchmarks.
package workloads

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Options say what to generate. Equal options give equal objects.
type Options struct {
	Seed uint64
	// Pods is the exact number of pods. There is a workload to about six, and a namespace to 200.
	Pods int
	// Unique gives every pod its own images, environment and requests, so that no verdict on a spec can be reused.
	Unique bool
	// Network adds Services, Ingresses, NetworkPolicies and PodDisruptionBudgets.
	Network bool
	// RBAC adds ServiceAccounts, Roles, ClusterRoles and bindings.
	RBAC bool
	// NamespacePrefix keeps several generated clusters apart in one API server.
	NamespacePrefix string
}

// Object is a typed Kubernetes object, with its apiVersion and kind set.
type Object interface {
	runtime.Object
	metav1.Object
}

const (
	podsPerNamespace = 200
	podsPerNode      = 30
)

// Generate returns objects as a running cluster would serve them, with defaults, UIDs, status and
// managed fields. Namespaces come before their contents, and owners before their dependents.
func Generate(options Options) []Object {
	g := &generator{Options: options, random: rand.New(rand.NewPCG(options.Seed, 0))}
	var namespace *corev1.Namespace
	for namespaces := 0; g.pods < options.Pods; {
		if g.pods >= namespaces*podsPerNamespace {
			namespace = g.namespace(namespaces)
			namespaces++
		}
		g.workload(namespace)
	}
	return g.objects
}

type generator struct {
	Options
	random    *rand.Rand
	objects   []Object
	pods      int
	workloads int
}

func (g *generator) namespace(index int) *corev1.Namespace {
	team := pick(g, "checkout", "search", "payments", "identity", "platform", "data", "growth", "support")
	environment := pick(g, "prod", "prod", "staging", "dev")
	name := fmt.Sprintf("%s%s-%s-%d", g.NamespacePrefix, team, environment, index)
	labels := map[string]string{corev1.LabelMetadataName: name, "team": team, "env": environment}
	// An enforced level would make the API server refuse the pods that break it.
	if level := pick(g, "", "", "baseline", "restricted"); level != "" {
		labels["pod-security.kubernetes.io/audit"] = level
	}
	namespace := &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}
	g.add(namespace, "v1", "Namespace")
	if g.RBAC {
		g.namespaceAccess(namespace)
	}
	if g.Network && g.chance(30) {
		g.defaultDeny(name)
	}
	return namespace
}

// add gives an object what the API server would, and appends it.
func (g *generator) add(object Object, apiVersion, kind string) {
	kindOf := metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
	object.GetObjectKind().SetGroupVersionKind(kindOf.GroupVersionKind())
	id := g.hex(32)
	object.SetUID(types.UID(id[:8] + "-" + id[8:12] + "-" + id[12:16] + "-" + id[16:20] + "-" + id[20:]))
	object.SetResourceVersion(fmt.Sprint(1000 + len(g.objects)))
	object.SetCreationTimestamp(created())
	if object.GetManagedFields() == nil {
		object.SetManagedFields(managedFields(object))
	}
	g.objects = append(g.objects, object)
}

func created() metav1.Time { return metav1.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC) }

func (g *generator) chance(percent int) bool { return g.random.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *generator) hex(length int) string { return g.text("0123456789abcdef", length) }

// suffix looks like the random part of a generated name.
func (g *generator) suffix(length int) string { return g.text("bcdfghjklmnpqrstvwxz2456789", length) }

func (g *generator) text(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[g.random.IntN(len(alphabet))]
	}
	return string(text)
}
