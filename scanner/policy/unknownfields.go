package policy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/fields"
)

// UnknownFields names the fields that a policy reads and that none of its kinds has. CEL and Rego
// see an object as a plain map, so their compilers let a misspelt field through.
func UnknownFields(plan Plan) (faults []string) {
	unknown, known := map[string]bool{}, map[string]bool{}
	for _, target := range plan.Targets {
		typed, err := scheme.Scheme.New(target.Type.GroupKind().WithVersion(target.Version))
		if err != nil {
			return nil // A custom resource may have any field.
		}
		new(fields.Set).Add(target.VerdictFields, target.MessageFields).Check(typed, func(path string, exists bool) {
			if exists {
				known[lastKey(path)] = true
			} else if !target.Implies {
				unknown[path] = true
			}
		})
	}
	// Policies for several kinds try each kind's path, so a key that one of them has is no mistake.
	maps.DeleteFunc(unknown, func(path string, _ bool) bool {
		return known[lastKey(path)] || slices.Contains([]string{"spec.template", "spec.jobTemplate"}, path)
	})
	for _, path := range slices.Sorted(maps.Keys(unknown)) {
		faults = append(faults, "it reads object."+path+", which no kind that it matches has")
	}
	return faults
}

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }
