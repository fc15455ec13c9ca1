package kustomize

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Variables are what Flux puts in the place of ${NAME}.
type Variables struct {
	Known map[string]string
	// InSecrets names those that a Secret among the files sets. Their values are not read.
	InSecrets []string
	// Incomplete is set where a source that is not among the files may set any other.
	Incomplete bool
}

// substitution fills in the variables of one build.
type substitution struct {
	*Variables
	// assumed has each variable whose default was taken although the cluster may have a value.
	assumed map[string]bool
}

// apply works on YAML, as Flux does, so that a variable can be a number. An unknown one stays,
// as it may come from a Secret.
func (s substitution) apply(encoded []byte) ([]byte, error) {
	if !strings.Contains(string(encoded), "${") {
		return encoded, nil
	}
	text, err := yaml.JSONToYAML(encoded)
	if err != nil {
		return nil, err
	}
	variable := regexp.MustCompile(`\$?\$\{(\w+)(?:(:?[=-])([^}]*))?\}`)
	return yaml.YAMLToJSON([]byte(variable.ReplaceAllStringFunc(string(text), func(match string) string {
		parts := variable.FindStringSubmatch(match)
		name := parts[1]
		value, isSet := s.Known[name]
		value = strings.ReplaceAll(value, "\n", "")
		switch {
		case strings.HasPrefix(match, "$$"):
			return match[1:]
		case parts[2] != "" && value == "":
			if !isSet && (s.Incomplete || slices.Contains(s.InSecrets, name)) {
				s.assumed[name] = true
			}
			return parts[3]
		case isSet:
			return value
		}
		return match
	})))
}

// doubt is nil unless a default was assumed.
func (s substitution) doubt() error {
	if len(s.assumed) == 0 {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(s.assumed)), ", ")
	return fmt.Errorf("it was built with the default of %s, which a Secret or a missing ConfigMap may set; set that under postBuild.substitute, or add the source with -f", names)
}
