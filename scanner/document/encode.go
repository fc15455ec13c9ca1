package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// encoder writes YAML as the JSON that kubectl would send for it.
type encoder struct {
	out []byte
	// header has the entries of the outermost map that say what object it is, as a map of its own.
	header []byte
	// budget bounds the work for a whole document, however its aliases multiply.
	budget int
	// open counts the maps and lists that have been begun and not ended.
	open int
}

func newEncoder(source []byte) *encoder {
	return &encoder{out: make([]byte, 0, min(len(source), 64<<10)), budget: 1<<20 + 50*len(source)}
}

func errObjectTooLarge() error {
	return fmt.Errorf("the object is larger than the limit of %d MiB", MaxObjectBytes>>20)
}

func errTooDeep() error {
	return fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
}

func (e *encoder) encode(node *yaml.Node) ([]byte, error) {
	e.out = e.out[:0]
	e.header = nil
	e.open = 0
	err := e.value(node, 1)
	return bytes.Clone(e.out), err
}

// headerJSON is far less to decode than the whole of what was last encoded.
func (e *encoder) headerJSON() []byte {
	return slices.Concat([]byte("{"), bytes.TrimSuffix(e.header, []byte(",")), []byte("}"))
}

func (e *encoder) spend(node *yaml.Node, depth int) error {
	e.budget -= 1 + len(node.Value)
	switch {
	case depth > MaxDepth:
		return lineError{node.Line, errTooDeep()}
	case e.budget < 0:
		return lineError{node.Line, errors.New("its aliases expand past the limit of 1 MiB plus 50 times its own size")}
	case len(e.out) > MaxObjectBytes:
		return lineError{node.Line, errObjectTooLarge()}
	}
	return nil
}

func (e *encoder) value(node *yaml.Node, depth int) error {
	if err := e.spend(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return e.value(node.Alias, depth+1)
	case yaml.MappingNode:
		e.out = append(e.out, '{')
		e.open++
		err := e.entries(node, map[string]*yaml.Node{}, depth)
		e.open--
		e.out = append(e.out, '}')
		return err
	case yaml.SequenceNode:
		e.out = append(e.out, '[')
		e.open++
		for i, element := range node.Content {
			if i > 0 {
				e.out = append(e.out, ',')
			}
			if err := e.value(element, depth+1); err != nil {
				return err
			}
		}
		e.open--
		e.out = append(e.out, ']')
		return nil
	default:
		return e.scalar(node)
	}
}

// entries writes a map from its last key to its first, since for kubectl what stands later wins,
// be it merged in or the map's own. written gives, for each key so far, the map that it came from.
func (e *encoder) entries(node *yaml.Node, written map[string]*yaml.Node, depth int) error {
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key, value := resolve(node.Content[i]), node.Content[i+1]
		if err := e.spend(key, depth); err != nil {
			return err
		}
		if key.Kind != yaml.ScalarNode {
			return lineError{key.Line, errors.New("a key must be text, not a map or a list")}
		}
		if key.Tag == "!!merge" {
			if err := e.merge(resolve(value), written, depth); err != nil {
				return err
			}
			continue
		}
		name := key.Value
		if truth, ok := boolean(key); ok {
			name = truth
		}
		if from, found := written[name]; from == node {
			return lineError{key.Line, fmt.Errorf("the key %q is repeated; keep one, or put --- between two objects", key.Value)}
		} else if found {
			continue
		}
		if len(written) > 0 {
			e.out = append(e.out, ',')
		}
		written[name] = node
		start := len(e.out)
		e.text(name)
		e.out = append(e.out, ':')
		if err := e.value(value, depth+1); err != nil {
			return err
		}
		if e.open == 1 && (name == "apiVersion" || name == "kind" || name == "metadata") {
			e.header = append(append(e.header, e.out[start:]...), ',')
		}
	}
	return nil
}

// merge takes in a map, or a list of them in which the first wins.
func (e *encoder) merge(value *yaml.Node, written map[string]*yaml.Node, depth int) error {
	maps := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		maps = value.Content
	}
	for _, node := range maps {
		other := *resolve(node) // A copy, so that a map merged twice repeats no key.
		if other.Kind != yaml.MappingNode {
			return lineError{node.Line, errors.New("<< needs a map or a list of maps")}
		}
		if err := e.entries(&other, written, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (e *encoder) scalar(node *yaml.Node) error {
	if truth, ok := boolean(node); ok {
		e.out = append(e.out, truth...)
		return nil
	}
	switch node.Tag {
	case "!!null":
		e.out = append(e.out, "null"...)
	case "!!int", "!!float", "!!binary":
		var value any
		err := node.Decode(&value)
		encoded, marshalErr := json.Marshal(value)
		if err != nil || marshalErr != nil {
			return lineError{node.Line, errors.New("the value is not a number that JSON can hold; put it in quotes")}
		}
		e.out = append(e.out, encoded...)
	default:
		e.text(node.Value)
	}
	return nil
}

// boolean reads YAML 1.1's booleans, as kubectl does.
func boolean(node *yaml.Node) (string, bool) {
	if node.Style != 0 && node.Tag != "!!bool" {
		return "", false
	}
	switch node.Value {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return "true", true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return "false", true
	}
	return "", false
}

func (e *encoder) text(text string) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		e.out = append(append(append(e.out, '"'), text...), '"')
		return
	}
	quoted, _ := json.Marshal(text) // Text always encodes.
	e.out = append(e.out, quoted...)
}
