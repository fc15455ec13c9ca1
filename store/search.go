package store

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// searchConditions has a condition for each word of a search.
func searchConditions(s *statement, search string) []string {
	words := strings.Fields(storableText(search))
	slices.Sort(words)
	return mapped(slices.Compact(words), func(word string) string {
		// docs/fleet.md offers an index on this very expression.
		text := `kind || ' ' || namespace || '/' || name || ' ' || policy || '/' || rule || ' ' || team || ' ' || message`
		// The rest is added only for a word that could match it, as every byte is read in every finding.
		if strings.Contains(word, "/") {
			text += ` || ' ' || kind || '/' || name || ' ' || kind || '/' || namespace || '/' || name || ' ' || kind || '.' || api_group || '/' || name`
		}
		if strings.Contains(word, ":") {
			text += ` || ' ' || policy || '/' || rule || ':' || instance`
		}
		if isFingerprint(strings.ToLower(word)) {
			text += ` || ' ' || fingerprint`
		}
		if utf8.RuneCountInString(word) < len(word) {
			return `(` + text + `) ~ ` + s.arg(inAnyCase(word))
		}
		escaped := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(strings.ToLower(word))
		return `lower(` + text + `) LIKE ` + s.arg("%"+escaped+"%")
	})
}

// inAnyCase is a regular expression for a word. Postgres itself knows the cases of letters beyond
// ASCII only in locales that a database need not have.
func inAnyCase(word string) string {
	var pattern strings.Builder
	for _, letter := range word {
		pattern.WriteByte('[')
		if letter < utf8.RuneSelf && !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(letter)
		for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
			pattern.WriteRune(other)
		}
		pattern.WriteByte(']')
	}
	return pattern.String()
}
