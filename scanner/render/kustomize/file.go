package kustomize

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

// File is a kustomization as it is written, with its lines.
type File struct {
	path   string
	lines  [][]byte
	fields map[string]yaml.Node
}

// Parse reads a kustomization. One that is broken has no fields, and fails when it is built.
func Parse(path string, text []byte) File {
	f := File{path: path, lines: bytes.SplitAfter(text, []byte("\n"))}
	_ = yaml.Unmarshal(text, &f.fields)
	return f
}

// IsComponent reports whether it can only be a part of another kustomization.
func (f File) IsComponent() bool { return f.fields["kind"].Value == "Component" }

// IsOtherKind reports whether the file only has the name of a kustomization, as one of Flux's may.
func (f File) IsOtherKind() bool {
	apiVersion := f.fields["apiVersion"].Value
	return apiVersion != "" && !strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/") && f.fields["metadata"].Kind != 0
}

// Resources gives the files and folders that it takes objects from.
func (f File) Resources() []string { return f.paths("resources", "bases", "components") }

// Inputs gives the files that it reads for other ends, such as patches.
func (f File) Inputs() []string {
	return f.paths("patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "transformers", "generators",
		"validators", "configurations", "configMapGenerator", "secretGenerator", "helmCharts")
}

// paths treats every string in some fields as a path. One that is not a path names no file, and so does no harm.
func (f File) paths(names ...string) []string {
	var paths []string
	pending := f.entries(names...)
	for len(pending) > 0 {
		node := pending[0]
		pending = append(pending[1:], node.Content...)
		if node.Kind == yaml.ScalarNode && !strings.Contains(node.Value, "\n") {
			paths = append(paths, f.resolve(node.Value[strings.Index(node.Value, "=")+1:])) // A generator may write KEY=FILE.
		}
	}
	return paths
}

func (f File) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

func (f File) entries(names ...string) []*yaml.Node {
	var entries []*yaml.Node
	for _, name := range names {
		entries = slices.Concat(entries, f.fields[name].Content)
	}
	return entries
}

// placeOf gives the lines of an entry: its first, and those after it that are indented as far.
func (f File) placeOf(entry *yaml.Node) document.Place {
	start := min(entry.Line, len(f.lines)) - 1
	end := start + 1
	for end < len(f.lines) {
		rest := bytes.TrimLeft(f.lines[end], " ")
		if len(bytes.TrimSpace(rest)) > 0 && len(f.lines[end])-len(rest) < entry.Column-1 {
			break
		}
		end++
	}
	return document.Place{Location: finding.Location{File: f.path, Line: entry.Line}, Text: bytes.Join(f.lines[start:end], nil)}
}

// mention gives the line that holds a text, or else the first.
func (f File) mention(text string) finding.Location {
	at, _ := document.Place{Location: finding.Location{File: f.path, Line: 1}, Text: bytes.Join(f.lines, nil)}.Mention(text)
	return at
}
