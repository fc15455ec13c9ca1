// Package decode fills Kubernetes' structs from text that anyone may have written. Their parser writes
// a quantity such as 1e-999999999 out in full, which takes hours, so such a quantity is refused first.
package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	sigsjson "sigs.k8s.io/json"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// ErrHugeQuantity is the refusal.
var ErrHugeQuantity = errors.New("a quantity has more than 1,000 digits, or an exponent beyond that")

// JSON fills a struct, and also gives an error for each field that the struct lacks.
func JSON(text []byte, into any) (unknown []error, err error) {
	if err := refuseHugeQuantities(text, into); err != nil {
		return nil, err
	}
	return sigsjson.UnmarshalStrict(text, into, sigsjson.DisallowUnknownFields)
}

// Content fills a struct from maps and lists.
func Content(content map[string]any, into any) error {
	if holdsHugeNumber(content) {
		text, err := json.Marshal(content)
		if err != nil {
			return err
		}
		if err := refuseHugeQuantities(text, into); err != nil {
			return err
		}
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
}

// Quantity parses one.
func Quantity(text string) (resource.Quantity, error) {
	if sizes.Quantity(text) == sizes.Endless {
		return resource.Quantity{}, ErrHugeQuantity
	}
	return resource.ParseQuantity(text)
}

// refuseHugeQuantities tells a quantity from a text that only looks like one, such as the commit
// 4e81234. It decodes a copy in which each huge number ends in a letter, which only a quantity minds.
func refuseHugeQuantities(text []byte, into any) error {
	var spoiled []byte
	for _, end := range hugeNumbers(text) {
		if spoiled == nil {
			spoiled = bytes.Clone(text)
		}
		spoiled[end-1] = 'x'
	}
	if spoiled == nil {
		return nil
	}
	err := sigsjson.UnmarshalCaseSensitivePreserveInts(spoiled, reflect.New(reflect.TypeOf(into).Elem()).Interface())
	if isSyntax, _ := sigsjson.SyntaxErrorOffset(err); isSyntax || errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) {
		return ErrHugeQuantity
	}
	return err
}

// hugeNumbers gives the offset at which each one ends.
func hugeNumbers[Text string | []byte](text Text) (ends []int) {
	const shortest = len("e1001")
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && isOfWord(text[i]) {
			continue
		}
		if i-start >= shortest && mayStartNumber(text[start], text[start+1]) && sizes.Quantity(string(text[start:i])) == sizes.Endless {
			ends = append(ends, i)
		}
		start = i + 1
	}
	return ends
}

// mayStartNumber knows that the parser takes e-9 for 0e-9.
func mayStartNumber(first, second byte) bool {
	return first <= '9' || (first == 'e' || first == 'E') && second <= '9'
}

func isOfWord(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || c == '-' || c == '+' || c == '.'
}

func holdsHugeNumber(value any) bool {
	switch value := value.(type) {
	case string:
		return hugeNumbers(value) != nil
	case []any:
		for _, item := range value {
			if holdsHugeNumber(item) {
				return true
			}
		}
	case map[string]any:
		for _, item := range value {
			if holdsHugeNumber(item) {
				return true
			}
		}
	}
	return false
}
