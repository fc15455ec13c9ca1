package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
	"github.com/kubeassay/assay/scanner/render/kustomize"
	"github.com/kubeassay/assay/scanner/render/worker"
)

type fluxReference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// The rest is for values.
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
	Literal    bool   `json:"literal"`
}

// fluxChart is a HelmChart, or the template for one in a HelmRelease.
type fluxChart struct {
	Spec struct {
		Chart                    string        `json:"chart"`
		Version                  string        `json:"version"`
		SourceRef                fluxReference `json:"sourceRef"`
		ValuesFiles              []string      `json:"valuesFiles"`
		IgnoreMissingValuesFiles bool          `json:"ignoreMissingValuesFiles"`
	} `json:"spec"`
}

type fluxChanges struct {
	Patches []any `json:"patches"`
	Images  []any `json:"images"`
}

type helmReleaseSpec struct {
	Chart           fluxChart       `json:"chart"`
	ChartRef        fluxReference   `json:"chartRef"`
	ReleaseName     string          `json:"releaseName"`
	TargetNamespace string          `json:"targetNamespace"`
	Values          json.RawMessage `json:"values"`
	ValuesFrom      []fluxReference `json:"valuesFrom"`
	PostRenderers   []struct {
		Kustomize fluxChanges `json:"kustomize"`
	} `json:"postRenderers"`
	Test struct {
		Enable bool `json:"enable"`
	} `json:"test"`
}

type configMap struct {
	Data map[string]string `json:"data"`
}

func helmRelease(d deployer) ([]deployment, error) {
	var object struct {
		Spec helmReleaseSpec `json:"spec"`
	}
	if err := d.Decode(&object); err != nil {
		return nil, err
	}
	spec := object.Spec
	wanted := deployment{target: cmp.Or(spec.TargetNamespace, d.namespace()), places: d.places()}
	release := &helm.Release{Name: cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+d.Name, "-")), Namespace: wanted.target}
	release.RunsTests = spec.Test.Enable
	wanted.missing = d.findChart(spec, release)
	if release.Chart == "" {
		return []deployment{wanted}, nil
	}
	d.addValues(spec, release, &wanted)
	var changes fluxChanges
	for _, renderer := range spec.PostRenderers {
		changes.Patches = append(changes.Patches, renderer.Kustomize.Patches...)
		changes.Images = append(changes.Images, renderer.Kustomize.Images...)
	}
	wanted.job = &worker.Job{Release: release}
	if overlay := overlayOf(map[string]any{"patches": changes.Patches, "images": changes.Images}); overlay != "" {
		wanted.job = &worker.Job{Build: &kustomize.Build{Release: release, Overlay: overlay}}
	}
	return []deployment{wanted}, nil
}

// findChart gives the release its chart and that chart's files of values, or says what is missing.
func (d deployer) findChart(spec helmReleaseSpec, release *helm.Release) (missing string) {
	reference := spec.ChartRef
	chart := spec.Chart
	switch reference.Kind {
	case "OCIRepository":
		var source fluxSource
		d.referent(reference.Kind, reference.Namespace, reference.Name, &source)
		release.Chart, missing = d.pulled(cmp.Or(source.Spec.URL, reference.Name), cmp.Or(source.Spec.Ref.Semver, source.Spec.Ref.Tag))
		return missing
	case "ExternalArtifact":
		release.Chart = d.findInSource(reference, ".")
	case "HelmChart":
		d.referent(reference.Kind, reference.Namespace, reference.Name, &chart)
	}
	source := chart.Spec.SourceRef
	if source.Kind == "GitRepository" {
		release.Chart = d.findInSource(source, chart.Spec.Chart)
		chart.Spec.Version = "" // Flux ignores it for this source.
	}
	if release.Chart == "" {
		release.Chart, missing = d.pulled(cmp.Or(chart.Spec.Chart, reference.Name, d.Name), chart.Spec.Version)
	}
	for _, name := range chart.Spec.ValuesFiles {
		file, err := d.repository.bounds.Resolve(filepath.Join(release.Chart, name))
		if source.Kind == "GitRepository" || err != nil {
			file = d.findInSource(source, name)
		}
		mayBeAbsent := chart.Spec.IgnoreMissingValuesFiles && confine.IsChart(release.Chart) // An archive may hold it.
		if file != "" {
			release.Values = append(release.Values, helm.Values{File: file})
			release.WithoutDefaults = true // These files take the place of values.yaml.
		} else if missing == "" && !mayBeAbsent {
			missing = notAmongFiles(name)
		}
	}
	return missing
}

// addValues leaves out those in Secrets, as a finding could repeat them.
func (d deployer) addValues(spec helmReleaseSpec, release *helm.Release, wanted *deployment) {
	var assignments []helm.Values
	for _, from := range spec.ValuesFrom {
		var source configMap
		var found *document.Document
		if from.Kind == "ConfigMap" {
			found = d.referent(from.Kind, "", from.Name, &source)
		}
		value, hasKey := source.Data[cmp.Or(from.ValuesKey, "values.yaml")]
		switch {
		case hasKey && from.TargetPath != "":
			assignments = append(assignments, from.assignment(value))
		case hasKey:
			release.Values = append(release.Values, helm.Values{YAML: value})
			wanted.places = append(wanted.places, deployer{Document: found}.places()...)
		case from.Kind == "Secret":
			wanted.missing = fmt.Sprintf("it was rendered without the values in the Secret %s, which assay does not read", from.Name)
		case !from.Optional:
			wanted.missing = fmt.Sprintf("it was rendered without the values in the ConfigMap %s; add that with -f", from.Name)
		}
	}
	release.Values = append(release.Values, helm.Values{YAML: string(spec.Values)})
	release.Values = append(release.Values, assignments...)
}

// assignment reads a value as --set does, unless it is quoted or the reference says otherwise.
func (r fluxReference) assignment(value string) helm.Values {
	isIn := func(quote string) bool { return strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) }
	switch {
	case r.Literal:
		return helm.Values{SetLiteral: r.TargetPath + "=" + value}
	case isIn(`'`) || isIn(`"`):
		return helm.Values{SetString: r.TargetPath + "=" + strings.Trim(value, `'"`)}
	}
	return helm.Values{Set: r.TargetPath + "=" + value}
}

type fluxKustomizationSpec struct {
	fluxChanges
	Path                    string        `json:"path"`
	SourceRef               fluxReference `json:"sourceRef"`
	TargetNamespace         string        `json:"targetNamespace"`
	NamePrefix              string        `json:"namePrefix"`
	NameSuffix              string        `json:"nameSuffix"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
	CommonMetadata          struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	PostBuild *fluxPostBuild `json:"postBuild"`
}

type fluxPostBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []fluxReference   `json:"substituteFrom"`
}

func fluxKustomization(d deployer) ([]deployment, error) {
	var object struct {
		Spec fluxKustomizationSpec `json:"spec"`
	}
	if err := d.Decode(&object); err != nil {
		return nil, err
	}
	spec := object.Spec
	wanted := deployment{target: spec.TargetNamespace}
	folder := d.findInSource(spec.SourceRef, spec.Path)
	if folder == "" {
		wanted.missing = notAmongFiles(spec.Path)
		return []deployment{wanted}, nil
	}
	fields := map[string]any{
		"namespace": spec.TargetNamespace, "namePrefix": spec.NamePrefix, "nameSuffix": spec.NameSuffix,
		"patches": spec.Patches, "images": spec.Images,
	}
	build := &kustomize.Build{
		Folder: folder, Components: under(folder, spec.Components, spec.IgnoreMissingComponents), Overlay: overlayOf(fields),
		Labels: spec.CommonMetadata.Labels, Annotations: spec.CommonMetadata.Annotations, Variables: d.variables(spec.PostBuild),
	}
	if confine.KustomizationIn(folder) == "" {
		build.Folder = ""
		build.Resources = d.repository.resourcesIn(folder)
		if build.Overlay == "" && build.Components == nil && build.Variables == nil && len(build.Labels)+len(build.Annotations) == 0 {
			return nil, nil
		}
	}
	if len(spec.Patches)+len(spec.Images) > 0 {
		wanted.places = d.places()
	}
	wanted.job = &worker.Job{Build: build}
	return []deployment{wanted}, nil
}

// variables takes only the names from a Secret, as a finding could repeat its values.
func (d deployer) variables(postBuild *fluxPostBuild) *kustomize.Variables {
	if postBuild == nil {
		return nil
	}
	variables := &kustomize.Variables{Known: map[string]string{}}
	for _, from := range postBuild.SubstituteFrom {
		var source struct {
			configMap
			StringData map[string]string `json:"stringData"`
		}
		switch found := d.referent(from.Kind, "", from.Name, &source); {
		case found == nil:
			variables.Incomplete = variables.Incomplete || from.Kind == "Secret" || !from.Optional
		case from.Kind == "Secret":
			for _, name := range slices.Concat(slices.Sorted(maps.Keys(source.Data)), slices.Sorted(maps.Keys(source.StringData))) {
				variables.InSecrets = append(variables.InSecrets, name)
				delete(variables.Known, name)
			}
		default:
			maps.Copy(variables.Known, source.Data)
		}
	}
	maps.Copy(variables.Known, postBuild.Substitute)
	return variables
}

// under gives the paths of a folder's components.
func under(folder string, names []string, ignoreMissing bool) (paths []string) {
	for _, name := range names {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if _, err := os.Lstat(path); !ignoreMissing || !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	return paths
}
