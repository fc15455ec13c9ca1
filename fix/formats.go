package fix

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/patch/valid"
)

// Format writes fixes, and warns of those that its reader will not apply.
type Format func(io.Writer, []Fix, []finding.Gap) (warnings []string, err error)

// ParseFormat finds a format by its name.
func ParseFormat(name string) (Format, error) {
	format, found := map[string]Format{"diff": writeDiff, "kubectl": writeCommands, "kustomize": writeComponent, "json": writeJSON}[name]
	if !found {
		return nil, fmt.Errorf("%q is not a format for fixes: use diff, kubectl, kustomize or json", name)
	}
	return format, nil
}

func patched(all []Fix) []Fix {
	return slices.DeleteFunc(slices.Clone(all), func(f Fix) bool { return len(f.Patch) == 0 })
}

func writeJSON(w io.Writer, all []Fix, gaps []finding.Gap) ([]string, error) {
	answer := struct {
		Status finding.Status `json:"status"`
		Gaps   []finding.Gap  `json:"gaps"`
		Fixes  []Fix          `json:"fixes"`
	}{finding.Complete, append([]finding.Gap{}, gaps...), append([]Fix{}, all...)}
	if len(gaps) > 0 {
		answer.Status = finding.Partial
	}
	return nil, report.WriteJSON(w, answer)
}

// Command is the shell command that applies a guarded patch, given as JSON, to an object in a cluster.
func Command(context string, r finding.Resource, operations string) string {
	return report.Kubectl(context, "patch", r, "--type=json", "-p", operations)
}

// writeCommands prints a shell script.
func writeCommands(w io.Writer, all []Fix, _ []finding.Gap) ([]string, error) {
	var warnings []string
	for _, f := range patched(all) {
		command, err := f.command()
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s has no command: %v", f.Resource, err))
		} else if _, err := fmt.Fprintln(w, command); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

// command aims at the object as a cluster holds it, which for one from a file is with its defaults.
func (f Fix) command() (string, error) {
	if reason := InPlaceObstacle(f.Resource); reason != "" {
		return "", errors.New(reason)
	}
	stored, err := f.object.Content()
	if err != nil {
		return "", err
	}
	fitted, after, err := patch.Fit(stored, f.Patch)
	if err != nil {
		return "", err
	}
	if err := valid.Change(valid.Target{GroupVersionKind: f.object.GroupVersionKind(), InCluster: true}, stored, after); err != nil {
		return "", err
	}
	guards := patch.Guards(stored, fitted)
	// Only this state of the object was judged by every policy, so any change to its spec counts.
	if generation := fields.At[int64](f.Before, "metadata", "generation"); generation > 0 {
		test := finding.Operation{Op: patch.OpTest, Path: "/metadata/generation", Value: strconv.AppendInt(nil, generation, 10)}
		guards = slices.DeleteFunc(guards, func(guard finding.Operation) bool { return guard.Path == test.Path })
		guards = slices.Insert(guards, 0, test)
	}
	encoded, err := json.Marshal(append(guards, fitted...))
	if err != nil {
		return "", err
	}
	return Command("", f.Resource, report.Printable(string(encoded))), nil
}

func writeComponent(w io.Writer, all []Fix, _ []finding.Gap) ([]string, error) {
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
		text, err := yaml.Marshal(append(patch.Guards(f.Before, f.Patch), f.Patch...))
		if err != nil {
			return nil, err
		}
		// Kustomize reads these as regular expressions, and an empty one as any. It too takes an
		// object without a namespace to be in default, even after a kustomization has moved it.
		written := f.asWritten()
		kind := schema.FromAPIVersionAndKind(written.APIVersion, written.Kind)
		target := map[string]string{"group": cmp.Or(kind.Group, "^$"), "version": kind.Version, "kind": kind.Kind, "name": regexp.QuoteMeta(written.Name)}
		if written.Namespace != "" {
			target["namespace"] = written.Namespace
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
