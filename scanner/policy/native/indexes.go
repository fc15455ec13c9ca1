package native

import (
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubeassay/assay/scanner/decode"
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
	required := make([][][]string, len(objects))
	uses := map[string]int{}
	for i, object := range objects {
		if object.Withheld != nil {
			if _, err := valuesAt(object, string(path)); err != nil {
				return nil, err
			}
		}
		required[i] = requiredLabels(path.parse(object))
		for _, choice := range required[i] {
			uses[choice[0]]++
		}
	}
	filed := map[string][]*snapshot.Object{}
	for i, object := range objects {
		keys := []string{""}
		if len(required[i]) > 0 {
			keys = slices.MinFunc(required[i], func(a, b []string) int { return uses[a[0]] - uses[b[0]] })
		}
		for _, key := range keys {
			filed[key] = append(filed[key], object)
		}
	}
	return filed, nil
}

// requiredLabels has a list of labels, as "key=value", for each term that needs one of them. For a
// selector that selects nothing it has a label that nothing has.
func requiredLabels(selector labels.Selector) (choices [][]string) {
	terms, selects := selector.Requirements()
	if !selects {
		return [][]string{{"="}}
	}
	for _, term := range terms {
		if term.Operator() != selection.Equals && term.Operator() != selection.In {
			continue
		}
		var choice []string
		for _, value := range term.Values().List() {
			choice = append(choice, term.Key()+"="+value)
		}
		choices = append(choices, choice)
	}
	return choices
}

// parse gives a selector that selects nothing where the object has none, or a malformed one.
func (path selectorIndex) parse(object *snapshot.Object) labels.Selector {
	if values, err := valuesAt(object, string(path)); err == nil && len(values) == 1 {
		if selector, _, err := parseSelector(values[0]); err == nil {
			return selector
		}
	}
	return labels.Nothing()
}

func (path selectorIndex) selectorOf(world *policy.World, object *snapshot.Object) labels.Selector {
	type key struct {
		selectorIndex
		*snapshot.Object
	}
	return policy.Shared(world, key{path, object}, func() labels.Selector { return path.parse(object) })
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
	if err := decode.Content(content, &given); err != nil {
		return nil, nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(&given)
	exact := map[string]string{}
	maps.Copy(exact, given.MatchLabels)
	for _, term := range given.MatchExpressions {
		if term.Operator == metav1.LabelSelectorOpIn && len(term.Values) == 1 {
			exact[term.Key] = term.Values[0]
		}
	}
	return selector, exact, err
}
