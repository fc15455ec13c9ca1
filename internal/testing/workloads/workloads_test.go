package workloads

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/testing/controlplane"
)

func TestSeedDecidesTheCluster(t *testing.T) {
	options := Options{Seed: 1, Pods: 100, Network: true, RBAC: true}
	first := Generate(options)
	if !reflect.DeepEqual(first, Generate(options)) {
		t.Error("one seed gave two clusters")
	}
	options.Seed++
	if reflect.DeepEqual(first, Generate(options)) {
		t.Error("two seeds gave one cluster")
	}
}

func TestShape(t *testing.T) {
	kinds := map[string]int{}
	for _, object := range Generate(Options{Seed: 1, Pods: 3000}) {
		kinds[object.GetObjectKind().GroupVersionKind().Kind]++
	}
	workloads := kinds["Deployment"] + kinds["StatefulSet"] + kinds["DaemonSet"] + kinds["CronJob"]
	if kinds["Pod"] != 3000 || workloads < 3000/7 || workloads > 3000/5 || len(kinds) != 8 {
		t.Errorf("kinds = %v", kinds)
	}
}

func TestUniquePodsShareNoImage(t *testing.T) {
	seen := map[string]bool{}
	for _, object := range Generate(Options{Pods: 300, Unique: true}) {
		if pod, ok := object.(*corev1.Pod); ok {
			seen[pod.Spec.Containers[0].Image] = true
		}
	}
	if len(seen) != 300 {
		t.Errorf("300 pods have %d images", len(seen))
	}
}

func TestFileHoldsEveryObject(t *testing.T) {
	objects, path := Generate(Options{Pods: 50, Network: true, RBAC: true}), filepath.Join(t.TempDir(), "cluster.yaml")
	if err := WriteFile(path, objects); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if read, err := controlplane.Decode(string(text)); err != nil || len(read) != len(objects) {
		t.Fatalf("read %d of %d objects, error %v", len(read), len(objects), err)
	}
}

// The real server must accept every object, and add nothing to a pod's spec: else it is not realistic.
func TestLoadedPodsAreAsGenerated(t *testing.T) {
	plane, ctx := controlplane.New(t), t.Context()
	objects := Generate(Options{Seed: 3, Pods: 300, Network: true, RBAC: true})
	if err := Load(ctx, plane.Config, objects); err != nil {
		t.Fatal(err)
	}
	owners := map[types.UID]bool{}
	for _, resource := range []string{"replicasets.v1.apps", "statefulsets.v1.apps", "daemonsets.v1.apps", "jobs.v1.batch"} {
		parsed, _ := schema.ParseResourceArg(resource)
		list, err := plane.Dynamic.Resource(*parsed).List(ctx, metav1.ListOptions{})
		if err != nil || len(list.Items) == 0 {
			t.Fatalf("no %s, error %v", resource, err)
		}
		for _, item := range list.Items {
			owners[item.GetUID()] = true
		}
	}
	for _, object := range objects {
		want, ok := object.(*corev1.Pod)
		if !ok {
			continue
		}
		got, err := plane.Client.CoreV1().Pods(want.Namespace).Get(ctx, want.Name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		gotSpec, _ := json.Marshal(got.Spec)
		wantSpec, _ := json.Marshal(want.Spec)
		if string(gotSpec) != string(wantSpec) {
			t.Fatalf("stored spec:\n%s\ngenerated spec:\n%s", gotSpec, wantSpec)
		}
		if got.Status.Phase != want.Status.Phase || len(got.ManagedFields) != 2 || !owners[got.OwnerReferences[0].UID] {
			t.Fatalf("%s: phase %s, %d managers, owners %v", got.Name, got.Status.Phase, len(got.ManagedFields), got.OwnerReferences)
		}
	}
}
