package fix

import (
	"bytes"
	"strings"

	"github.com/kubeassay/assay/fix/yamledit"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/document"
)

// isCredential reports whether a key's value may be one, given the key above it and its map's kind.
func isCredential(kind, above, key string) bool {
	return above == "env" && key == "value" || key == "kubectl.kubernetes.io/last-applied-configuration" ||
		kind == "Secret" && (key == "data" || key == "stringData")
}

// isPoorContext adds command lines, which a diff shows only where they change.
func isPoorContext(kind, above, key string) bool {
	return isCredential(kind, above, key) || key == "args" || key == "command"
}

// withoutValues copies an object without what may be a credential.
func withoutValues(content map[string]any) any {
	var hide func(key string, value any, secret bool) any
	hide = func(key string, value any, secret bool) any {
		switch value := value.(type) {
		case map[string]any:
			kind, _ := value["kind"].(string)
			hidden := map[string]any{}
			for k, element := range value {
				hidden[k] = hide(k, element, secret || isCredential(kind, key, k))
			}
			return hidden
		case []any:
			hidden := make([]any, len(value))
			for i, element := range value {
				hidden[i] = hide(key, element, secret)
			}
			return hidden
		}
		if secret {
			return "(not shown)"
		}
		return value
	}
	return hide("", content, false)
}

// hiddenLines marks the lines of a file that hold a chosen key's value, or could steer a terminal.
func hiddenLines(text []byte, chosen func(kind, above, key string) bool) []bool {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	var hidden []bool
	for _, span := range document.Spans(text) {
		hidden = append(hidden, yamledit.Lines(text[span.Start:span.End], chosen)...)
	}
	i := 0
	for line := range strings.Lines(string(text)) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", " ")
		hidden[i] = hidden[i] || report.Printable(line) != line
		i++
	}
	return hidden
}
