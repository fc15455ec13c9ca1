package snapshot_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func objectOf(t *testing.T, generated workloads.Object) *snapshot.Object {
	kind := generated.GetObjectKind().GroupVersionKind()
	typ := &snapshot.Type{GroupResource: schema.GroupResource{Group: kind.Group}, Kind: kind.Kind}
	object, err := snapshot.NewObject(typ, kind.Version, generated)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhatIsReadFromProtobufIsWhatTheStructHolds(t *testing.T) {
	idle := 0
	for _, generated := range workloads.Generate(workloads.Options{Seed: 3, Pods: 600}) {
		object := objectOf(t, generated)
		wantIdle := object.Idle
		switch typed := generated.(type) {
		case *corev1.Pod:
			wantIdle = typed.Status.Phase == corev1.PodSucceeded
			for _, status := range slices.Concat(typed.Status.InitContainerStatuses, typed.Status.ContainerStatuses) {
				if digest := object.DigestOf(status.Name); !strings.HasPrefix(digest, "sha256:") || !strings.HasSuffix(status.ImageID, digest) {
					t.Fatalf("%s has the digest %q", status.ImageID, digest)
				}
			}
			if object.Scheduled || object.Node != typed.Spec.NodeName {
				t.Fatalf("%s is on the node %q", object.Name, object.Node)
			}
		case *batchv1.Job:
			wantIdle = typed.Status.CompletionTime != nil
		}
		if object.Idle {
			idle++
		}
		decoded, err := object.Decode()
		generated.SetManagedFields(nil)
		if _, isPod := generated.(*corev1.Pod); err != nil || object.Idle != wantIdle || isPod && !equality.Semantic.DeepEqual(decoded, generated) {
			t.Fatalf("%s is idle: %v, and decodes with %v and %s", object.Name, object.Idle, err, cmp.Diff(generated, decoded))
		}
	}
	if idle == 0 {
		t.Error("nothing is idle")
	}
}

func TestOnlyWhatControllersVaryLeavesAPodAReplica(t *testing.T) {
	var pods []*corev1.Pod
	for _, generated := range workloads.Generate(workloads.Options{Seed: 3, Pods: 600}) {
		if pod, ok := generated.(*corev1.Pod); ok && pod.OwnerReferences != nil && pod.OwnerReferences[0].Kind == "ReplicaSet" {
			pods = append(pods, pod)
		}
	}
	changes := map[string]func(*corev1.Pod){
		"label":      func(p *corev1.Pod) { p.Labels["a"] = "b" },
		"annotation": func(p *corev1.Pod) { p.Annotations = map[string]string{"a": "b"} },
		"owner":      func(p *corev1.Pod) { p.OwnerReferences[0].UID = "other" },
		"image":      func(p *corev1.Pod) { p.Spec.Containers[0].Image += "x" },
		"affinity":   func(p *corev1.Pod) { p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}} },
		"debugger":   func(p *corev1.Pod) { p.Spec.EphemeralContainers = make([]corev1.EphemeralContainer, 1) },
		"scheduler":  func(p *corev1.Pod) { p.ManagedFields = nil },
	}
	pairs := 0
	for i := 1; i < len(pods); i++ {
		first := objectOf(t, pods[i-1])
		isSibling := pods[i].OwnerReferences[0].UID == pods[i-1].OwnerReferences[0].UID
		if objectOf(t, pods[i]).IsReplicaOf(first) != isSibling {
			t.Fatalf("%s and %s differ in %s", pods[i].Name, first.Name, cmp.Diff(pods[i-1].Spec, pods[i].Spec))
		}
		if !isSibling {
			continue
		}
		pairs++
		for name, change := range changes {
			changed := pods[i].DeepCopy()
			change(changed)
			if objectOf(t, changed).IsReplicaOf(first) {
				t.Fatalf("a pod with another %s is a replica", name)
			}
		}
		// The token's name may be random only where it names that volume.
		a, b := pods[i-1].DeepCopy(), pods[i].DeepCopy()
		for _, pod := range []*corev1.Pod{a, b} {
			pod.Spec.Containers[0].Image = pod.Name
			if last := len(pod.Spec.Volumes) - 1; last >= 0 && pod.Spec.Volumes[last].Projected != nil {
				pod.Spec.Containers[0].Image = pod.Spec.Volumes[last].Name
			}
		}
		if objectOf(t, a).IsReplicaOf(objectOf(t, b)) {
			t.Fatal("an image hides behind the token's name")
		}
	}
	if pairs < 100 {
		t.Errorf("only %d pairs were tried", pairs)
	}
}
