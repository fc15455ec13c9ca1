// Package helm renders a chart with Helm's template engine, as 'helm install' would on an empty cluster.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/confine"
)

// Release is a chart and how to install it.
type Release struct {
	// Chart is a folder or an archive.
	Chart string
	// Name and Namespace default to those of 'helm template'.
	Name, Namespace string
	// Values apply in order.
	Values []Values
	// WithoutDefaults leaves out the chart's own values.yaml.
	WithoutDefaults bool
	// RunsTests has the test hooks applied too.
	RunsTests bool
}

// Values are one layer of values: a file, YAML, or an assignment as for --set.
type Values struct {
	File, YAML, Set, SetString, SetLiteral string
	// Key makes the text of File the value of that key, as --set-file does.
	Key string
}

// Render gives a release's objects. What is missing from it is among the problems.
func Render(ctx context.Context, files *confine.Reader, release Release) (document.Batch, error) {
	chartFiles := &confine.Reader{Bounds: files.Bounds}
	loaded, err := load(chartFiles, release.Chart, 0)
	if err != nil {
		return document.Batch{}, err
	}
	given, places, err := readValues(files, release.Values)
	if err != nil {
		return document.Batch{}, err
	}
	batch, err := render(ctx, loaded, release, given)
	files.Read = append(files.Read, applied(chartFiles.Read, batch)...)
	if err != nil || len(given) == 0 {
		return batch, err
	}
	// Rendering the chart without the values shows which faults are the chart's own.
	release.WithoutDefaults = false
	byItself, _ := render(ctx, loaded, release, values{})
	for _, d := range batch.Documents {
		d.Rendering.Changes = places
		i := slices.IndexFunc(byItself.Documents, func(other *document.Document) bool {
			return other.Location == d.Location && other.Kind == d.Kind
		})
		if i >= 0 {
			d.Rendering.Unchanged = byItself.Documents[i].JSON.Bytes()
		}
	}
	return batch, nil
}

// applied leaves out the manifests that only lie in a chart's folder, such as examples. Helm reads
// them too, but unless a template has included them, they are still to be judged.
func applied(read []string, batch document.Batch) []string {
	return slices.DeleteFunc(read, func(file string) bool {
		if !strings.HasSuffix(file, ".yaml") && !strings.HasSuffix(file, ".yml") && !strings.HasSuffix(file, ".json") || strings.Contains(filepath.ToSlash(file), "/templates/") {
			return false
		}
		text, _ := document.ReadFile(file) // It has been read before.
		return slices.ContainsFunc(document.Parse(document.File{Text: text, Found: true}).Documents, func(d *document.Document) bool {
			return !slices.ContainsFunc(batch.Documents, func(made *document.Document) bool { return made.Kind == d.Kind && made.Name == d.Name })
		})
	})
}

// readValues merges the layers. It also gives the files among them, the last first.
func readValues(files *confine.Reader, layers []Values) (values, []document.Place, error) {
	merged := values{}
	var places []document.Place
	for _, layer := range layers {
		text := []byte(layer.YAML)
		if layer.File != "" {
			var err error
			text, err = files.ReadFile(layer.File)
			if err != nil {
				return nil, nil, err
			}
			places = slices.Insert(places, 0, document.Place{Location: finding.Location{File: layer.File, Line: 1}, Text: text})
		}
		if layer.Key != "" {
			layer.SetLiteral = layer.Key + "=" + string(text)
			text = nil
		}
		more, err := ParseValues(text)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", cmp.Or(layer.File, "values"), err)
		}
		merged = loader.MergeMaps(merged, more)
		if cmp.Or(strvals.ParseInto(layer.Set, merged), strvals.ParseIntoString(layer.SetString, merged), strvals.ParseLiteralInto(layer.SetLiteral, merged)) != nil {
			name, _, _ := strings.Cut(layer.Set+layer.SetString+layer.SetLiteral, "=") // The error would quote the value.
			return nil, nil, fmt.Errorf("the value for %s cannot be set", name)
		}
	}
	return merged, places, nil
}

// ParseValues reads a file of values, as people save it.
func ParseValues(content []byte) (map[string]any, error) {
	text, err := document.Text(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return loader.LoadValues(bytes.NewReader(text))
}

// assembly is a release as Helm's engine takes it, and the way back from its files to ours.
type assembly struct {
	// sources has each template and CRD by the name that the engine gives it.
	sources  map[string]source
	crds     map[string]string
	problems []document.Problem
}

func render(ctx context.Context, loaded *stored, release Release, given values) (document.Batch, error) {
	top := instantiate(loaded, loaded.Name())
	if release.WithoutDefaults {
		top.defaults = values{}
	}
	resolved := top.resolve(given)
	a := &assembly{sources: map[string]source{}, crds: map[string]string{}}
	namespace := cmp.Or(release.Namespace, "default")
	outputs, err := engine.Engine{CustomTemplateFuncs: steadyFunctions()}.RenderWithContext(ctx, a.add(top, nil), common.Values{
		"Values": common.Values(resolved), "Capabilities": capabilities(),
		"Release": values{
			"Name": cmp.Or(release.Name, "release-name"), "Namespace": namespace,
			"IsInstall": true, "IsUpgrade": false, "Revision": 1, "Service": "Helm",
		},
	})
	batch := document.Batch{Problems: a.problems}
	if err != nil && len(a.problems) > 0 { // The missing dependency is the likely cause, and says what to do.
		return batch, nil
	}
	if err != nil {
		return batch, a.explain(err)
	}
	maps.Copy(outputs, a.crds)
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			batch.Add(a.sources[name].objects(outputs[name], namespace, release.RunsTests))
		}
	}
	return batch, nil
}

func (a *assembly) add(in *instance, parent *chart.Chart) *chart.Chart {
	metadata := *in.Metadata
	metadata.Name = in.name
	metadata.Dependencies = nil
	made := &chart.Chart{Metadata: &metadata, Templates: in.Templates, Files: in.Files, Values: in.defaults}
	if parent != nil {
		parent.AddDependency(made)
	}
	for _, file := range in.Templates {
		a.sources[path.Join(made.ChartFullPath(), file.Name)] = source{in.fileOf(file.Name), file.Data, in.packed}
	}
	for _, file := range in.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
			name := path.Join(made.ChartFullPath(), file.Name)
			a.sources[name] = source{in.fileOf(file.Name), file.Data, in.packed}
			a.crds[name] = string(file.Data)
		}
	}
	for _, child := range in.children {
		if child.declared != nil {
			declared := *child.declared
			declared.Name = child.name
			declared.Enabled = true
			metadata.Dependencies = append(metadata.Dependencies, &declared)
		}
		if child.stored == nil {
			a.problems = append(a.problems, in.missing(child.declared))
		} else {
			a.add(child, made)
		}
	}
	return made
}

func (s *stored) missing(dependency *chart.Dependency) document.Problem {
	declaration := document.Place{Location: finding.Location{File: s.fileOf(confine.ChartFile), Line: 1}}
	for _, file := range s.Raw {
		if file.Name == confine.ChartFile && !s.packed {
			declaration.Text = file.Data
		}
	}
	at, _ := declaration.Mention("name: " + dependency.Name)
	return document.Problem{Location: at, Err: fmt.Errorf("the dependency %s is missing; run 'helm dependency build %s' first", dependency.Name, s.path)}
}
