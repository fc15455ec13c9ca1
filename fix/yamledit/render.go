package yamledit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// block writes a collection as block YAML whose lines after the first are indented.
func (s source) block(node *yaml.Node, indent int) (string, error) {
	text, err := s.encode(restyled(node, 0))
	return strings.ReplaceAll(text, "\n", s.newline+spaces(indent)), err
}

// flow writes a value on one line: as JSON in a JSON file, else as YAML.
func (s source) flow(node *yaml.Node) (string, error) {
	if !s.isJSON {
		return s.encode(restyled(node, yaml.FlowStyle))
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return "", err
	}
	encoded, err := json.MarshalIndent(value, "", "")
	return strings.NewReplacer(",\n", ", ", "\n", "").Replace(string(encoded)), err
}

func (s source) encode(node *yaml.Node) (string, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if s.flushDashes {
		encoder.CompactSeqIndent()
	}
	err := encoder.Encode(node)
	return strings.TrimSuffix(out.String(), "\n"), err
}

var needsQuotes = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$|\n`)

// restyled copies a node without its comments and JSON quoting. Text that YAML 1.1 would read as a
// boolean, or that has line breaks, stays quoted.
func restyled(node *yaml.Node, collections yaml.Style) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value}
	if node.Kind != yaml.ScalarNode {
		copied.Style = collections
	} else if node.Tag == "!!str" && needsQuotes.MatchString(node.Value) {
		copied.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, restyled(child, collections))
	}
	return copied
}
