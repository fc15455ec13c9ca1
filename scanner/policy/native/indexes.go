package native

import (
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// valuesAt returns what an object holds at a path such as "subjects[].name".
func valuesAt(object *snapshot.Object, path string) ([]any, error) {
	steps := strings.Split(strings.ReplaceAll(path, "[]", ".[]"), ".")
	reads := &fields.Set{}
	place := reads
	for _, step := range steps {
		if step == "[]" {
			place = place.Each()
		} else {
			place = place.Field(step)
		}
	}
	place.Whole()
	if err := object.WithheldFrom(reads); err != nil {
		return nil, err
	}
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	content, err := snapshot.ContentOf(decoded, reads)
	values := []any{content}
	for _, step := range steps {
		var next []any
		for _, value := range values {
			if step == "[]" {
				next = append(next, fields.At[[]any](value)...)
			} else if child := fields.At[any](value, step); child != nil {
				next = append(next, child)
			}
		}
		values = next
	}
	return values, err
}

// fieldIndex files each object under every text that it holds at a path.
type fieldIndex string

func (path fieldIndex) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, object := range objects {
		values, err := valuesAt(object, string(path))
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if text, ok := value.(string); ok && (len(filed[text]) == 0 || filed[text][len(filed[text])-1] != object) {
				filed[text] = append(filed[text], object)
			}
		}
	}
	return filed, nil
}

// labelIndex files each object under each of its labels, as "key=value".
type labelIndex struct{}

func (labelIndex) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, object := range objects {
		for key, value := range object.Labels {
			filed[key+"="+value] = append(filed[key+"="+value], object)
		}
	}
	return filed, nil
}

// selectorIndex files each object under the rarest label that its selector requires, so that a
// label which all selectors share costs nothing. One that requires no exact label goes under "".
type selectorIndex string

func (path selectorIndex) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	required, uses := make([][]string, len(objects)), map[string]int{}
	for i, object := range objects {
		if object.Withheld != nil {
			if _, err := valuesAt(object, string(path)); err != nil {
				return nil, err
			}
		}
		_, exact := path.parse(object)
		for _, key := range slices.Sorted(maps.Keys(exact)) {
			required[i] = append(required[i], key+"="+exact[key])
			uses[key+"="+exact[key]]++
		}
	}
	filed := map[string][]*snapshot.Object{}
	for i, object := range objects {
		key := ""
		if len(required[i]) > 0 {
			key = slices.MinFunc(required[i], func(a, b string) int { return uses[a] - uses[b] })
		}
		filed[key] = append(filed[key], object)
	}
	return filed, nil
}

// parse gives a selector that selects nothing where the object has none, or a malformed one.
func (path selectorIndex) parse(object *snapshot.Object) (labels.Selector, map[string]string) {
	if values, err := valuesAt(object, string(path)); err == nil && len(values) == 1 {
		if selector, exact, err := parseSelector(values[0]); err == nil {
			return selector, exact
		}
	}
	return labels.Nothing(), map[string]string{"": ""}
}

func (path selectorIndex) selectorOf(world *policy.World, object *snapshot.Object) labels.Selector {
	type key struct {
		selectorIndex
		*snapshot.Object
	}
	return policy.Shared(world, key{path, object}, func() labels.Selector {
		selector, _ := path.parse(object)
		return selector
	})
}

// parseSelector reads a LabelSelector or a plain map of labels, and returns the labels that it
// requires exactly as well.
func parseSelector(value any) (labels.Selector, map[string]string, error) {
	content, isMap := value.(map[string]any)
	if !isMap {
		return nil, nil, errors.New("a selector must be a map of labels, or have matchLabels or matchExpressions")
	}
	if fields.At[[]any](content, "matchExpressions") == nil {
		exact := fields.Texts(content, "matchLabels")
		if _, found := content["matchLabels"]; !found {
			exact = fields.Texts(content)
		}
		return labels.SelectorFromValidatedSet(exact), exact, nil
	}
	var given metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &given); err != nil {
		return nil, nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(&given)
	return selector, given.MatchLabels, err
}
