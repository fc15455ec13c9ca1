package workloads

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// managedFields has the shape and about the size of what an API server records: one entry for the
// object's author, and one for whoever wrote its status.
func managedFields(object Object) []metav1.ManagedFieldsEntry {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		panic(err) // Built-in types always convert.
	}
	entry := func(manager, subresource string, part map[string]any) metav1.ManagedFieldsEntry {
		raw, err := json.Marshal(fieldSet(part))
		if err != nil {
			panic(err) // It holds only maps.
		}
		return metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, Subresource: subresource, Time: new(created()),
			APIVersion: object.GetObjectKind().GroupVersionKind().GroupVersion().String(),
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(raw)),
		}
	}
	status, hasStatus := content["status"]
	for _, unmanaged := range []string{"apiVersion", "kind", "status"} {
		delete(content, unmanaged)
	}
	for _, unmanaged := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp"} {
		delete(content["metadata"].(map[string]any), unmanaged)
	}
	author, reporter := managers(object)
	entries := []metav1.ManagedFieldsEntry{entry(author, "", content)}
	if hasStatus {
		entries = append(entries, entry(reporter, "status", map[string]any{"status": status}))
	}
	return entries
}

// managers names who writes an object, and who writes its status.
func managers(object Object) (author, reporter string) {
	const controllers = "kube-controller-manager"
	switch {
	case object.GetObjectKind().GroupVersionKind().Kind == "Pod":
		return controllers, "kubelet"
	case len(object.GetOwnerReferences()) > 0:
		return controllers, controllers
	}
	return "helm", controllers
}

func fieldSet(value any) map[string]any {
	set := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			set["f:"+name] = fieldSet(field)
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			for _, key := range []string{"mountPath", "uid", "name", "type"} {
				if id, ok := fields[key].(string); ok {
					set[fmt.Sprintf("k:{%q:%q}", key, id)] = fieldSet(item)
					break
				}
			}
		}
	}
	return set
}
