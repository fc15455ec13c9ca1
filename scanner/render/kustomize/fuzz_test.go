package kustomize

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"
)

func FuzzKustomization(f *testing.F) {
	f.Add("resources:\n- ../base\npatches:\n- path: host.yaml\n  target: {kind: Pod}\n- patch: |\n    - op: add\n")
	f.Add("resources: &r [a, *r]\r\npatches: [{path: b}]\rconfigMapGenerator: [{files: [key=c]}]")
	f.Fuzz(func(t *testing.T, text string) {
		path, _ := filepath.Abs("kustomization.yaml")
		file := Parse(path, []byte(text))
		for _, named := range slices.Concat(file.Resources(), file.Inputs()) {
			if !filepath.IsAbs(named) {
				t.Errorf("%q is not resolved", named)
			}
		}
		for _, entry := range file.entries("resources", "patches") {
			if place := file.placeOf(entry); place.Line < 1 || !bytes.Contains([]byte(text), place.Text) {
				t.Errorf("an entry is at line %d, as %q", place.Line, place.Text)
			}
		}
	})
}

func FuzzSubstitute(f *testing.F) {
	f.Add("${name}-${other:=default}-$${name}", "web")
	f.Add("${name", "a: [")
	f.Fuzz(func(t *testing.T, field, value string) {
		encoded, _ := json.Marshal(map[string]string{"field": field})
		got, err := substitution{Variables: &Variables{Known: map[string]string{"name": value}}}.apply(encoded)
		if err == nil && !json.Valid(got) {
			t.Errorf("%s became %q", encoded, got)
		}
		if !bytes.Contains(encoded, []byte("${")) && !bytes.Equal(got, encoded) {
			t.Errorf("%s has no variable, and became %q, %v", encoded, got, err)
		}
	})
}
