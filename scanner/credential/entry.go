package credential

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// WholeValue is what InEntry calls a value that is a credential by itself.
const WholeValue = ""

// InEntry names the credentials in an entry of a ConfigMap or a Secret, which is one setting or a whole file.
func InEntry(key, value string) []string {
	if !utf8.ValidString(value) {
		return nil
	}
	if line := strings.TrimSpace(value); !strings.Contains(line, "\n") && IsSetting(key, line) {
		return []string{WholeValue}
	}
	const mostNames = 50 // What stands for a file must stay far smaller than the file.
	names := InText(value)
	return names[:min(len(names), mostNames)]
}

// RedactEntry gives a short value in which InEntry finds the same names, and which holds no credential.
// It is empty where the entry has none.
func RedactEntry(key, value string) string {
	names := InEntry(key, value)
	switch {
	case len(names) == 0:
		return ""
	case slices.Contains(names, WholeValue):
		return withheld
	}
	return "#\n" + Redact(names) // With two lines, it is not taken for one setting.
}
