package snapshot_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// The sizes lie on both sides of the least and the most that a dictionary can hold.
func TestAnEncoderGivesBackWhatItGot(t *testing.T) {
	configMaps := &snapshot.Type{GroupResource: schema.GroupResource{Resource: "configmaps"}, Kind: "ConfigMap"}
	anyConfigMap := rapid.Custom(func(t *rapid.T) *corev1.ConfigMap {
		text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{0, 1, 50, 20_000}).Draw(t, "times"))
		return &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Name: rapid.StringMatching("[ab]").Draw(t, "name")}, Data: map[string]string{"k": text},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		encoder, given := &snapshot.Encoder{Type: configMaps, Version: "v1"}, rapid.SliceOfN(anyConfigMap, 1, 5).Draw(t, "objects")
		var objects []*snapshot.Object
		for _, configMap := range append(given, given[0]) {
			object, err := encoder.Encode(configMap)
			if err != nil {
				t.Fatal(err)
			}
			objects = append(objects, object)
		}
		for i, want := range given {
			if got, err := objects[i].Decode(); err != nil || !cmp.Equal(got, want) {
				t.Fatalf("object %d comes back changed, with error %v", i, err)
			}
			if again := objects[len(given)]; objects[i].Equal(again) != cmp.Equal(want, given[0]) {
				t.Fatalf("Equal is wrong about object %d and the first", i)
			}
		}
	})
}
