package native

import (
	"crypto/sha256"
	"errors"
	"fmt"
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
	// An entry takes about 100 bytes, however few the object spends on it.
	const entriesPerObject, spareEntries = 16, 50_000
	most := entriesPerObject*len(objects) + spareEntries
	filed := map[string][]*snapshot.Object{}
	entries := 0
	for _, object := range objects {
		values, err := valuesAt(object, string(path))
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			text, isText := value.(string)
			key := shortKey(text)
			if having := filed[key]; !isText || len(having) > 0 && having[len(having)-1] == object {
				continue
			}
			entries++
			if entries > most {
				return nil, fmt.Errorf("they hold more than %d texts at %s, which is too many to look up by", most, path)
			}
			filed[key] = append(filed[key], object)
		}
	}
	return filed, nil
}

// shortKey keeps an index from holding long texts, which objects keep only compressed.
func shortKey(text string) string {
	if len(text) < sha256.Size {
		return text
	}
	digest := sha256.Sum256([]byte(text))
	return string(digest[:])
}

// labelKeys gives what a set of labels is filed under: each label as "key=value", and each key.
func labelKeys(set map[string]string) []string {
	keys := make([]string, 0, 2*len(set))
	for key, value := range set {
		keys = append(keys, key, key+"="+value)
	}
	return keys
}

// labelIndex files each object under its labelKeys.
type labelIndex struct{}

func (labelIndex) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	var keys []string
	for i, object := range objects {
		if i == 0 || !maps.Equal(object.Labels, objects[i-1].Labels) { // Replicas lie side by side.
			keys = labelKeys(object.Labels)
		}
		for _, key := range keys {
			filed[key] = append(filed[key], object)
		}
	}
	return filed, nil
}

// withRarest gives what has any label of one choice, for the choice where that is least. Callers
// must not change the result.
func withRarest[T any](choices [][]string, having func(label string) []T) (rarest []T) {
	for i, choice := range choices {
		found := having(choice[0])
		for _, label := range choice[1:] {
			found = append(slices.Clip(found), having(label)...)
		}
		if i == 0 || len(found) < len(rarest) {
			rarest = found
		}
	}
	return rarest
}

// selectorIndex files each object under the rarest label that its selector requires, so that a
// label which all selectors share costs nothing. One that requires no label goes under "".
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

// requiredLabels has a list of labelKeys for each term that needs one of them. For a
// selector that selects nothing it has a label that nothing has.
func requiredLabels(selector labels.Selector) (choices [][]string) {
	terms, selects := selector.Requirements()
	if !selects {
		return [][]string{{"="}}
	}
	for _, term := range terms {
		switch term.Operator() {
		case selection.Exists:
			choices = append(choices, []string{term.Key()})
		case selection.Equals, selection.In:
			var choice []string
			for _, value := range term.Values().List() {
				choice = append(choice, term.Key()+"="+value)
			}
			choices = append(choices, choice)
		default:
		}
	}
	return choices
}

// parse gives a selector that selects nothing where the object has none, or a malformed one.
func (path selectorIndex) parse(object *snapshot.Object) labels.Selector {
	if values, err := valuesAt(object, string(path)); err == nil && len(values) == 1 {
		if selector, err := parseSelector(values[0]); err == nil {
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

// parseSelector reads a LabelSelector or a plain map of labels.
func parseSelector(value any) (labels.Selector, error) {
	content, isMap := value.(map[string]any)
	if !isMap {
		return nil, errors.New("a selector must be a map of labels, or have matchLabels or matchExpressions")
	}
	if fields.At[[]any](content, "matchExpressions") == nil {
		exact := fields.Texts(content, "matchLabels")
		if _, found := content["matchLabels"]; !found {
			exact = fields.Texts(content)
		}
		return labels.SelectorFromValidatedSet(exact), nil
	}
	var given metav1.LabelSelector
	if err := decode.Content(content, &given); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&given)
}
