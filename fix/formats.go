// Package fix presents patches: as a diff, as commands, as a Kustomize component, or as edits to files.
package fix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

// Format writes fixes, and warns of those that its reader will not apply.
type Format func(io.Writer, []scanner.Fix) (warnings []string, err error)

// ParseFormat finds a format by its name.
func ParseFormat(name string) (Format, error) {
	format, found := map[string]Format{"diff": writeDiff, "kubectl": writeCommands, "kustomize": writeComponent, "json": writeJSON}[name]
	if !found {
		return nil, fmt.Errorf("%q is no format for fixes: use diff, kubectl, kustomize or json", name)
	}
	return format, nil
}

func patched(all []scanner.Fix) []scanner.Fix {
	return slices.DeleteFunc(slices.Clone(all), func(f scanner.Fix) bool { return len(f.Patch) == 0 })
}

func writeJSON(w io.Writer, all []scanner.Fix) ([]string, error) {
	return nil, report.WriteJSON(w, map[string][]scanner.Fix{"fixes": append([]scanner.Fix{}, all...)})
}

// writeCommands prints a shell script. A patch names list items by position, so each first tests
// that the object has not changed since.
func writeCommands(w io.Writer, all []scanner.Fix) ([]string, error) {
	for _, f := range patched(all) {
		operations, err := forCluster(f)
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(operations)
		if err != nil {
			return nil, err
		}
		command := report.Kubectl("patch", f.Resource, "--type=json", "-p", report.Printable(string(encoded)))
		if _, err := fmt.Fprintln(w, command); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func forCluster(f scanner.Fix) ([]finding.Operation, error) {
	if generation := fields.At[int64](f.Before, "metadata", "generation"); generation > 0 {
		test := finding.Operation{Op: opTest, Path: "/metadata/generation", Value: strconv.AppendInt(nil, generation, 10)}
		return append([]finding.Operation{test}, f.Patch...), nil
	}
	if operations, err := guarded(f.Stored, f.Patch); err == nil {
		return operations, nil
	}
	return guarded(f.Before, f.Patch) // The patch is to a field that the kind does not have.
}

func writeComponent(w io.Writer, all []scanner.Fix) ([]string, error) {
	type entry struct {
		Target map[string]string `json:"target"`
		Patch  string            `json:"patch"`
	}
	component := struct {
		APIVersion string  `json:"apiVersion"`
		Kind       string  `json:"kind"`
		Patches    []entry `json:"patches"`
	}{"kustomize.config.k8s.io/v1alpha1", "Component", []entry{}}
	for _, f := range patched(all) {
		operations, err := guarded(f.Before, f.Patch)
		if err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(operations)
		if err != nil {
			return nil, err
		}
		// Kustomize reads these as regular expressions, and an empty one as any. It too takes an
		// object without a namespace to be in default, even after a kustomization has moved it.
		kind := schema.FromAPIVersionAndKind(f.Resource.APIVersion, f.Resource.Kind)
		target := map[string]string{"group": cmp.Or(kind.Group, "^$"), "version": kind.Version, "kind": kind.Kind, "name": regexp.QuoteMeta(f.Resource.Name)}
		if f.Resource.Namespace != "" {
			target["namespace"] = f.Resource.Namespace
		}
		component.Patches = append(component.Patches, entry{target, string(text)})
	}
	// Files can hold an object twice, and a patch applies only once.
	component.Patches = slices.CompactFunc(component.Patches, func(a, b entry) bool { return a.Patch == b.Patch && maps.Equal(a.Target, b.Target) })
	text, err := yaml.Marshal(component)
	if err == nil {
		_, err = w.Write(text)
	}
	return nil, err
}
