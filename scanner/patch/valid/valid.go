// Package valid decides whether a patch leaves an object that the API server accepts and a node can
// run. Kubernetes does not publish its validation as a library, so the rules are restated here.
// Only what a patch brings about counts: a fault that the object had before is not the patch's.
package valid

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/fields"
)

// Target is what is known of the object that is patched.
type Target struct {
	schema.GroupVersionKind
	// InCluster is set where the patch would update an object, and not the manifest of a new one.
	InCluster bool
	// AllFieldsKnown is false where the server may have fields that the library's types lack.
	AllFieldsKnown bool
}

// Change says what is wrong with an object after a patch. The error quotes names, and no other value.
func Change(target Target, before, after map[string]any) error {
	c := &comparison{target: target, object: after}
	root := make([]string, 0, 16) // The walk appends to it, and seldom goes deeper.
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if !same(fields.At[any](before, path...), fields.At[any](after, path...)) {
			return fmt.Errorf("with another %s it would be another object", strings.Join(path, "."))
		}
	}
	if target.InCluster {
		c.faults = immutableFaults(target.GroupKind(), before, after)
	}
	if t, known := scheme.Scheme.AllKnownTypes()[target.GroupVersionKind]; known {
		c.compare(t, "", root, before, after)
	} else {
		c.compare(reflect.TypeFor[metav1.ObjectMeta](), "", append(root, "metadata"), before["metadata"], after["metadata"])
	}
	return first(c.faults)
}

// first picks the same fault in every run, as maps are walked in any order.
func first(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New(slices.Min(faults))
}

// comparison walks an object before and after a patch, beside its Go type, into the parts that differ.
type comparison struct {
	target Target
	object map[string]any
	faults []string
}

func (c *comparison) fault(path []string, problem string) {
	c.faults = append(c.faults, strings.Join(path, ".")+" "+problem)
}

// compare checks one value. The field is the one that holds it, as in "Container.name".
func (c *comparison) compare(t reflect.Type, field string, path []string, before, after any) {
	if after == nil || same(before, after) {
		return
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	entries, isMap := after.(map[string]any)
	items, isList := after.([]any)
	switch {
	case value.TypeReflectEntryOf(t).CanConvertFromUnstructured(): // It reads its own JSON, as a quantity does.
		c.compareValue(t, field, path, after)
	case t.Kind() == reflect.Struct && isMap:
		c.compareStruct(t, path, fields.At[map[string]any](before), entries)
	case t.Kind() == reflect.Map && isMap:
		c.compareMap(t, field, path, before, entries)
	case t.Kind() == reflect.Slice && isList:
		earlier := fields.At[[]any](before)
		for i, item := range items {
			c.compare(t.Elem(), field, append(path, strconv.Itoa(i)), counterpart(earlier, i, item), item)
		}
	default:
		c.compareValue(t, field, path, after)
	}
}

func (c *comparison) compareValue(t reflect.Type, field string, path []string, given any) {
	encoded, _ := json.Marshal(given) // It was decoded from JSON.
	if _, err := decode.JSON(encoded, reflect.New(t).Interface()); err != nil {
		c.fault(path, "would have a value of the wrong type")
	} else if allowed := valueRule(field); allowed != nil && !allowed(given) {
		c.fault(path, "would have a value that the API server refuses")
	}
}

func (c *comparison) compareMap(t reflect.Type, field string, path []string, before any, after map[string]any) {
	allowed := keyRule(field)
	for key, entry := range after {
		earlier := fields.At[any](before, key)
		if earlier == nil && allowed != nil && !allowed(key) {
			c.fault(path, "would have a key that the API server refuses")
		}
		c.compare(t.Elem(), field, append(path, key), earlier, entry)
	}
}

func (c *comparison) compareStruct(t reflect.Type, path []string, before, after map[string]any) {
	known := value.TypeReflectEntryOf(t).Fields()
	for key, entry := range after {
		switch {
		case same(before[key], entry):
		case known[key] != nil:
			c.compare(known[key].GetFrom(reflect.Zero(t)).Type(), t.Name()+"."+key, append(path, key), before[key], entry)
		case c.target.AllFieldsKnown:
			c.fault(append(path, key), "is not a field of a "+c.target.Kind)
		}
	}
	for _, key := range requiredFields(t.Name()) {
		if !isSet(after[key]) && (before == nil || isSet(before[key])) {
			c.fault(append(path, key), "is required")
		}
	}
	if t.Name() == "PodSpec" {
		c.faults = append(c.faults, futilePorts(before, after)...)
	}
	faults := c.relations(t.Name(), after)
	if len(faults) > 0 && before != nil {
		faults = without(faults, c.relations(t.Name(), before))
	}
	c.faults = append(c.faults, faults...)
}

// relations gives the faults that lie between the fields of one struct.
func (c *comparison) relations(structName string, n node) []string {
	switch structName {
	case "Pod", "PodTemplateSpec":
		return podFaults(n, node(c.object).list("spec", "volumeClaimTemplates"))
	case "DeploymentSpec", "ReplicaSetSpec", "DaemonSetSpec", "StatefulSetSpec", "ReplicationControllerSpec":
		return controllerFaults(n)
	case "JobSpec":
		return jobFaults(n)
	case "ServiceSpec":
		return serviceFaults(n, c.target.InCluster)
	}
	return partFaults(structName, n)
}

func without(faults, earlier []string) []string {
	return slices.DeleteFunc(faults, func(fault string) bool { return slices.Contains(earlier, fault) })
}

// counterpart finds what a list item was before: the item of its name, or else the one in its place.
func counterpart(earlier []any, i int, item any) any {
	name := fields.At[string](item, "name")
	if i < len(earlier) && fields.At[string](earlier[i], "name") == name {
		return earlier[i]
	}
	for _, other := range earlier {
		if name != "" && fields.At[string](other, "name") == name {
			return other
		}
	}
	return nil
}

// same is quick, since a patched copy shares with its original every map and list that is unchanged.
func same(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isMap := b.(map[string]any)
		return isMap && reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
	case []any:
		b, isList := b.([]any)
		return isList && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	}
	return a == b
}
