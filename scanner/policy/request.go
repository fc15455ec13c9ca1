package policy

import (
	"cmp"
	"maps"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
)

// Operation is that of the object's AdmissionReview. A stored object counts as a CREATE.
func (in *Input) Operation() admissionv1.Operation {
	if request := in.Object.Request(); request != nil {
		return request.Operation
	}
	return admissionv1.Create
}

// RequestNamespace is the object's namespace. The API server gives a new Namespace its own name.
func (in *Input) RequestNamespace() string {
	if in.Object.Type.IsNamespace() {
		return in.Object.Name
	}
	return in.Object.Namespace
}

// Request returns a new copy of the admission request, less its objects. For an object at rest it
// is made up, with the given operation and no user. The version is the object's unless given.
func (in *Input) Request(operation, version string) map[string]any {
	o := in.Object
	kind := map[string]any{"group": o.Type.Group, "version": cmp.Or(version, o.Version), "kind": o.Type.Kind}
	resource := map[string]any{"group": o.Type.Group, "version": kind["version"], "resource": o.Type.Resource}
	request := map[string]any{
		"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
		"name": o.Name, "operation": operation, "userInfo": map[string]any{}, "dryRun": false,
	}
	if namespace := in.RequestNamespace(); namespace != "" && (o.Namespace != "" || operation != "") {
		request["namespace"] = namespace
	}
	if o.Request() != nil {
		given, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Request()) // It was decoded from JSON.
		maps.DeleteFunc(given, func(key string, _ any) bool {
			return key == "object" || key == "oldObject" || key == "kind" || key == "resource" && o.Request().Resource.Resource == ""
		})
		maps.Copy(request, given)
	}
	return request
}

type oldObject map[string]any

// OldObject is that of the object's AdmissionReview, or nil.
func (in *Input) OldObject() map[string]any {
	request := in.Object.Request()
	if request == nil || request.OldObject.Raw == nil {
		return nil
	}
	return Form(in, func(in *Input) oldObject {
		var content map[string]any
		_ = utiljson.Unmarshal(request.OldObject.Raw, &content) // What is no object reads as none.
		if restored, err := in.World.RestoreContent(in.Object, content); err == nil && content != nil {
			return restored
		}
		return content
	})
}

// NamespaceContent is the object's Namespace, or nil for a cluster-scoped object. One that files do
// not hold has only its name.
func (in *Input) NamespaceContent() (map[string]any, error) {
	namespace, err := in.Namespace()
	name := in.Object.Namespace
	switch {
	case err != nil || name == "":
		return nil, err
	case namespace != nil:
		return in.World.Content(namespace)
	}
	metadata := map[string]any{"name": name, "labels": map[string]any{corev1.LabelMetadataName: name}}
	return map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, nil
}

// AsAdmitted gives content as admission saw it: without the node that a scheduler chose later.
func (in *Input) AsAdmitted(content map[string]any) map[string]any {
	spec := fields.At[map[string]any](content, "spec")
	if _, placed := spec["nodeName"]; !placed || !in.Object.Scheduled {
		return content
	}
	content = maps.Clone(content)
	spec = maps.Clone(spec)
	delete(spec, "nodeName")
	content["spec"] = spec
	return content
}
