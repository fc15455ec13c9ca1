package celeval

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
)

// nameValidations names each validation after its expression, so that the name survives
// reordering, rewording, and changes to comments and white space.
func nameValidations(validations []*Validation) {
	formerNames, names := map[string]int{}, map[string]int{}
	var renamed []*Validation
	for _, v := range validations {
		former, name := hashedName(v.Expression.Source), hashedName(withoutLayout(v.Expression.Source))
		if name == former {
			v.Name = unique(name, names)
			formerNames[former]++
			continue
		}
		v.Name = name
		v.FormerName = unique(former, formerNames)
		renamed = append(renamed, v)
	}
	// These come last, so that they take no name from a validation that has always had it.
	for _, v := range renamed {
		v.Name = unique(v.Name, names)
	}
}

func unique(name string, uses map[string]int) string {
	uses[name]++
	return name + strings.Repeat("-again", uses[name]-1)
}

// hashedName is how version 0.1 named an expression as it was written. Stored findings are known by
// it, so it cannot change, though it knows neither comments nor raw strings.
func hashedName(source string) string {
	var kept []byte
	var quote byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case quote != 0 && c == '\\' && i+1 < len(source):
			kept = append(kept, c)
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && unicode.IsSpace(rune(c)):
			continue
		}
		kept = append(kept, source[i])
	}
	sum := sha256.Sum256(kept)
	return "validation-" + hex.EncodeToString(sum[:4])
}

// withoutLayout drops an expression's comments, and the white space outside its string literals.
func withoutLayout(source string) string {
	var kept strings.Builder
	for i := 0; i < len(source); {
		switch c := source[i]; {
		case strings.HasPrefix(source[i:], "//"):
			comment, _, _ := strings.Cut(source[i:], "\n")
			i += len(comment)
		case c == '"' || c == '\'' || c == '`':
			end := literalEnd(source, i)
			kept.WriteString(source[i:end])
			i = end
		case strings.IndexByte(" \t\r\n\f", c) >= 0:
			i++
		default:
			kept.WriteByte(c)
			i++
		}
	}
	return kept.String()
}

// literalEnd finds the end of the string or quoted field name whose first quote is at start.
func literalEnd(source string, start int) int {
	quote := source[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source[start:], triple) {
		quote = triple
	}
	prefix := strings.ToLower(source[max(0, start-2):start])
	isRaw := strings.HasSuffix(prefix, "r") || prefix == "rb"
	for i := start + len(quote); i < len(source); i++ {
		if strings.HasPrefix(source[i:], quote) {
			return i + len(quote)
		}
		if source[i] == '\\' && !isRaw {
			i++
		}
	}
	return len(source)
}
