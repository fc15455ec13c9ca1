package fix

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/fix/yamledit"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

var (
	credentialKey  = regexp.MustCompile(`(?i)passw|passphrase|credential|connection.?string|(secret|token|dsn|auth|(api|access|secret|private|license).?key)$`)
	credentialText = regexp.MustCompile(`(?i)(passw\w*|secret|token|api.?key)\s*=|passw\w*"?:|://[^/\s]*:[^/\s]*@`)
	onlyBrackets   = regexp.MustCompile(`^[\s\]},]*$`)
)

// isCredential reports whether a key's value may be one, or may hold one. The value is empty for a
// map or a list.
func isCredential(above, key, value string) bool {
	switch {
	case value == "true" || value == "false" || value == "unconfined" || value == "runtime/default": // Fixes change these, and they hide nothing.
		return false
	case key == "value":
		return above != "tolerations" && above != "sysctls"
	case above == "annotations":
		return true
	}
	return slices.Contains([]string{"args", "command", "data", "stringData", "binaryData", "options", "volumeAttributes"}, key) ||
		value != "" && credentialKey.MatchString(key)
}

// withoutCredentials copies an object, with a note in place of each value that may be a credential.
func withoutCredentials(content map[string]any) map[string]any {
	return hide("", content, false).(map[string]any)
}

func hide(key string, value any, hidden bool) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		copied := map[string]any{}
		for k, entry := range value {
			copied[k] = hide(k, entry, hidden || isCredential(key, k, scalarText(entry)))
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = hide(key, item, hidden)
		}
		return copied
	}
	if hidden || credentialText.MatchString(scalarText(value)) {
		return "(not shown)"
	}
	return value
}

func scalarText(value any) string {
	switch value.(type) {
	case nil, map[string]any, []any:
		return ""
	}
	return fmt.Sprint(value)
}

// withoutRewrittenCredentials hides what a patch puts in the place of a possible credential, as a
// policy may have made it from the old value.
func withoutRewrittenCredentials(operations []finding.Operation) []finding.Operation {
	shown := slices.Clone(operations)
	for i, operation := range shown {
		var value any
		if operation.Op != patch.OpReplace || json.Unmarshal(operation.Value, &value) != nil || scalarText(value) == "" {
			continue
		}
		hidden := credentialText.Match(operation.Value)
		above := ""
		for _, key := range patch.Keys(operation.Path) {
			if _, err := strconv.Atoi(key); err != nil {
				hidden = hidden || isCredential(above, key, scalarText(value))
				above = key
			}
		}
		if hidden {
			shown[i].Value = []byte(`"(changed, not shown)"`)
		}
	}
	return shown
}

// hiddenLines marks the lines of a file that may hold a credential, or could steer a terminal.
func hiddenLines(text []byte) []bool {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	var hidden []bool
	for _, span := range document.Spans(text) {
		hidden = append(hidden, yamledit.Lines(text[span.Start:span.End], isCredential)...)
	}
	for i, line := range slices.Collect(strings.Lines(string(text))) {
		hidden[i] = hidden[i] && !onlyBrackets.MatchString(line) || credentialText.MatchString(line) || steersTerminal(line)
	}
	return hidden
}

func steersTerminal(line string) bool {
	line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), byteOrderMark)
	line = strings.ReplaceAll(line, "\t", " ")
	return report.Printable(line) != line
}
