package sizes

import (
	"strconv"
	"strings"
)

// Quantity is for parsing a text as a Kubernetes quantity. Its digits are written out, so one with
// very many, or with a huge exponent, is Endless.
func Quantity(text string) int {
	const most = 1000
	suffix := strings.TrimLeft(text, "+-.0123456789")
	var exponent int64
	if strings.HasPrefix(suffix, "e") || strings.HasPrefix(suffix, "E") {
		exponent, _ = strconv.ParseInt(suffix[1:], 10, 64) // What is no number is no quantity either.
	}
	if len(text)-len(suffix) > most || exponent > most || exponent < -most {
		return Endless
	}
	return len(text)
}
