package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	sigsjson "sigs.k8s.io/json"

	"github.com/kubeassay/assay/scanner/finding"
)

// header is what tells an object from any other document.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   *struct {
		Name         string `json:"name"`
		GenerateName string `json:"generateName"`
		Namespace    string `json:"namespace"`
	} `json:"metadata"`
}

// lineError is a fault at a line of a piece.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return e.err.Error() }

func (p piece) parse() Batch {
	if p.err != nil {
		return p.problem(p.err)
	}
	if p.isJSON {
		return p.parseJSON()
	}
	root, err := p.root()
	switch {
	case err != nil:
		return p.problem(err)
	case root == nil:
		return Batch{}
	case p.item != nil:
		return p.parseNode(root.Content[0], newEncoder(p.text), true)
	}
	return p.parseNode(root, newEncoder(p.text), true)
}

// root parses the piece as YAML. It returns nil for a document with no content.
func (p piece) root() (*yaml.Node, error) {
	if len(p.text) > MaxParsedBytes {
		return nil, fmt.Errorf("the document is larger than the limit of %d MiB; separate its objects with ---", MaxParsedBytes>>20)
	}
	if !hasContent(p.text) {
		return nil, nil
	}
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	err := decoder.Decode(&root)
	if err == nil { // The decoder stops at the end of a value, whatever follows.
		err = decoder.Decode(&yaml.Node{})
		if err == nil {
			err = errors.New("more follows the document; put --- between objects")
		}
	}
	if !errors.Is(err, io.EOF) {
		message := strings.TrimPrefix(err.Error(), "yaml: ")
		if strings.Contains(message, "unknown anchor") { // The name may be a password that starts with a star.
			message = "an alias names no anchor; put a value that starts with * in quotes"
		}
		if parts := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(message); parts != nil {
			line, _ := strconv.Atoi(parts[1])
			return nil, lineError{line, errors.New("invalid YAML: " + parts[2])}
		}
		return nil, errors.New("invalid YAML: " + message)
	}
	if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
		return nil, nil
	}
	return root.Content[0], nil
}

// hasContent reports whether text holds more than comments, directives and blank lines.
func hasContent(text []byte) bool {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' && line[0] != '%' && string(line) != "..." {
			return true
		}
	}
	return false
}

func (p piece) header() (header, error) {
	var head header
	root, err := p.root()
	if err != nil || root == nil {
		return head, err
	}
	encoded, err := newEncoder(p.text).encode(root)
	if err != nil {
		return head, err
	}
	err = utiljson.Unmarshal(encoded, &head)
	return head, err
}

func (p piece) parseNode(node *yaml.Node, encoder *encoder, alone bool) Batch {
	if items, kind := listOf(node); items != nil {
		// Appending one list to another repeats its keys, and would hide the second's items.
		content := items.Content
		items.Content = nil
		if node != items {
			if _, err := encoder.encode(node); err != nil {
				return p.problem(err)
			}
		}
		items.Content = content
		var batch Batch
		p.item = &kind
		for _, item := range items.Content {
			batch.Add(p.parseNode(item, encoder, false))
		}
		return batch
	}
	encoded, err := encoder.encode(node)
	if err != nil {
		if _, kind := child(node, "kind"); kind == nil && p.item == nil && !bytes.Contains(p.text, []byte("kind:")) {
			return Batch{Skipped: 1}
		}
		return p.problem(err)
	}
	return p.object(encoded, encoder.headerJSON(), node.Line, alone)
}

// listOf returns the items of a List, a typed list or a bare sequence of objects.
func listOf(node *yaml.Node) (*yaml.Node, schema.GroupVersionKind) {
	if node.Kind == yaml.SequenceNode && slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return text(item, "apiVersion") != "" }) {
		return node, schema.GroupVersionKind{}
	}
	kind, isList := itemKind(text(node, "apiVersion"), text(node, "kind"))
	if _, items := child(node, "items"); isList && items != nil && (items.Kind == yaml.SequenceNode || items.Tag == "!!null") {
		return items, kind
	}
	return nil, kind
}

func text(node *yaml.Node, key string) string {
	if _, value := child(node, key); value != nil {
		return value.Value
	}
	return ""
}

// itemKind gives the kind that a typed list implies for its items.
func itemKind(apiVersion, kind string) (schema.GroupVersionKind, bool) {
	kind, isList := strings.CutSuffix(kind, "List")
	if kind == "" {
		apiVersion = ""
	}
	return schema.FromAPIVersionAndKind(apiVersion, kind), isList
}

func (p piece) parseJSON() Batch {
	if len(p.text) > MaxObjectBytes {
		return p.problem(errObjectTooLarge())
	}
	var content any
	repeated, err := sigsjson.UnmarshalStrict(p.text, &content, sigsjson.DisallowDuplicateFields)
	if err == nil && depth(content) > MaxDepth {
		err = errTooDeep()
	}
	err = errors.Join(append(repeated, err)...)
	if err != nil {
		return p.problem(err)
	}
	return p.object(p.text, p.text, 1, true)
}

func depth(value any) int {
	deepest := 0
	switch value := value.(type) {
	case map[string]any:
		for _, element := range value {
			deepest = max(deepest, depth(element))
		}
	case []any:
		for _, element := range value {
			deepest = max(deepest, depth(element))
		}
	}
	return deepest + 1
}

// object makes a Document of JSON that is a Kubernetes object.
func (p piece) object(encoded, headerJSON []byte, line int, alone bool) Batch {
	var head header
	err := utiljson.Unmarshal(headerJSON, &head)
	if p.item != nil && p.item.Kind != "" && head.Kind == "" && head.APIVersion == "" && err == nil && head.Metadata != nil {
		head.APIVersion, head.Kind = p.item.ToAPIVersionAndKind()
		encoded = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, head.APIVersion, head.Kind, encoded[1:])
	}
	named := head.Metadata != nil && head.Metadata.Name != ""
	version, versionErr := schema.ParseGroupVersion(head.APIVersion)
	switch {
	case head.Kind == "" && head.APIVersion != "" && head.Metadata != nil:
		return p.problem(lineError{line, errors.New("the object has no kind")})
	case head.Kind != "" && head.APIVersion == "" && named:
		return p.problem(lineError{line, errors.New("the object has no apiVersion")})
	case head.Kind == "" || head.APIVersion == "" || version.Group == "kustomize.config.k8s.io":
		return Batch{Skipped: 1}
	case err != nil || versionErr != nil:
		return p.problem(lineError{line, cmp.Or(err, versionErr)})
	case strings.Contains(head.Kind+head.APIVersion, "{{"):
		return p.problem(lineError{line, errors.New("the kind is a template")})
	}
	d := &Document{Location: finding.Location{File: p.file, Line: p.line + line - 1}, GroupVersionKind: version.WithKind(head.Kind), JSON: PackJSON(encoded)}
	if head.Metadata != nil {
		d.Namespace = head.Metadata.Namespace
		d.Name = cmp.Or(head.Metadata.Name, head.Metadata.GenerateName)
	}
	if alone && !p.inDump {
		d.source = p.text
		d.sourceLine = p.line
	}
	return Batch{Documents: []*Document{d}}
}

func (p piece) problem(err error) Batch {
	if p.found && p.err == nil && !regexp.MustCompile(`\b(kind|apiVersion)"?\s*:|\x00`).Match(p.text) {
		return Batch{Skipped: 1}
	}
	line := p.line
	if at, ok := errors.AsType[lineError](err); ok {
		line += at.line - 1
	}
	if regexp.MustCompile(`(?m)(^|[:-] )\s*\{\{`).Match(p.text) {
		err = errors.New("this is an unrendered template; render it first, as in 'helm template CHART | assay scan -f -'")
	}
	return Batch{Problems: []Problem{{finding.Location{File: p.file, Line: line}, err}}}
}
