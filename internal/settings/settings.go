// Package settings reads YAML files of assay's own, which are no Kubernetes objects.
package settings

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode reads one document, and refuses a field that it does not know. Its errors give the line,
// and quote no value, which may be a secret.
func Decode(text []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return errors.New(explain(err))
	}
	for {
		var next any
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || next != nil {
			return errors.New("it holds more than one document; put everything in the first")
		}
	}
}

// explain rids the YAML library's message of Go's types, and of the values that it quotes.
func explain(err error) string {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		text = list.Errors[0]
	}
	text = strings.Replace(text, "found character that cannot start any token", "a tab or a stray character; indent with spaces", 1)
	text = regexp.MustCompile(`(?s)field (\w+)?.* not found in type .*`).ReplaceAllString(text, "unknown field $1")
	text = regexp.MustCompile(`(?s)cannot unmarshal .* into \[\].*`).ReplaceAllString(text, "a list is expected here")
	return regexp.MustCompile(`(?s)cannot (unmarshal|decode) .*`).ReplaceAllString(text, "the value has the wrong type")
}
