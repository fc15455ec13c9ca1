// Package sizes says how many bytes an operation may allocate, before it runs. Its figures are
// generous, and none is greater than Endless, so they can be added without overflow.
package sizes

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// Limit is what one evaluation of a policy may hold.
	Limit = 64 << 20
	// Endless is more than any limit.
	Endless = 1 << 40

	// Element is an item of a list, Entry one of a map, and Map an empty map.
	Element = 32
	Entry   = 64
	Map     = 384

	// Encoding is how much larger a value gets while it is quoted, escaped or converted.
	Encoding = 12
)

// Times multiplies sizes and counts.
func Times(factors ...int) int {
	product := 1.0
	for _, factor := range factors {
		product *= float64(max(factor, 0))
	}
	return int(min(product, Endless))
}

// Decoded measures maps, lists and scalars. It stops counting soon after Limit.
func Decoded(value any) int {
	size := 0
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for i := 0; i < len(value) && size <= Limit; i++ {
			size += Element + Decoded(value[i])
		}
	case map[string]any:
		size = Map
		for key, element := range value {
			size += Entry + len(key) + Decoded(element)
			if size > Limit {
				break
			}
		}
	}
	return size
}

// Replace is for replacing each occurrence of a text.
func Replace(text, old, replacement string) int {
	return len(text) + Times(strings.Count(text, old), len(replacement))
}

// Split is for cutting a text at a separator.
func Split(text, separator string) int { return Times(strings.Count(text, separator)+1, Element) }

// Format is for a format in the style of printf, whose arguments have a size together.
func Format(format string, arguments int) int {
	size, uses := len(format), 1
	for rest := format; ; {
		_, verb, found := strings.Cut(rest, "%")
		if !found {
			return Times(size+Times(uses, arguments), Encoding)
		}
		rest = strings.TrimLeft(verb, "0123456789.+-# *[]")
		number := 0
		for _, c := range verb[:len(verb)-len(rest)] {
			switch {
			case c >= '0' && c <= '9':
				number = min(10*number+int(c-'0'), Limit)
				continue
			case c == '*': // An argument gives the width, and Go allows a million.
				size += 1e6
			case c == '[': // An argument is used again.
				uses++
			}
			size += number
			number = 0
		}
		size += number
	}
}

// JSON is for decoding a text.
func JSON(text string) int {
	return Times(len(text), 4) + Times(count(text, "{"), Map+Entry) + Times(count(text, "[,:"), 2*Entry)
}

// YAML is for decoding a text, with its aliases written out.
func YAML(text string) int {
	const node = 768 // The parser's tokens and nodes, and the value in three forms.
	size := Times(len(text), 2*Encoding) + Times(count(text, "\n,:-?[{"), node)
	if size > Limit || !strings.Contains(text, "*") || !strings.Contains(text, "&") {
		return size
	}
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) != nil {
		return size
	}
	measured := map[*yaml.Node]int{}
	var measure func(n *yaml.Node) int
	measure = func(n *yaml.Node) int {
		if n.Alias != nil {
			return measured[n.Alias]
		}
		total := node + Times(len(n.Value), 2*Encoding)
		for _, child := range n.Content {
			total = min(total+measure(child), Endless)
		}
		measured[n] = total
		return total
	}
	return max(size, measure(&root))
}

func count(text, characters string) int {
	total := 0
	for _, c := range characters {
		total += strings.Count(text, string(c))
	}
	return total
}
