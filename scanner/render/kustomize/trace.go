package kustomize

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

// change is a patch or the like, and the objects that it aims at.
type change struct {
	document.Place
	// kind and name are regular expressions, and match all if empty.
	kind, name string
	// image is set for a change that only concerns the objects which use that image.
	image string
}

// changes lists what the kustomizations change, with the one that is applied last first.
func (v *view) changes() []change {
	var patches, others []change
	for _, file := range v.kustomizations {
		for _, entry := range slices.Backward(file.entries("patchesStrategicMerge", "patches", "patchesJson6902")) {
			patches = append(patches, v.patchesOf(file, entry)...)
		}
		for _, entry := range file.entries("images") {
			var image struct{ Name string }
			if entry.Decode(&image) == nil {
				others = append(others, change{Place: file.placeOf(entry), image: image.Name})
			}
		}
		for _, entry := range file.entries("replicas") {
			var replicas struct{ Name string }
			if entry.Decode(&replicas) == nil {
				others = append(others, change{Place: file.placeOf(entry), name: regexp.QuoteMeta(replicas.Name)})
			}
		}
		for _, entry := range file.entries("transformers", "replacements") {
			others = append(others, change{Place: file.placeOf(entry)})
		}
	}
	return append(patches, others...)
}

func (v *view) patchesOf(file File, entry *yaml.Node) []change {
	var patch struct {
		Path, Patch string
		Target      *struct{ Kind, Name string }
	}
	if entry.Decode(&patch) != nil { // The old form is only a path, or the patch itself.
		patch.Path = entry.Value
		patch.Patch = entry.Value
	}
	place := file.placeOf(entry)
	text, err := v.files.ReadFile(file.resolve(patch.Path))
	inFile := err == nil
	if inFile {
		place = document.Place{Location: finding.Location{File: document.RealPath(file.resolve(patch.Path)), Line: 1}, Text: text}
	} else {
		text = []byte(patch.Patch)
	}
	if patch.Target != nil {
		return []change{{Place: place, kind: patch.Target.Kind, name: patch.Target.Name}}
	}
	var changes []change
	for _, d := range document.Parse(document.File{Name: place.File, Text: text}).Documents {
		if inFile {
			place = d.Place()
		}
		changes = append(changes, change{Place: place, kind: regexp.QuoteMeta(d.Kind), name: regexp.QuoteMeta(d.Name)})
	}
	return changes
}

// aimsAt reports whether the change may have touched an object, under any name that it had on the way.
func (c change) aimsAt(source, made *document.Document) bool {
	matches := func(pattern, text string) bool {
		matched, _ := regexp.MatchString("^(?:"+pattern+")$", text)
		return pattern == "" || pattern == text || matched
	}
	between := strings.Contains(c.name, source.Name) && strings.Contains(made.Name, c.name)
	return matches(c.kind, made.Kind) && (between || matches(c.name, source.Name) || matches(c.name, made.Name)) &&
		source.JSON.Contains(c.image)
}

func originPath(origin *resource.Origin) string {
	if origin == nil {
		return ""
	}
	return document.RealPath(filepath.Join(wrapperFolder(), cmp.Or(origin.Path, origin.ConfiguredIn)))
}

// trace says where an object came from, and what changed it.
func (v *view) trace(made *document.Document, origin *resource.Origin, changes []change) {
	source, isCertain := v.sourceOf(made, originPath(origin))
	made.Rendering = &document.Rendering{Uneditable: "it is not certain which manifest the object is built from"}
	switch {
	case origin != nil && origin.ConfiguredIn != "" || source == nil:
		made.Rendering.Source.Location = v.generatorOf(made, originPath(origin))
		made.Rendering.Uneditable = "a kustomization generates the object; change it there"
		source = made
	case source.Rendering != nil:
		*made.Rendering = *source.Rendering
	default:
		made.Rendering.Source = source.Place()
		made.Rendering.Unchanged = source.JSON.Bytes()
		if isCertain {
			made.Rendering.Uneditable = ""
		}
	}
	var places []document.Place
	for _, c := range changes {
		if c.aimsAt(source, made) {
			places = append(places, c.Place)
		}
	}
	made.Rendering.Changes = append(places, made.Rendering.Changes...)
	made.Location = made.Rendering.Source.Location
}

// sourceOf finds the manifest that is most like an object. Kustomize only names its file, and only
// while no patch replaces the annotations.
func (v *view) sourceOf(made *document.Document, file string) (best *document.Document, isCertain bool) {
	candidates := v.sources[file]
	if candidates == nil {
		for _, path := range slices.Sorted(maps.Keys(v.sources)) {
			candidates = append(candidates, v.sources[path]...)
		}
	}
	most := 0
	for _, candidate := range candidates {
		switch alike := likeness(candidate, made); {
		case alike > most:
			best = candidate
			most = alike
			isCertain = true
		case alike == most:
			isCertain = false
		}
	}
	return best, isCertain
}

// likeness grows with the part of the name that is kept, as prefixes and suffixes only add to it.
func likeness(source, made *document.Document) int {
	if source.Kind != made.Kind {
		return 0
	}
	likeness := 1
	if strings.Contains(made.Name, source.Name) {
		likeness += 2 * len(source.Name)
	}
	if source.Namespace == made.Namespace {
		likeness++
	}
	return likeness
}

func (v *view) generatorOf(made *document.Document, path string) finding.Location {
	for _, file := range v.kustomizations {
		for _, entry := range file.entries("configMapGenerator", "secretGenerator") {
			var generator struct{ Name string }
			if file.path == path && entry.Decode(&generator) == nil && strings.Contains(made.Name, generator.Name) {
				return file.placeOf(entry).Location
			}
		}
	}
	if path == "" && len(v.kustomizations) > 0 {
		path = v.kustomizations[0].path
	}
	return finding.Location{File: path, Line: 1}
}
