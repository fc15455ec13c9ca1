package sizes

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	// instruction is one step of a compiled regular expression, and its share of the matcher.
	instruction = 128
	// shortText is the length up to which a match at every byte does no harm.
	shortText = 1024
)

// Regexp is for compiling a regular expression and matching with it.
func Regexp(pattern string) int {
	const class = 32 << 10 // A Unicode class holds thousands of ranges.
	groups := strings.Count(pattern, "(") - strings.Count(pattern, "(?:")
	classes := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	if strings.Contains(pattern, "(?") { // Folding case can make any class that large.
		classes += strings.Count(pattern, "[") / 8
	}
	// Each thread of the matcher remembers where every group began and ended.
	perInstruction := instruction + 16*groups
	size := Times(len(pattern), perInstruction) + Times(classes, class)
	if size > Limit || !strings.Contains(pattern, "{") {
		return size
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return size
	}
	return max(size, repeated(parsed, perInstruction))
}

// repeated measures an expression with its repetitions written out.
func repeated(e *syntax.Regexp, perInstruction int) int {
	size := perInstruction + 8*len(e.Rune)
	if e.Op == syntax.OpLiteral {
		size = Times(len(e.Rune), perInstruction)
	}
	for _, part := range e.Sub {
		size += repeated(part, perInstruction)
	}
	if e.Op == syntax.OpRepeat {
		return Times(size, max(e.Min, e.Max, 1))
	}
	return min(size, Endless)
}

// RegexpMatches is for listing every match in a text, with its groups.
func RegexpMatches(pattern, text string) int {
	return Regexp(pattern) + Times(matchCount(pattern, text), 3*Element, 1+strings.Count(pattern, "("))
}

// CompiledMatches is for listing every match of a compiled expression, without its groups.
func CompiledMatches(compiled *regexp.Regexp, text string) int {
	if len(text) <= shortText {
		return Times(len(text)+1, 3*Element)
	}
	return Times(countMatches(compiled, text), 3*Element)
}

// RegexpReplace is for replacing every match in a text. Each reference to a group can repeat the text.
func RegexpReplace(pattern, text, replacement string) int {
	references := count(replacement, `$\`)
	result := Times(len(text), 1+references) + Times(matchCount(pattern, text), len(replacement))
	return RegexpMatches(pattern, text) + Times(result, 3) // The buffer grows as it is written.
}

// matchCount takes the time to count only where a match at every byte would matter.
func matchCount(pattern, text string) int {
	if len(text) <= shortText || Regexp(pattern) > Limit/16 {
		return len(text) + 1
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	return countMatches(compiled, text)
}

func countMatches(compiled *regexp.Regexp, text string) int {
	matches := 0
	compiled.ReplaceAllStringFunc(text, func(string) string {
		matches++
		return ""
	})
	return matches
}
