package scanner

import (
	"path"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// locate gives the place that a person edits to clear a violation on an object from files. For a
// rendered object that is its source, if the source breaks the rule too, and else a patch or a value.
func (s *scan) locate(g *group, e *evidence, object *snapshot.Object) *finding.Location {
	made := object.Origin.Rendering
	if made == nil || object != e.row.object {
		return &object.Origin.Location
	}
	_, _, v := e.chosen()
	places := []document.Place{made.Source}
	if len(made.Changes) > 0 && !s.breaksUnchanged(g, e, made.Unchanged) {
		places = made.Changes
		if made.Unchanged == nil { // The values switch the object on, and need not be to blame for more.
			places = append([]document.Place{made.Source}, places...)
		}
	}
	for _, word := range telltales(v) {
		for _, place := range places {
			if at, found := place.Mention(word); found {
				return &at
			}
		}
	}
	return &places[0].Location
}

// breaksUnchanged reports whether the object has the violation, with all its items, before any change.
func (s *scan) breaksUnchanged(g *group, e *evidence, unchanged []byte) bool {
	var content map[string]any
	if utiljson.Unmarshal(unchanged, &content) != nil {
		return false
	}
	slot, _, v := e.chosen()
	p := &patcher{scan: s, group: g}
	return slices.ContainsFunc(p.judge(slot, e.row.object, content).Violations, func(other policy.Violation) bool {
		return other.Rule == v.Rule && other.Instance == v.Instance && len(other.Items) >= len(v.Items)
	})
}

// telltales are words that the offending line may hold, the most specific first.
func telltales(v *policy.Violation) []string {
	fieldName := regexp.MustCompile(`\b[a-z]+[A-Z]\w+`)
	var words []string
	for _, operation := range v.Patch {
		words = append(words, path.Base(operation.Path))
	}
	words = append(words, v.Field[strings.LastIndex(v.Field, ".")+1:])
	words = append(words, fieldName.FindAllString(v.Message, 4)...)
	if strings.Contains(v.Message, "image") {
		words = append(words, "newTag", "tag", "image")
	}
	return slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "-0123456789") == "" })
}
