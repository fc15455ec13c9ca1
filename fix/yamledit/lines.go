package yamledit

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Lines marks the lines of one document that hold a chosen key's value, or an anchor that it uses.
// The choice is by the key above, the key, and the value, which is empty for a map or a list.
// Where the text cannot be read, every line is marked.
func Lines(text []byte, chosen func(above, key, value string) bool) []bool {
	s := newSource(text, style{})
	marks := make([]bool, len(slices.Collect(bytes.Lines(text))))
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if err == nil {
		err = decoder.Decode(&yaml.Node{})
	}
	if !errors.Is(err, io.EOF) || oddBreak.Match(text) {
		return slices.Repeat([]bool{true}, len(marks))
	}
	type visit struct {
		node   *yaml.Node
		above  string
		inside bool
	}
	seen := map[visit]bool{}
	entries := map[*yaml.Node]entry{}
	var walk func(visit)
	walk = func(v visit) {
		if seen[v] {
			return
		}
		seen[v] = true
		if at, found := entries[v.node]; found && v.inside {
			last, _ := slices.BinarySearch(s.lines, s.end(at))
			for line := v.node.Line; line <= min(last, len(marks)); line++ {
				marks[line-1] = true
			}
		}
		if v.node.Alias != nil {
			walk(visit{v.node.Alias, v.above, v.inside})
		}
		for i := step(v.node) - 1; i < len(v.node.Content); i += step(v.node) {
			child := visit{v.node.Content[i], v.above, v.inside}
			if v.node.Kind == yaml.MappingNode && v.node.Content[i-1].Value != "<<" {
				child.above = v.node.Content[i-1].Value
				child.inside = v.inside || chosen(v.above, child.above, resolve(child.node).Value)
			}
			entries[child.node] = entry{v.node, i}
			walk(child)
		}
	}
	walk(visit{node: &root})
	return marks
}

// oddBreak finds what the parser counts as a line break, and other tools do not.
var oddBreak = regexp.MustCompile(`\r[^\n]|[\x{85}\x{2028}\x{2029}]`)
