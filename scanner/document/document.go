// Package document reads YAML and JSON files, as people save them, into Kubernetes objects.
// Manifests, policies and exceptions all come through it.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	sigsjson "sigs.k8s.io/json"

	"github.com/kubeassay/assay/scanner/finding"
)

// Limits on input, each well above what an API server would store.
const (
	MaxFileBytes   = 2 << 30
	MaxParsedBytes = 64 << 20 // of one YAML document; each item of kubectl's lists counts alone
	MaxObjectBytes = 16 << 20 // of one object as JSON, with aliases expanded
	MaxDepth       = 200
)

// Document is one object.
type Document struct {
	// Location is empty for an object that came from a cluster.
	finding.Location
	schema.GroupVersionKind
	// Name is metadata.name, or else metadata.generateName.
	Namespace, Name string
	JSON            JSON
	// Rendering is set for an object that Kustomize or Helm made. Location is then that of its source.
	Rendering *Rendering

	source     []byte // the text that it was parsed from, if it stood alone and in no dump
	sourceLine int
}

// Problem is a file or document that could not be read.
type Problem struct {
	finding.Location
	Err error
}

// Where gives "file:line", or the file alone.
func Where(at finding.Location) string {
	if at.Line == 0 {
		return at.File
	}
	return at.File + ":" + strconv.Itoa(at.Line)
}

func (p Problem) Error() string { return Where(p.Location) + ": " + p.Err.Error() }
func (p Problem) Unwrap() error { return p.Err }

// Batch is what some files held, in order.
type Batch struct {
	Documents []*Document
	Problems  []Problem
	// Skipped counts the files and documents that are no Kubernetes objects.
	Skipped int
}

// Add appends what other files held.
func (b *Batch) Add(other Batch) {
	b.Documents = append(b.Documents, other.Documents...)
	b.Problems = append(b.Problems, other.Problems...)
	b.Skipped += other.Skipped
}

// Decode reads the document into a struct, ignoring the fields that it lacks.
func (d *Document) Decode(into any) error { return utiljson.Unmarshal(d.JSON.Bytes(), into) }

// DecodeStrict reads the document into a struct, and refuses a field that it lacks.
func (d *Document) DecodeStrict(into any) error {
	unknown, err := sigsjson.UnmarshalStrict(d.JSON.Bytes(), into, sigsjson.DisallowUnknownFields)
	if err != nil || len(unknown) == 0 {
		return err
	}
	if field, ok := errors.AsType[interface {
		error
		FieldPath() string
	}](unknown[0]); ok {
		return &FieldError{Path: field.FieldPath(), Err: errors.New("unknown field")}
	}
	return unknown[0]
}

// FieldError is a fault in one field of a document.
type FieldError struct {
	// Path is as in "spec.rules[2].expression".
	Path string
	Err  error
	// In is the document, where it is not the one being compiled.
	In *Document
}

func (e *FieldError) Error() string { return strings.TrimPrefix(e.Path+": "+e.Err.Error(), ": ") }
func (e *FieldError) Unwrap() error { return e.Err }

// Fieldf makes a FieldError.
func Fieldf(path, format string, args ...any) error {
	return &FieldError{Path: path, Err: fmt.Errorf(format, args...)}
}

// Locate gives the place of an error in the document: the field's line where it names one.
func (d *Document) Locate(err error) finding.Location {
	field, ok := errors.AsType[*FieldError](err)
	if !ok {
		return d.Location
	}
	if field.In != nil {
		d = field.In
	}
	var root yaml.Node
	if yaml.Unmarshal(d.source, &root) != nil || len(root.Content) == 0 {
		return d.Location
	}
	node := root.Content[0]
	line := root.Content[0].Line
	if node.Kind == yaml.SequenceNode {
		node = node.Content[0]
	}
	for step := range strings.FieldsFuncSeq(field.Path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		key, value := child(node, step)
		if value == nil {
			break
		}
		node = value
		line = key.Line
	}
	return finding.Location{File: d.File, Line: d.sourceLine + line - 1}
}

// child finds a key of a map or an index of a list.
func child(node *yaml.Node, step string) (key, value *yaml.Node) {
	if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == step {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
