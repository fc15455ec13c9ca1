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

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
)

// Build is what to build, and what Flux or Argo CD would add to it.
type Build struct {
	// Folder has the kustomization. Without one, a kustomization is made of Resources.
	Folder string
	// Resources and Components are absolute paths.
	Resources, Components []string
	// Release is a chart whose objects are resources too.
	Release *helm.Release
	// Overlay has further fields of a kustomization, as JSON.
	Overlay string
	// Labels and Annotations are set on each object of the result, and not on its templates.
	Labels, Annotations map[string]string
	// Variables is nil where nothing is substituted.
	Variables *Variables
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
	variables := substitution{build.Variables, map[string]bool{}}
	for _, made := range built.Resources() {
		origin, _ := made.GetOrigin() // A patch may have removed it.
		parsed, err := parse(made, build, variables)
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
	if err := variables.doubt(); err != nil {
		batch.Problems = append(batch.Problems, document.Problem{Err: err})
	}
	return batch, nil
}

func (v *view) addWrapper(build Build) error {
	var wrapper types.Kustomization
	if err := json.Unmarshal([]byte(cmp.Or(build.Overlay, "{}")), &wrapper); err != nil {
		return err
	}
	wrapper.Components = relativeTo(cmp.Or(build.Folder, wrapperFolder()), build.Components...)
	wrapper.Resources = relativeTo(wrapperFolder(), build.Resources...)
	if build.Folder != "" {
		v.edited = build.Folder
		v.edits = wrapper
		wrapper = types.Kustomization{Resources: relativeTo(wrapperFolder(), build.Folder)}
	}
	for _, path := range build.Resources {
		v.noteSource(path)
	}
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

func relativeTo(folder string, paths ...string) (relative []string) {
	for _, path := range paths {
		path, _ = filepath.Rel(folder, path) // Both are absolute.
		relative = append(relative, path)
	}
	return relative
}

func parse(made *resource.Resource, build Build, variables substitution) (document.Batch, error) {
	const optOut = "kustomize.toolkit.fluxcd.io/substitute"
	substitutes := build.Variables != nil && made.GetAnnotations()[optOut] != "disabled" && made.GetLabels()[optOut] != "disabled"
	err := made.SetOrigin(nil)
	if err == nil && len(build.Labels) > 0 {
		err = made.SetLabels(merged(made.GetLabels(), build.Labels))
	}
	if err == nil && len(build.Annotations) > 0 {
		err = made.SetAnnotations(merged(made.GetAnnotations(), build.Annotations))
	}
	if err != nil {
		return document.Batch{}, err
	}
	encoded, err := made.MarshalJSON()
	if err == nil && substitutes {
		encoded, err = variables.apply(encoded)
	}
	if err != nil { // The cause may quote a value.
		return document.Batch{}, fmt.Errorf("%s %s comes out as invalid YAML", made.GetKind(), made.GetName())
	}
	return document.Parse(document.File{Text: encoded}), nil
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
