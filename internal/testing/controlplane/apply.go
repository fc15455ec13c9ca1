package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// Decode splits YAML or JSON text into objects, passing over empty documents.
func Decode(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Raw) == 0 {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(document.Raw); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

// Apply creates or updates the objects in YAML text, in order, by server-side apply: a field left out
// of a later Apply is removed. A status is written too, and a CRD is served when Apply returns.
// Namespaced objects with no namespace go to "default".
func (c *ControlPlane) Apply(ctx context.Context, text string) error {
	objects, err := Decode(text)
	if err != nil {
		return err
	}
	return c.each(ctx, objects, c.apply)
}

// Delete removes the objects in YAML text, last first, at once and without their dependents: there
// is no garbage collector. Only apiVersion, kind, namespace and name are needed. Finalizers other
// than a CRD's or a Namespace's keep an object, as they would with their controller down.
func (c *ControlPlane) Delete(ctx context.Context, text string) error {
	objects, err := Decode(text)
	if err != nil {
		return err
	}
	slices.Reverse(objects)
	return c.each(ctx, objects, c.delete)
}

type action func(context.Context, dynamic.ResourceInterface, *unstructured.Unstructured) error

func (c *ControlPlane) each(ctx context.Context, objects []*unstructured.Unstructured, act action) error {
	for _, object := range objects {
		client, err := c.clientFor(object)
		if err == nil {
			err = act(ctx, client, object)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (c *ControlPlane) clientFor(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	list, err := c.Client.Discovery().ServerResourcesForGroupVersion(object.GetAPIVersion())
	if err != nil {
		return nil, err
	}
	for _, resource := range list.APIResources {
		if resource.Kind != object.GetKind() || strings.Contains(resource.Name, "/") {
			continue
		}
		client := c.Dynamic.Resource(object.GroupVersionKind().GroupVersion().WithResource(resource.Name))
		if resource.Namespaced {
			return client.Namespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)), nil
		}
		return client, nil
	}
	return nil, fmt.Errorf("%s does not serve this kind", object.GetAPIVersion())
}

func (c *ControlPlane) apply(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	options := metav1.ApplyOptions{FieldManager: "controlplane", Force: true}
	if _, err := client.Apply(ctx, object.GetName(), object, options); err != nil {
		return err
	}
	if object.GetKind() == "CustomResourceDefinition" {
		return c.awaitServed(ctx, object)
	}
	if status, _ := object.Object["status"].(map[string]any); len(status) > 0 {
		// A kind with no status subresource took its status with the rest.
		if _, err := client.ApplyStatus(ctx, object.GetName(), object, options); !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) delete(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	name := object.GetName()
	err := client.Delete(ctx, name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return err
	}
	switch object.GetKind() {
	case "Namespace":
		return c.finalizeNamespace(ctx, name)
	case "CustomResourceDefinition":
		plural, group, _ := strings.Cut(name, ".")
		return poll(ctx, "the CRD to go", func(ctx context.Context) (bool, error) {
			_, err := client.Get(ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err) && len(c.discovered(group, plural)) == 0, nil
		})
	}
	return nil
}

// finalizeNamespace takes the namespace controller's last step. It does not empty the namespace.
func (c *ControlPlane) finalizeNamespace(ctx context.Context, name string) error {
	namespace, err := c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	namespace.Spec = corev1.NamespaceSpec{}
	_, err = c.Client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}

// awaitServed waits until every served version of a CRD is in both forms of discovery and can be listed.
func (c *ControlPlane) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	plural, group, _ := strings.Cut(crd.GetName(), ".")
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	if err != nil {
		return err
	}
	for _, entry := range versions {
		version, _ := entry.(map[string]any)
		if version["served"] != true {
			continue
		}
		resource := schema.GroupVersionResource{Group: group, Version: fmt.Sprint(version["name"]), Resource: plural}
		err := poll(ctx, "the CRD to be served", func(ctx context.Context) (bool, error) {
			list, err := c.Client.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
			if err != nil || !lists(list, plural) || !slices.Contains(c.discovered(group, plural), resource.Version) {
				return false, nil //nolint:nilerr // Not served yet.
			}
			_, err = c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
			return err == nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// discovered gives the versions in which aggregated discovery lists a resource.
func (c *ControlPlane) discovered(group, plural string) []string {
	// An unrelated group that is down gives an error beside the groups that are up.
	_, all, _ := c.Client.Discovery().ServerGroupsAndResources()
	var versions []string
	for _, list := range all {
		if version, ok := strings.CutPrefix(list.GroupVersion, group+"/"); ok && lists(list, plural) {
			versions = append(versions, version)
		}
	}
	return versions
}

func lists(list *metav1.APIResourceList, plural string) bool {
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == plural })
}
