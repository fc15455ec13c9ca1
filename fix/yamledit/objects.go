package yamledit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/scanner/finding"
)

// Object is one of a document's objects, by its name and the line at which it starts.
type Object struct {
	Line  int
	Name  string
	Patch []finding.Operation
}

// Apply patches the objects of one document. It takes all of them, in order, so that it can tell
// namesakes on one line apart. Each is edited by itself, so a List takes time in step with its length.
func Apply(text []byte, objects []Object) ([]byte, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, errors.New("its text cannot be read as one YAML document")
	}
	s := newSource(text, styleOf(text))
	found := map[start][]*yaml.Node{}
	findObjects(&root, found)
	var edited []byte
	done := 0
	for _, object := range objects {
		at := start{object.Line, object.Name}
		nodes := found[at]
		if len(nodes) > 0 {
			found[at] = nodes[1:]
		}
		if len(object.Patch) == 0 {
			continue
		}
		if len(nodes) == 0 {
			return nil, fmt.Errorf("the start of %s was not found", object.Name)
		}
		from, to := s.extent(nodes[0])
		if from < done {
			return nil, fmt.Errorf("the start of %s was not found", object.Name)
		}
		part, err := s.editAlone(nodes[0], from, to, object.Patch)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Name, err)
		}
		edited = append(append(edited, text[done:from]...), part...)
		done = to
	}
	return append(edited, text[done:]...), nil
}

type start struct {
	line int
	name string
}

func findObjects(node *yaml.Node, found map[start][]*yaml.Node) {
	if name := nameOf(node); name != "" && indexOf(node, "items") < 0 {
		at := start{node.Line, name}
		found[at] = append(found[at], node)
		return
	}
	for _, child := range node.Content {
		findObjects(child, found)
	}
}

func nameOf(object *yaml.Node) string {
	i := indexOf(object, "metadata")
	if i < 0 {
		return ""
	}
	for _, key := range []string{"name", "generateName"} {
		if k := indexOf(resolve(object.Content[i]), key); k >= 0 {
			return resolve(resolve(object.Content[i]).Content[k]).Value
		}
	}
	return ""
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// extent gives the offsets between which an object lies. One in block style keeps its last line break.
func (s source) extent(object *yaml.Node) (from, to int) {
	if isFlow(object) {
		from = s.offset(object)
		return from, s.closing(s.end(entry{object, len(object.Content) - 1}))
	}
	from = s.offset(object.Content[0])
	next, _ := slices.BinarySearch(s.lines, s.lineEnd(s.end(entry{object, len(object.Content) - 1}))+1)
	return from, s.lines[min(next, len(s.lines)-1)]
}

// editAlone patches an object's text as a document of its own, in the column where it stands.
func (s source) editAlone(object *yaml.Node, from, to int, operations []finding.Operation) ([]byte, error) {
	// An alias parses only after its anchor, which the parser also finds in an earlier document.
	// What the anchor holds does not matter, as no edit goes through an alias.
	margin := "[" + anchorsFor(object) + "]\n---\n"
	if !isFlow(object) {
		margin += spaces(s.column(from))
	}
	text := slices.Concat([]byte(margin), s.text[from:to])
	for _, operation := range operations {
		root, err := parse(text)
		if err != nil {
			return nil, errors.New("its layout is one that assay cannot edit")
		}
		text, err = newSource(text, s.style).apply(root, operation)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", operation.Path, err)
		}
	}
	return bytes.TrimPrefix(text, []byte(margin)), nil
}

func anchorsFor(node *yaml.Node) string {
	if node.Kind == yaml.AliasNode {
		return "&" + node.Value + " x, "
	}
	var anchors strings.Builder
	for _, child := range node.Content {
		anchors.WriteString(anchorsFor(child))
	}
	return anchors.String()
}

// parse gives the content of the text's last document.
func parse(text []byte) (*yaml.Node, error) {
	last := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return last, nil
		}
		if err != nil {
			return nil, err
		}
		last = document.Content[0]
	}
}
