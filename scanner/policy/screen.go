package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/patch"
)

// Texts is a set of values, and of the words that they are made of, in lower case.
type Texts struct{ values, words map[string]bool }

// NewTexts gathers the keys and scalars of decoded values.
func NewTexts(values ...any) *Texts {
	t := &Texts{values: map[string]bool{}, words: map[string]bool{}}
	for _, value := range values {
		eachText(value, nil, func(text string, _ []string, _ bool) { t.add(text) })
	}
	return t
}

func (t *Texts) add(text string) {
	t.values[text] = true
	for _, word := range wordsOf(text) {
		t.words[word] = true
	}
}

// separators end a word. Other punctuation does not, as a password may be made of it alone.
const separators = " \t\r\n/.:,=-_@\"'{}[]"

func wordsOf(text string) []string {
	text = strings.ReplaceAll(text, "~1", "/") // A JSON pointer escapes a slash in a key.
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(separators, r) })
}

// eachText visits the keys, texts and numbers of a value, each with the keys that lead to it.
func eachText(value any, path []string, visit func(text string, path []string, isKey bool)) {
	switch value := value.(type) {
	case nil, bool:
	case map[string]any:
		for key, element := range value {
			visit(key, path, true)
			eachText(element, append(path, key), visit)
		}
	case []any:
		for _, element := range value {
			eachText(element, path, visit)
		}
	case []string:
		for _, element := range value {
			visit(element, path, false)
		}
	default:
		visit(fmt.Sprint(value), path, false)
	}
}

// identifies reports whether a field only names something, and so is shown by reports anyway.
func identifies(path []string) bool {
	if slices.ContainsFunc(path, func(key string) bool { return key == "data" || key == "stringData" || key == "annotations" }) {
		return false
	}
	last := len(path) - 1
	return last >= 0 && slices.Contains([]string{"name", "generateName", "namespace", "image", "kind", "apiVersion"}, path[last]) ||
		last >= 1 && path[last-1] == "labels"
}

// Screen tells what a policy wrote from what it took out of the object, which may be a credential.
// A text passes if the policy wrote it, or made it of its own words and of the object's keys, names,
// images and labels. Whatever else it is, moved, copied or computed, it does not pass.
type Screen struct {
	written []*Texts
	object  map[string]any
	// names and private divide the object's texts. They are nil until they are needed.
	names, private *Texts
}

// NewScreen is for one object, and the texts of the policy, its parameters and the server's defaults.
func NewScreen(object map[string]any, written ...*Texts) *Screen {
	return &Screen{object: object, written: written}
}

func (s *Screen) readObject() {
	if s.names != nil {
		return
	}
	s.names = NewTexts()
	s.private = NewTexts()
	eachText(s.object, nil, func(text string, path []string, isKey bool) {
		if isKey || identifies(path) {
			s.names.add(text)
		} else {
			s.private.add(text)
		}
	})
}

func (s *Screen) passes(text string, isName bool) bool {
	// A key is often one word of a path that the policy wrote.
	wrote := func(t *Texts) bool { return t.values[text] || isName && t.words[strings.ToLower(text)] }
	if text == "" || slices.ContainsFunc(s.written, wrote) {
		return true
	}
	s.readObject()
	if s.private.values[text] && (!isName || !s.names.values[text]) {
		return false
	}
	return !slices.ContainsFunc(wordsOf(text), func(word string) bool { return !s.knows(word) })
}

func (s *Screen) knows(word string) bool {
	if s.names.words[word] || slices.ContainsFunc(s.written, func(t *Texts) bool { return t.words[word] }) {
		return true
	}
	isCount := len(word) <= 3 && strings.Trim(word, "0123456789") == ""
	return isCount && !s.private.words[word]
}

// passesValue reports whether a value may be shown at a place of the object.
func (s *Screen) passesValue(value any, path []string) bool {
	passes := true
	eachText(value, slices.Clip(path), func(text string, path []string, isKey bool) {
		passes = passes && s.passes(text, isKey || identifies(path))
	})
	return passes
}

// Pointer cuts a JSON pointer at the first key that may not be shown.
func (s *Screen) Pointer(pointer string) string {
	keys := patch.Keys(pointer)
	for i, key := range keys {
		isIndex := len(key) <= 4 && strings.Trim(key, "-0123456789") == ""
		if !isIndex && !s.passes(key, true) {
			return patch.Pointer(append(keys[:i], "…")...)
		}
	}
	return pointer
}

// Redact takes the object's values out of an error that may quote them.
func (s *Screen) Redact(message string) string {
	s.readObject()
	word := regexp.MustCompile(`[\pL\pN]{4,}`)
	hidden := map[string]bool{}
	for private := range s.private.words {
		if !s.knows(private) {
			for _, part := range word.FindAllString(private, -1) {
				hidden[part] = true
			}
		}
	}
	message = regexp.MustCompile(`[\pL\pN]+…$`).ReplaceAllString(message, "…") // A word that was cut would not be found.
	return word.ReplaceAllStringFunc(message, func(part string) string {
		if hidden[strings.ToLower(part)] {
			return "…"
		}
		return part
	})
}
