package document

import (
	"bytes"

	"github.com/klauspost/compress/s2"
)

// JSON is an object as JSON. It is kept compressed, as a dump's objects would otherwise take
// nearly as much memory again as its text.
type JSON struct{ packed []byte }

// PackJSON keeps nothing of its argument.
func PackJSON(encoded []byte) JSON { return JSON{bytes.Clone(s2.Encode(nil, encoded))} }

// Bytes returns a new copy, which is nil for the zero value.
func (j JSON) Bytes() []byte {
	encoded, _ := s2.Decode(nil, j.packed) // Only the zero value fails.
	return encoded
}

// Equal reports whether both have the same bytes.
func (j JSON) Equal(other JSON) bool { return bytes.Equal(j.packed, other.packed) }

// Contains reports whether the JSON has this text anywhere.
func (j JSON) Contains(text string) bool { return bytes.Contains(j.Bytes(), []byte(text)) }

// GobEncode sends the JSON uncompressed, so that the limit on a renderer's output counts all of it.
func (j JSON) GobEncode() ([]byte, error) { return j.Bytes(), nil }

// GobDecode takes what GobEncode gave.
func (j *JSON) GobDecode(encoded []byte) error {
	*j = PackJSON(encoded)
	return nil
}
