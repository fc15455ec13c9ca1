package scanner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
)

// Faults lists what is wrong with policies that compile: their warnings, and the fields that they
// read but that none of their kinds has. CEL and Rego see an object as a plain map, so their
// compilers let a misspelt field through.
func (s *Survey) Faults() []string {
	faults := slices.Clone(s.Warnings)
	for _, plan := range s.Plans {
		for _, path := range unknownFields(plan) {
			faults = append(faults, fmt.Sprintf("%s: %s %s: it reads object.%s, which no kind that it matches has", plan.Source, plan.Kind, plan.Name, path))
		}
	}
	return faults
}

func unknownFields(plan policy.Plan) []string {
	unknown, known := map[string]bool{}, map[string]bool{}
	for _, target := range plan.Targets {
		typed, err := scheme.Scheme.New(target.Type.GroupKind().WithVersion(target.Version))
		if err != nil {
			return nil // A custom resource may have any field.
		}
		new(fields.Set).Add(target.VerdictFields, target.MessageFields).Check(typed, func(path string, exists bool) {
			if exists {
				known[lastKey(path)] = true
			} else {
				unknown[path] = true
			}
		})
	}
	// Policies for several kinds try each kind's path, so a key that one of them has is no mistake.
	maps.DeleteFunc(unknown, func(path string, _ bool) bool {
		return known[lastKey(path)] || slices.Contains([]string{"spec.template", "spec.jobTemplate"}, path)
	})
	return slices.Sorted(maps.Keys(unknown))
}

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }
