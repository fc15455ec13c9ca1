package fields

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Append encodes what the set reads of a decoded object. Two objects give the same bytes only if
// a reader that keeps to the set cannot tell them apart.
func (s *Set) Append(buffer []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendText(append(buffer, 's'), value)
	case map[string]any:
		return s.appendMap(append(buffer, '{'), value)
	case []any:
		buffer = append(buffer, '[')
		if each := s.elements(); each != nil {
			for _, element := range value {
				buffer = each.Append(buffer, element)
			}
		}
		return append(buffer, ']')
	case bool:
		if value {
			return append(buffer, 't')
		}
		return append(buffer, 'f')
	case int64:
		return binary.AppendVarint(append(buffer, 'i'), value)
	case float64:
		return binary.BigEndian.AppendUint64(append(buffer, 'd'), math.Float64bits(value))
	case nil:
		return append(buffer, 'n')
	}
	return appendText(append(buffer, '?'), fmt.Sprintf("%T %v", value, value))
}

func (s *Set) appendMap(buffer []byte, value map[string]any) []byte {
	if each := s.elements(); each != nil {
		keys := make([]string, 0, 16)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		for _, key := range keys {
			buffer = each.Append(appendText(append(buffer, 'k'), key), value[key])
		}
	}
	if !s.whole {
		for _, field := range s.named {
			if child, found := value[field.name]; found {
				buffer = field.set.Append(buffer, child)
			} else {
				buffer = append(buffer, '-')
			}
		}
	}
	return append(buffer, '}')
}

// elements is what is read of every element, or nil where they are not read.
func (s *Set) elements() *Set {
	if s.whole {
		return s
	}
	return s.each
}

func appendText(buffer []byte, text string) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(text))), text...)
}
