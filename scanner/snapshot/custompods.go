package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// CustomPod is a pod template in a custom resource.
type CustomPod struct {
	// SpecPath has the keys and positions that lead to the pod's spec.
	SpecPath []string
	// Template has the defaults that a built-in workload's would. It is nil where Err is set.
	Template *corev1.PodTemplateSpec
	Err      error
}

// CustomPods gives the pod templates in the content of a custom workload. A Rollout that only
// refers to a Deployment has none.
func (t *Type) CustomPods(content map[string]any) []CustomPod {
	path, isKnown := t.PodPath()
	if !isKnown {
		return FindPods(t.GroupKind(), content)
	}
	template := fields.At[map[string]any](content, path...)
	if fields.At[any](template, "spec", "containers") == nil {
		return nil
	}
	return []CustomPod{newCustomPod(slices.Concat(path, []string{"spec"}), template["metadata"], template["spec"])}
}

// FindPods searches an object of any kind for what is plainly a pod's spec: a list of containers,
// of which one has an image.
func FindPods(kind schema.GroupKind, content map[string]any) []CustomPod {
	if onlyMentionsPods(kind) {
		return nil
	}
	var pods []CustomPod
	var search func(value, parent any, path []string)
	search = func(value, parent any, path []string) {
		switch value := value.(type) {
		case []any:
			for i, item := range value {
				search(item, nil, append(path, strconv.Itoa(i)))
			}
		case map[string]any:
			if len(path) > 0 && slices.ContainsFunc(fields.At[[]any](value, "containers"), hasImage) {
				pods = append(pods, newCustomPod(slices.Clone(path), fields.At[any](parent, "metadata"), value))
				return
			}
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if len(path) > 0 || key != "status" {
					search(value[key], value, append(path, key))
				}
			}
		}
	}
	search(content, nil, nil)
	return pods
}

func hasImage(container any) bool { return fields.At[string](container, "image") != "" }

// onlyMentionsPods is for policies, whose patterns look like pods, and for kinds that hold a chart's values or a schema.
func onlyMentionsPods(kind schema.GroupKind) bool {
	for _, project := range []string{"kyverno.io", "gatekeeper.sh", "kubeassay.io", "fluxcd.io", "apiextensions.k8s.io"} {
		if strings.HasSuffix(kind.Group, project) {
			return true
		}
	}
	return kind.Group == "argoproj.io" && strings.HasPrefix(kind.Kind, "Application")
}

func newCustomPod(specPath []string, metadata, spec any) CustomPod {
	var pod corev1.PodTemplate
	given := map[string]any{"metadata": metadata, "spec": spec}
	if err := decode.Content(given, &pod.Template); err != nil {
		// The cause may quote a value.
		return CustomPod{SpecPath: specPath, Err: fmt.Errorf("the pod at %s was not checked, as a field of it has the wrong type", strings.Join(specPath, "."))}
	}
	defaults.Apply(&pod)
	for i := range pod.Template.Spec.Containers {
		container := &pod.Template.Spec.Containers[i]
		container.Name = cmp.Or(container.Name, "user-container") // Knative lets it be left out, and calls it so.
	}
	return CustomPod{SpecPath: specPath, Template: &pod.Template}
}

// As gives a decoded object as a T, which may hold only some of its fields.
func As[T any](decoded runtime.Object) (*T, error) {
	if typed, ok := any(decoded).(*T); ok {
		return typed, nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(decoded)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, decode.Content(content, typed)
}
