package fields_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner/fields"
)

func TestProjectionAgreesWithKubernetesOnAllThatIsRead(t *testing.T) {
	some := &fields.Set{}
	some.Field("spec", "containers").Each().Field("resources", "limits").Whole()
	some.Field("spec", "volumes").Each().Each()
	some.Field("spec", "volumes").Each().Field("projected", "defaultMode")
	some.Field("spec", "template", "spec", "securityContext")
	some.Field("metadata", "labels", "team")
	for _, object := range workloads.Generate(workloads.Options{Seed: 1, Pods: 60, Network: true, RBAC: true}) {
		want, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		whole, wholeErr := fields.Everything().Project(object)
		part, partErr := some.Project(object)
		if err != nil || wholeErr != nil || partErr != nil {
			t.Fatal(err, wholeErr, partErr)
		}
		if diff := cmp.Diff(want, whole); diff != "" {
			t.Fatal(diff)
		}
		if !bytes.Equal(some.Append(nil, part), some.Append(nil, want)) || part["status"] != nil {
			t.Fatalf("the projection of %s is %v", object.GetName(), part)
		}
	}
}

func TestEncodingTellsApartWhatAReaderCan(t *testing.T) {
	type m = map[string]any
	reads := &fields.Set{}
	reads.Field("a")
	reads.Field("b").Each()
	seen := map[string]m{}
	for _, value := range []m{
		{}, {"a": nil}, {"a": ""}, {"a": false}, {"a": int64(0)}, {"a": 0.0}, {"a": m{}}, {"a": []any{}}, {"b": ""},
		{"b": []any{"x", "y"}}, {"b": []any{"xy"}}, {"b": []any{"y", "x"}}, {"b": m{"x": "y"}}, {"b": m{"xy": ""}}, {"b": []any{m{}}},
	} {
		key := string(reads.Append(nil, value))
		if other, found := seen[key]; found {
			t.Errorf("%v and %v encode alike", value, other)
		}
		seen[key] = value
	}
	if _, found := seen[string(reads.Append(nil, m{"a": m{"unread": "x"}, "c": "unread"}))]; !found {
		t.Error("what is not read changes the encoding")
	}
}
