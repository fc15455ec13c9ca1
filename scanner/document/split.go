package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	sigsjson "sigs.k8s.io/json"
)

// piece is a stretch of a file that can be parsed by itself.
type piece struct {
	file   string
	line   int
	text   []byte
	isJSON bool
	found  bool
	// item is set for one entry of a list, and gives the kind that the list implies.
	item *schema.GroupVersionKind
	// inDump is set for an item of a very large list. Its errors get its first line and not their
	// field's, which lets the file's text go as soon as it is parsed.
	inDump bool
	err    error
}

// Span is where a YAML document lies in a file. The spans of a file cover all of it.
type Span struct{ Line, Start, End int }

// Spans cuts YAML text at its document markers.
func Spans(text []byte) []Span {
	spans := []Span{{Line: 1}}
	offset := 0
	number := 1
	for line := range bytes.Lines(text) {
		if isMarker(line, "---") {
			spans[len(spans)-1].End = offset
			spans = append(spans, Span{Line: number, Start: offset})
		}
		offset += len(line)
		number++
		if isMarker(line, "...") {
			spans[len(spans)-1].End = offset
			spans = append(spans, Span{Line: number, Start: offset})
		}
	}
	spans[len(spans)-1].End = len(text)
	return spans
}

func isMarker(line []byte, marker string) bool {
	rest, found := bytes.CutPrefix(line, []byte(marker))
	return found && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
}

func split(file File) []piece {
	// Files that were joined end to end keep their byte-order marks.
	text := file.Text
	if mark := []byte("\n\uFEFF"); bytes.Contains(text, mark) {
		text = bytes.ReplaceAll(text, mark, []byte("\n"))
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	var pieces []piece
	for _, span := range Spans(text) {
		p := piece{file: file.Name, found: file.Found, line: span.Line, text: text[span.Start:span.End]}
		if values := p.jsonValues(); values != nil {
			pieces = append(pieces, values...)
		} else {
			pieces = append(pieces, p.listItems()...)
		}
	}
	const dumpBytes = 32 << 20
	for i := range pieces {
		pieces[i].inDump = pieces[i].item != nil && len(text) > dumpBytes
	}
	return pieces
}

// jsonValues cuts a stream of JSON values apart. It returns nil for anything else, which includes
// YAML's flow style.
func (p piece) jsonValues() []piece {
	if start := bytes.TrimSpace(p.text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil
	}
	var pieces []piece
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	for at := (cursor{line: p.line}); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		switch {
		case errors.Is(err, io.EOF):
			return pieces
		case err != nil && pieces == nil:
			return nil
		case err != nil:
			rest := bytes.TrimSpace(p.text[decoder.InputOffset():])
			if bytes.HasPrefix(rest, []byte("#")) {
				return nil
			}
			return append(pieces, piece{file: p.file, line: at.advance(p.text, cap(p.text)-cap(rest)), err: err})
		}
		end := int(decoder.InputOffset())
		start := end - len(value)
		whole := piece{file: p.file, found: p.found, line: at.advance(p.text, start), text: p.text[start:end], isJSON: true}
		pieces = append(slices.Grow(pieces, 1), whole.jsonItems()...) // Not nil, even for an empty list.
	}
}

// jsonItems cuts a JSON list or array into its items, and leaves any other value whole.
func (p piece) jsonItems() []piece {
	var list struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
	}
	if p.text[0] == '[' {
		list.Kind = "List"
		_ = json.Unmarshal(p.text, &list.Items) // It is a valid array.
	} else if !bytes.Contains(p.text, []byte(`"items"`)) {
		return []piece{p}
	} else if repeated, err := sigsjson.UnmarshalStrict(p.text, &list, sigsjson.DisallowDuplicateFields); repeated != nil || err != nil || list.Items == nil {
		return []piece{p}
	}
	kind, isList := itemKind(list.APIVersion, list.Kind)
	if !isList {
		return []piece{p}
	}
	pieces := []piece{}
	at := cursor{line: p.line}
	from := 0
	for _, item := range list.Items {
		start := from + bytes.Index(p.text[from:], item)
		from = start + len(item)
		entry := piece{file: p.file, found: p.found, line: at.advance(p.text, start), text: p.text[start:from], isJSON: true, item: &kind}
		if p.item == nil && entry.text[0] == '{' { // One list in another is as deep as tools write them.
			pieces = append(pieces, entry.jsonItems()...)
		} else {
			pieces = append(pieces, entry)
		}
	}
	return pieces
}

// listItems cuts a large list, laid out as kubectl writes it, into its items, so that all cores
// parse it and no syntax tree of the whole is held. It leaves any other document whole.
func (p piece) listItems() []piece {
	const worthSplitting = 256 << 10
	if len(p.text) < worthSplitting {
		return []piece{p}
	}
	var items []piece
	var envelope []byte
	inItems := false
	offset := 0
	number := p.line
	for line := range bytes.Lines(p.text) {
		switch {
		case inItems && isMarker(line, "-"):
			items = append(items, piece{file: p.file, line: number, text: p.text[offset : offset+len(line)]})
		case inItems && len(items) > 0 && bytes.ContainsAny(line[:1], " #\r\n"):
			last := &items[len(items)-1]
			last.text = last.text[:len(last.text)+len(line)]
		default:
			inItems = string(bytes.TrimRight(line, " \r\n")) == "items:"
			envelope = append(envelope, line...)
		}
		offset += len(line)
		number++
	}
	head, err := piece{text: envelope}.header()
	kind, isList := itemKind(head.APIVersion, head.Kind)
	if err != nil || !isList || len(items) == 0 || hasAnchors(p.text) {
		return []piece{p}
	}
	for i := range items {
		items[i].item = &kind
	}
	return items
}

// hasAnchors reports whether one item might refer to another.
func hasAnchors(text []byte) bool {
	anchor := regexp.MustCompile(`^[:-] &[\w-]+\s`)
	return slices.ContainsFunc([]string{": &", "- &"}, func(start string) bool {
		for rest := text; ; rest = rest[1:] {
			i := bytes.Index(rest, []byte(start))
			if i < 0 {
				return false
			}
			rest = rest[i:]
			if anchor.Match(rest[:min(len(rest), 256)]) {
				return true
			}
		}
	})
}

// cursor turns rising offsets into line numbers in one pass.
type cursor struct{ offset, line int }

func (c *cursor) advance(text []byte, offset int) int {
	c.line += countLines(text[c.offset:offset])
	c.offset = offset
	return c.line
}
