package yamledit

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// comments lists those that start between two offsets.
func (s source) comments(start, end int) []string {
	var found []string
	for i := start; i < end; i++ {
		if s.text[i] == '#' && s.isComment(i) {
			found = append(found, string(s.text[i:s.lineEnd(i)]))
			i = s.lineEnd(i)
		}
	}
	return found
}

// isComment asks the parser, which alone knows where scalars end: changing a comment changes no value.
func (s source) isComment(offset int) bool {
	before, beforeErr := parse(s.text)
	after, afterErr := parse(s.splice(offset, offset, "#"))
	return beforeErr == nil && afterErr == nil && sameValues(before, after)
}

func sameValues(a, b *yaml.Node) bool {
	return a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameValues)
}

// overwrite puts text in a range's place, below the comments that were in it.
func (s source) overwrite(start, end int, text string, indent int) []byte {
	comments := s.comments(start, end)
	if len(comments) > 0 && len(bytes.TrimRight(s.text[:start], " \t\n")) == start {
		comments[0] = " " + comments[0]
	}
	return s.splice(start, end, s.stack(append(comments, text), indent))
}

// stack joins lines, and indents those after the first.
func (s source) stack(lines []string, indent int) string {
	return strings.Join(lines, s.newline+spaces(indent))
}
