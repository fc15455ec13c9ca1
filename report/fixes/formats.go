// Package fixes presents patches: as a diff, as commands, as a Kustomize component, or as edits to files.
package fixes

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

// Format writes fixes.
type Format func(io.Writer, []scanner.Fix) error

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

func writeJSON(w io.Writer, all []scanner.Fix) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string][]scanner.Fix{"fixes": append([]scanner.Fix{}, all...)})
}

// writeDiff shows the change to each file, which `patch -p1` applies, and to each other object.
func writeDiff(w io.Writer, all []scanner.Fix) error {
	var diffs []string
	var others []scanner.Fix
	for _, e := range edits(all) {
		if diff, safe := e.diff(); safe {
			diffs = append(diffs, diff)
			continue
		}
		for _, f := range e.fixes {
			others = append(others, *f)
		}
	}
	for _, f := range append(others, slices.DeleteFunc(patched(all), func(f scanner.Fix) bool { return f.Location != nil })...) {
		before, err := yaml.Marshal(withoutValues(f.Before))
		after, afterErr := yaml.Marshal(withoutValues(f.After))
		if err != nil || afterErr != nil {
			return fmt.Errorf("%s cannot be written as YAML", f.Resource)
		}
		name := strings.ReplaceAll(f.Resource.String(), " ", "/")
		diffs = append(diffs, udiff.Unified("a/"+name, "b/"+name, string(before), string(after)))
	}
	for line := range strings.Lines(strings.Join(diffs, "")) {
		if _, err := io.WriteString(w, printableLine(line)); err != nil {
			return err
		}
	}
	return nil
}

// diff leaves out context lines where they could show a credential, and reports false where the
// changed lines could too.
func (e edit) diff() (string, bool) {
	contexts := []int{3, 0}
	if regexp.MustCompile(`kind"?:\s*["']?Secret\b`).Match(e.before) {
		contexts = []int{0}
	}
	name, before := strings.TrimPrefix(e.file, "/"), string(e.before)
	for _, context := range contexts {
		diff, err := udiff.ToUnified("a/"+name, "b/"+name, before, udiff.Lines(before, string(e.after)), context)
		if e.err == nil && err == nil && !regexp.MustCompile(`\b(value|data|stringData)\\?"?:`).MatchString(diff) {
			return diff, true
		}
	}
	return "", false
}

// withoutValues leaves out of a diff's context what may be a credential.
func withoutValues(content map[string]any) any {
	var hide func(key string, value any, secret bool) any
	hide = func(key string, value any, secret bool) any {
		switch value := value.(type) {
		case map[string]any:
			hidden := map[string]any{}
			for k, element := range value {
				hidden[k] = hide(k, element, secret || key == "env" && k == "value" || k == "kubectl.kubernetes.io/last-applied-configuration" ||
					content["kind"] == "Secret" && (k == "data" || k == "stringData"))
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

// printableLine escapes what could steer a terminal, and keeps tabs and the line's end.
func printableLine(line string) string {
	text := strings.TrimRight(line, "\r\n")
	if !strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && r != '\uFEFF' && !strconv.IsPrint(r) }) {
		return line
	}
	return report.Printable(text) + line[len(text):]
}

// writeCommands prints a shell script. A patch names list items by position, so each first tests
// that the object has not changed since.
func writeCommands(w io.Writer, all []scanner.Fix) error {
	for _, f := range patched(all) {
		operations := f.Patch
		if generation := fields.At[int64](f.Before, "metadata", "generation"); generation > 0 {
			test := finding.Operation{Op: "test", Path: "/metadata/generation", Value: strconv.AppendInt(nil, generation, 10)}
			operations = append([]finding.Operation{test}, operations...)
		}
		encoded, err := json.Marshal(operations)
		if err != nil {
			return err
		}
		command := report.Kubectl("patch", f.Resource, "--type=json", "-p", report.Printable(string(encoded)))
		if _, err := fmt.Fprintln(w, command); err != nil {
			return err
		}
	}
	return nil
}

func writeComponent(w io.Writer, all []scanner.Fix) error {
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
		operations, err := yaml.Marshal(f.Patch)
		if err != nil {
			return err
		}
		// Kustomize reads these as regular expressions.
		kind := schema.FromAPIVersionAndKind(f.Resource.APIVersion, f.Resource.Kind)
		target := map[string]string{"version": kind.Version, "kind": kind.Kind, "name": regexp.QuoteMeta(f.Resource.Name)}
		if kind.Group != "" {
			target["group"] = kind.Group
		}
		if namespace := fields.At[string](f.Before, "metadata", "namespace"); namespace != "" {
			target["namespace"] = namespace
		}
		component.Patches = append(component.Patches, entry{target, string(operations)})
	}
	text, err := yaml.Marshal(component)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
