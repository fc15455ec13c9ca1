package document

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

// Rendering says how Kustomize or Helm made an object.
type Rendering struct {
	// Build names the overlay, chart or release, as a path that starts with "./".
	Build string
	// Namespace is where the object goes if it needs one and names none.
	Namespace string
	// Source is the manifest, template or generator that the object started from.
	Source Place
	// Unchanged is the object as JSON without the Changes. It is nil where that is not known.
	Unchanged []byte
	// Changes are the patches and values that may have altered it. The one that wins comes first.
	Changes []Place
	// Uneditable says why no fix can be written to Source. It is empty where Unchanged is what Source holds.
	Uneditable string
	// Copies counts the objects that all builds make from Source.
	Copies int
}

// DefaultNamespace is that of the release or Application that made the object, if any.
func (d *Document) DefaultNamespace() string {
	if d.Rendering == nil {
		return ""
	}
	return d.Rendering.Namespace
}

// Place is a stretch of a file that a person edits.
type Place struct {
	finding.Location
	Text []byte
}

// Place gives the text that the document was parsed from.
func (d *Document) Place() Place {
	text := d.source
	for range d.Line - d.sourceLine {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return Place{d.Location, text}
}

// Mention finds the first line that holds a word outside of a comment.
func (p Place) Mention(word string) (finding.Location, bool) {
	if !bytes.Contains(p.Text, []byte(word)) {
		return p.Location, false
	}
	pattern, err := regexp.Compile(`(?m)^(?:[^#\n]*[^#\w\n-])?` + regexp.QuoteMeta(word) + `(?:[^\w-]|$)`)
	if err != nil { // The word is not UTF-8.
		return p.Location, false
	}
	match := pattern.FindIndex(p.Text)
	if match == nil {
		return p.Location, false
	}
	return finding.Location{File: p.File, Line: p.Line + countLines(p.Text[:match[0]])}, true
}

// MadeByHelm reports whether the document looks like output of 'helm template'.
func (d *Document) MadeByHelm() bool {
	return d.File == Stdin || bytes.Contains(d.source, []byte("# Source: "))
}

// IsTestHook reports whether only 'helm test' creates the object.
func (d *Document) IsTestHook() bool {
	const annotation = "helm.sh/hook"
	var object struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	if !d.JSON.Contains(annotation) || d.Decode(&object) != nil {
		return false
	}
	if object.Metadata.Annotations["argocd.argoproj.io/hook"] != "" { // Argo CD then goes by its own annotation.
		return false
	}
	for hook := range strings.SplitSeq(object.Metadata.Annotations[annotation], ",") {
		if !slices.Contains([]string{"test", "test-success", "test-failure"}, strings.TrimSpace(hook)) {
			return false
		}
	}
	return true
}
