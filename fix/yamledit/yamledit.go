// Package yamledit applies JSON patches to YAML or JSON text, touching only the characters that must
// change. YAML libraries write a whole document anew, and lose its blank lines, quoting and indents.
// The caller should read the result back: shared anchors can make an edit reach further than meant.
package yamledit

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

// indexOf gives the position in Content of the value for a key or an index, or -1.
func indexOf(node *yaml.Node, key string) int {
	if i, err := strconv.Atoi(key); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return i
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}

var errShared = errors.New("it comes from an anchor, which other places may share")

// entry is one key and value of a map, or one item of a list.
type entry struct {
	parent *yaml.Node
	index  int // of the value in the parent's Content
}

func (e entry) value() *yaml.Node { return e.parent.Content[e.index] }

func (s source) apply(object *yaml.Node, operation finding.Operation) ([]byte, error) {
	keys := patch.Keys(operation.Path)
	parent := object
	var holder entry
	for _, key := range keys[:len(keys)-1] {
		holder = entry{parent, indexOf(parent, key)}
		if holder.index < 0 || holder.value().Kind == yaml.AliasNode {
			return nil, errShared
		}
		parent = holder.value()
	}
	key := keys[len(keys)-1]
	at := entry{parent, indexOf(parent, key)}
	var value yaml.Node
	if operation.Op != patch.OpRemove {
		if err := yaml.Unmarshal(operation.Value, &value); err != nil {
			return nil, err
		}
	}
	inserts := operation.Op == patch.OpAdd && parent.Kind == yaml.SequenceNode
	switch {
	case operation.Op == patch.OpRemove && at.index < 0:
		return nil, errShared
	case operation.Op == patch.OpRemove && len(parent.Content) <= step(parent) && holder.parent != nil && !isFlow(parent):
		return s.replace(holder, &yaml.Node{Kind: parent.Kind})
	case operation.Op == patch.OpRemove:
		return s.remove(at), nil
	case at.index >= 0 && !inserts:
		return s.replace(at, value.Content[0])
	}
	added := &yaml.Node{Kind: parent.Kind, Content: value.Content}
	if parent.Kind == yaml.MappingNode {
		added.Content = []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value.Content[0]}
	}
	if len(parent.Content) == 0 && holder.parent != nil && !isFlow(holder.parent) {
		return s.replace(holder, added) // An empty {} or [] in block text becomes a block.
	}
	return s.insert(at, added)
}

// step is how many of a collection's nodes make one entry.
func step(collection *yaml.Node) int {
	if collection.Kind == yaml.MappingNode {
		return 2
	}
	return 1
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

// insert puts a collection's one entry before an entry of its parent, or last where the index is -1.
func (s source) insert(at entry, added *yaml.Node) ([]byte, error) {
	parent := at.parent
	if isFlow(parent) {
		return s.insertInFlow(at, added)
	}
	indent := s.column(s.start(entry{parent, step(parent) - 1}))
	text, err := s.block(added, indent)
	end := s.lineEnd(s.end(entry{parent, len(parent.Content) - 1}))
	// A last line with no line break would change by gaining one, and so would a block scalar on it.
	if end == len(s.text) && parent.Kind == yaml.MappingNode {
		if len(parent.Content) > 2 {
			end = s.lineEnd(s.end(entry{parent, len(parent.Content) - 3}))
		} else {
			at.index = 1
		}
	}
	if at.index >= 0 {
		start := s.start(at)
		return s.splice(start, start, text+s.newline+spaces(indent)), err
	}
	return s.splice(end, end, s.newline+spaces(indent)+text), err
}

func (s source) insertInFlow(at entry, added *yaml.Node) ([]byte, error) {
	parent := at.parent
	text, err := s.flow(added)
	if err != nil {
		return nil, err
	}
	text = text[1 : len(text)-1]
	if len(parent.Content) == 0 {
		open := s.offset(parent) + 1
		return s.splice(open, open, text), nil
	}
	separator := ", "
	if first := parent.Content[0]; first.Line != parent.Line {
		separator = "," + s.newline + string(s.text[s.lines[first.Line-1]:s.offset(first)])
	}
	if at.index >= 0 {
		return s.splice(s.start(at), s.start(at), text+separator), nil
	}
	end := s.end(entry{parent, len(parent.Content) - 1})
	return s.splice(end, end, separator+text), nil
}

func (s source) replace(at entry, value *yaml.Node) ([]byte, error) {
	old := at.value()
	if old.Anchor != "" {
		return nil, errShared
	}
	start, end := s.offset(old), s.end(at)
	if isFlow(at.parent) || isInline(old) && (value.Kind == yaml.ScalarNode || isFlow(old) && len(old.Content) > 0) {
		text, err := s.flow(value)
		return s.overwrite(start, end, text, s.column(s.start(at))+2), err
	}
	whole := &yaml.Node{Kind: at.parent.Kind, Content: append(slices.Clone(at.parent.Content[at.index+1-step(at.parent):at.index]), value)}
	start = s.start(at)
	text, err := s.block(whole, s.column(start))
	lines := strings.SplitN(text, s.newline, 2)
	keyEnd := s.lineEnd(start)
	end = s.lineEnd(end)
	// The key's line keeps its comment, and the others follow it.
	for _, comment := range s.comments(start, keyEnd) {
		lines[0] += string(s.text[len(bytes.TrimRight(s.text[:keyEnd-len(comment)], " \t")):keyEnd])
	}
	lines[0] = s.stack(append(lines[:1:1], s.comments(keyEnd, end)...), s.column(start)+2)
	return s.splice(start, end, s.stack(lines, 0)), err
}

// remove leaves the entry's comments in its place.
func (s source) remove(at entry) []byte {
	start, end := s.start(at), s.end(at)
	indent := s.column(start)
	previousEnd := start
	if at.index >= step(at.parent) {
		previousEnd = s.end(entry{at.parent, at.index - step(at.parent)})
	}
	lineStart := start - indent
	lineEnd := s.lineEnd(end)
	ownsLines := lineStart > 0 && len(bytes.TrimSpace(s.text[lineStart:start])) == 0
	if isFlow(at.parent) { // Whole lines can leave a last comma, which only YAML allows.
		ownsLines = ownsLines && endsLine.Match(s.text[end:lineEnd]) && len(s.comments(previousEnd, lineEnd)) > 0
	}
	switch next := (entry{at.parent, at.index + step(at.parent)}); {
	case ownsLines:
		if comments := s.comments(start, lineEnd); len(comments) > 0 {
			return s.splice(start, lineEnd, s.stack(comments, indent))
		}
		return s.splice(len(bytes.TrimRight(s.text[:lineStart-1], "\r")), lineEnd, "")
	case next.index < len(at.parent.Content):
		return s.overwrite(start, s.start(next), "", s.column(s.start(next)))
	case isFlow(at.parent) && len(at.parent.Content) == step(at.parent):
		end = s.closing(end) - 1 // Past any last comma.
	}
	return s.overwrite(previousEnd, end, "", indent)
}

var endsLine = regexp.MustCompile(`^\s*,?\s*(#|$)`)
