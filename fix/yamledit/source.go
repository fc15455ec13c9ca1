package yamledit

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// source finds where nodes lie in text. The parser gives only their starts.
type source struct {
	text    []byte
	lines   []int // the offset of each
	newline string
}

func newSource(text []byte) source {
	s := source{text: text, lines: []int{0}, newline: "\n"}
	for line := range bytes.Lines(text) {
		s.lines = append(s.lines, s.lines[len(s.lines)-1]+len(line))
	}
	if bytes.Contains(text, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	return s
}

func (s source) splice(start, end int, text string) []byte {
	return slices.Concat(s.text[:start], []byte(text), s.text[end:])
}

func (s source) offset(node *yaml.Node) int {
	offset := s.lines[min(node.Line, len(s.lines))-1]
	for range node.Column - 1 { // Columns count characters.
		_, size := utf8.DecodeRune(s.text[offset:])
		offset += size
	}
	return offset
}

func (s source) column(offset int) int {
	return offset - bytes.LastIndexByte(s.text[:offset], '\n') - 1
}

// lineEnd is the offset of the line break at or after an offset.
func (s source) lineEnd(offset int) int {
	if i := bytes.IndexAny(s.text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(s.text)
}

// start is where an entry's key, dash or bare value begins.
func (s source) start(e entry) int {
	if e.parent.Kind == yaml.MappingNode {
		return s.offset(e.parent.Content[e.index-1])
	}
	offset := s.offset(e.value())
	if isFlow(e.parent) {
		return offset
	}
	// All of a list's dashes are in one column.
	column := s.column(s.offset(e.parent) + bytes.IndexByte(s.text[s.offset(e.parent):], '-'))
	for _, line := range slices.Backward(s.lines[:e.value().Line]) {
		if at := line + column; at < offset && s.text[at] == '-' {
			return at
		}
	}
	return offset
}

// isInline reports whether a node's text can be swapped where it stands.
func isInline(node *yaml.Node) bool {
	return isFlow(node) || node.Kind == yaml.ScalarNode && node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && (node.Value != "" || node.Style != 0)
}

// end is the offset just past an entry's value, before any comment.
func (s source) end(e entry) int {
	value := e.value()
	start := s.offset(value)
	switch {
	case isFlow(value) && len(value.Content) > 0:
		return s.closing(s.end(entry{value, len(value.Content) - 1}))
	case isFlow(value):
		return s.closing(start)
	case len(value.Content) > 0:
		return s.end(entry{value, len(value.Content) - 1})
	case value.Kind == yaml.AliasNode:
		return start + 1 + len(value.Value)
	case value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return s.quoteEnd(start + bytes.IndexAny(s.text[start:], `"'`))
	case value.Style == 0 && bytes.HasPrefix(s.text[start:], []byte(value.Value)):
		return start + len(value.Value)
	}
	// Text over several lines goes on while lines are indented deeper than its entry.
	indent, end := s.column(s.start(e)), s.lineEnd(start)
	for _, line := range s.lines[value.Line:] {
		content := bytes.TrimLeft(s.text[line:s.lineEnd(line)], " ")
		if len(content) > 0 && s.lineEnd(line)-line-len(content) <= indent {
			break
		} else if len(content) > 0 {
			end = s.lineEnd(line)
		}
	}
	return end
}

// closing is the offset past the next closing bracket that is in no comment.
func (s source) closing(offset int) int {
	for ; offset < len(s.text); offset++ {
		switch s.text[offset] {
		case '#':
			offset = s.lineEnd(offset)
		case '}', ']':
			return offset + 1
		}
	}
	return len(s.text)
}

func (s source) quoteEnd(start int) int {
	quote := s.text[start]
	for i := start + 1; i < len(s.text); i++ {
		switch {
		case quote == '"' && s.text[i] == '\\', quote == '\'' && bytes.HasPrefix(s.text[i:], []byte("''")):
			i++
		case s.text[i] == quote:
			return i + 1
		}
	}
	return len(s.text)
}

func spaces(n int) string { return strings.Repeat(" ", n) }
