// Package kustomize builds a kustomization with Kustomize's library, and traces each object to its source.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
)

// Build is what to build, and what Flux or Argo CD would add to it.
type Build struct {
	// Resources and Components are absolute paths.
	Resources, Components []string
	// Release is a chart whose objects are resources too.
	Release *helm.Release
	// Overlay has further fields of a kustomization, as JSON.
	Overlay string
	// Substitutes turns on the replacing of ${NAME} in the result with one of the Variables, or with its default.
	Substitutes bool
	Variables   map[string]string
}

// wrapperFolder holds a made-up kustomization that includes the real ones.
func wrapperFolder() string {
	folder, _ := filepath.Abs("/.assay-build")
	return folder
}

// Run builds. It changes the library's global state, so a process may run only one build at a time.
func Run(ctx context.Context, files *confine.Reader, build Build) (document.Batch, error) {
	v := &view{
		FileSystem: filesys.MakeFsInMemory(), files: files, madeUp: map[string][]byte{}, sources: map[string][]*document.Document{},
		renderChart: func(release helm.Release) (document.Batch, error) { return helm.Render(ctx, files, release) },
	}
	if err := v.addWrapper(build); err != nil {
		return document.Batch{}, err
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // As Flux has it. The view sets the bounds.
	built, err := krusty.MakeKustomizer(options).Run(v, wrapperFolder())
	for _, file := range v.kustomizations {
		if file.fields["openapi"].Kind != 0 {
			openapi.ResetOpenAPI() // Or the next build would merge by this one's schema.
		}
	}
	batch := document.Batch{Problems: v.problems}
	if err != nil {
		return batch, cmp.Or(v.refusal, cause(err))
	}
	changes := v.changes()
	for _, made := range built.Resources() {
		origin, _ := made.GetOrigin() // A patch may have removed it.
		parsed, err := parse(made, build)
		if err != nil {
			return batch, err
		}
		for _, d := range parsed.Documents {
			v.trace(d, origin, changes)
		}
		for i := range parsed.Problems {
			parsed.Problems[i].File = originPath(origin)
			parsed.Problems[i].Line = 0
		}
		batch.Add(parsed)
	}
	return batch, nil
}

func (v *view) addWrapper(build Build) error {
	var wrapper types.Kustomization
	if err := json.Unmarshal([]byte(cmp.Or(build.Overlay, "{}")), &wrapper); err != nil {
		return err
	}
	relative := func(paths []string) (all []string) {
		for _, path := range paths {
			path, _ = filepath.Rel(wrapperFolder(), path) // Both are absolute.
			all = append(all, path)
		}
		return all
	}
	for _, path := range build.Resources {
		v.noteSource(path)
	}
	wrapper.Resources = relative(build.Resources)
	wrapper.Components = relative(build.Components)
	wrapper.BuildMetadata = []string{types.OriginAnnotations}
	if build.Release != nil {
		name, err := v.addChart(*build.Release)
		if err != nil {
			return err
		}
		wrapper.Resources = append(wrapper.Resources, name)
	}
	content, err := json.Marshal(wrapper)
	v.madeUp[filepath.Join(wrapperFolder(), "kustomization.yaml")] = content
	return err
}

func parse(made *resource.Resource, build Build) (document.Batch, error) {
	if err := made.SetOrigin(nil); err != nil {
		return document.Batch{}, err
	}
	encoded, err := made.MarshalJSON()
	const optOut = "kustomize.toolkit.fluxcd.io/substitute"
	if err == nil && build.Substitutes && made.GetAnnotations()[optOut] != "disabled" && made.GetLabels()[optOut] != "disabled" {
		encoded, err = substitute(encoded, build.Variables)
	}
	if err != nil { // The cause may quote a value.
		return document.Batch{}, fmt.Errorf("%s %s comes out as invalid YAML", made.GetKind(), made.GetName())
	}
	return document.Parse(document.File{Text: encoded}), nil
}

// substitute works on YAML, as Flux does, so that a variable can be a number. An unknown one stays,
// as it may come from a Secret.
func substitute(encoded []byte, variables map[string]string) ([]byte, error) {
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
		value, isSet := variables[parts[1]]
		switch {
		case strings.HasPrefix(match, "$$"):
			return match[1:]
		case parts[2] != "" && value == "":
			return parts[3]
		case isSet:
			return value
		}
		return match
	})))
}

// cause cuts an error of Kustomize down to its last link. It leaves out what the error quotes of a
// file, which may be a Secret.
func cause(err error) error {
	if errors.Is(err, errOffline) {
		return errors.New("it names a remote file, and assay uses no network; vendor the file, or pipe 'kustomize build' to 'assay scan -f -'")
	}
	if strings.Contains(err.Error(), "loading KV pairs") && !errors.Is(err, confine.ErrOutside) && !errors.Is(err, fs.ErrNotExist) {
		return errors.New("a generator has a literal or a line that is not KEY=VALUE; 'kustomize build' says more")
	}
	message := regexp.MustCompile("(?s) with config: `.*`|\\[[^\\]]*[\\s=].*\\]|\\{.*\\}|\"[^\"]*(\\s|=|\\\\n)[^\"]*\"|`[^`]*`").ReplaceAllString(lastLink(err.Error()), " (...)")
	message, _, _ = strings.Cut(message, "\n")
	return fmt.Errorf("%s; 'kustomize build' says more", message)
}

// lastLink drops the trail of bases through which Kustomize reached a fault.
func lastLink(message string) string {
	trail := regexp.MustCompile(`(?s)^.*(recursed accumulation of path '[^']*': |accumulation err='.*': )`)
	return strings.TrimSuffix(trail.ReplaceAllString(message, ""), `"`)
}
