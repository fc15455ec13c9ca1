package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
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
		if file != "" {
			release.Values = append(release.Values, helm.Values{File: file})
		} else if missing == "" && !chart.Spec.IgnoreMissingValuesFiles {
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
			assignments = append(assignments, helm.Values{Set: from.TargetPath + "=" + value})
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

type fluxKustomizationSpec struct {
	fluxChanges
	Path            string        `json:"path"`
	SourceRef       fluxReference `json:"sourceRef"`
	TargetNamespace string        `json:"targetNamespace"`
	NamePrefix      string        `json:"namePrefix"`
	NameSuffix      string        `json:"nameSuffix"`
	Components      []string      `json:"components"`
	CommonMetadata  struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	PostBuild *struct {
		Substitute     map[string]string `json:"substitute"`
		SubstituteFrom []fluxReference   `json:"substituteFrom"`
	} `json:"postBuild"`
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
		"patches": spec.Patches, "images": spec.Images, "commonAnnotations": spec.CommonMetadata.Annotations,
	}
	if len(spec.CommonMetadata.Labels) > 0 {
		fields["labels"] = []any{map[string]any{"pairs": spec.CommonMetadata.Labels}}
	}
	build := &kustomize.Build{Resources: []string{folder}, Components: under(folder, spec.Components), Overlay: overlayOf(fields)}
	if spec.PostBuild != nil {
		build.Substitutes = true
		build.Variables = map[string]string{}
		for _, from := range spec.PostBuild.SubstituteFrom {
			var source configMap
			if from.Kind == "ConfigMap" && d.referent(from.Kind, "", from.Name, &source) != nil {
				maps.Copy(build.Variables, source.Data)
			}
		}
		maps.Copy(build.Variables, spec.PostBuild.Substitute)
	}
	if confine.KustomizationIn(folder) == "" {
		build.Resources = d.repository.resourcesIn(folder)
		if build.Overlay == "" && build.Components == nil && !build.Substitutes {
			return nil, nil
		}
	}
	if len(spec.Patches)+len(spec.Images) > 0 {
		wanted.places = d.places()
	}
	wanted.job = &worker.Job{Build: build}
	return []deployment{wanted}, nil
}

func under(folder string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, filepath.FromSlash(name)))
	}
	return paths
}
