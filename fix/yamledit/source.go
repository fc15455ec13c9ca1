package yamledit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// source finds where nodes lie in text. The parser gives only their starts.
type source struct {
	style
	text []byte
	// lines has the offset of each line as the parser counts them, and then the end of the text.
	lines []int
	// last is the position that was found last, from which the next on a long line is found quickly.
	last *position
}

type position struct{ line, column, offset int }

// style is how a document is written, and so how what is added to it should be.
type style struct {
	newline string
	isJSON  bool
	// flushDashes is set where the first list stands under its key, as kubectl writes them.
	flushDashes bool
}

var firstList = regexp.MustCompile(`(?m)^([ -]*)[\w./]+:\r*\n( *)- `)

func styleOf(text []byte) style {
	s := style{newline: "\n", isJSON: json.Valid(text)}
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		s.newline = string(text[len(bytes.TrimRight(text[:end], "\r")) : end+1])
	}
	if found := firstList.FindSubmatch(text); found != nil {
		s.flushDashes = len(found[1]) == len(found[2])
	}
	return s
}

func newSource(text []byte, style style) source {
	s := source{style: style, text: text, lines: []int{0}, last: &position{}}
	for offset, r := range string(text) {
		if r == '\n' || r == '\r' && !bytes.HasPrefix(text[offset:], []byte("\r\n")) || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			s.lines = append(s.lines, offset+utf8.RuneLen(r))
		}
	}
	if s.lines[len(s.lines)-1] < len(text) {
		s.lines = append(s.lines, len(text))
	}
	return s
}

func (s source) splice(start, end int, text string) []byte {
	return slices.Concat(s.text[:start], []byte(text), s.text[end:])
}

func (s source) offset(node *yaml.Node) int {
	at := s.last
	if at.line != node.Line || at.column > node.Column {
		*at = position{line: node.Line, column: 1, offset: s.lines[min(node.Line, len(s.lines))-1]}
	}
	for ; at.column < node.Column; at.column++ { // Columns count characters.
		_, size := utf8.DecodeRune(s.text[at.offset:])
		at.offset += size
	}
	return at.offset
}

func (s source) column(offset int) int {
	return offset - bytes.LastIndexAny(s.text[:offset], "\r\n") - 1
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
	indent := s.column(s.start(e))
	end := s.lineEnd(start)
	keepsBlankLines := keepHeader.Match(s.text[start:end])
	for _, line := range s.lines[min(value.Line, len(s.lines)-1) : len(s.lines)-1] {
		text := s.text[line:s.lineEnd(line)]
		depth := len(text) - len(bytes.TrimLeft(text, " "))
		if depth <= indent && depth < len(text) {
			break
		}
		if depth > indent || keepsBlankLines {
			end = s.lineEnd(line)
		}
	}
	return end
}

// keepHeader finds the start of a block scalar whose value includes the blank lines after it.
var keepHeader = regexp.MustCompile(`^([&!]\S*\s+)*[|>]\d?\+`)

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
