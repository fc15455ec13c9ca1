package clusterpolicy

import (
	"strings"
	"unicode/utf8"

	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?") }

// wildcard matches a text that is as short as a name. A star stands for any characters, and a question mark for one.
func wildcard(pattern, text string) bool {
	// On a mismatch, the last star takes one more character.
	afterStar, starEnd := -1, 0
	p, t := 0, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar = p
			starEnd = t
		case p < len(pattern) && pattern[p] == '?':
			p++
			t += characterWidth(text[t:])
		case p < len(pattern) && pattern[p] == text[t]:
			p++
			t++
		case afterStar >= 0:
			starEnd += characterWidth(text[starEnd:])
			p = afterStar
			t = starEnd
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

func characterWidth(text string) int {
	_, width := utf8.DecodeRuneInString(text)
	return width
}

// meteredWildcard is wildcard for a text of any length.
func meteredWildcard(meter *jmes.Evaluator, pattern, text string) bool {
	work := len(pattern)
	if strings.Contains(pattern, "*") {
		work = sizes.Times(min(len(pattern), len(text)), len(text))
	}
	meter.Work(work)
	return wildcard(pattern, text)
}

// anyWildcard reports whether one of the patterns matches a text that is as short as a name.
func anyWildcard(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if wildcard(pattern, text) {
			return true
		}
	}
	return false
}
