package render

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
	"github.com/kubeassay/assay/scanner/render/kustomize"
	"github.com/kubeassay/assay/scanner/render/worker"
)

type applicationSpec struct {
	Source         *argoSource  `json:"source"`
	Sources        []argoSource `json:"sources"`
	SourceHydrator struct {
		DrySource *argoSource `json:"drySource"`
	} `json:"sourceHydrator"`
	Destination struct {
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

type argoSource struct {
	RepoURL        string         `json:"repoURL"`
	Path           string         `json:"path"`
	Chart          string         `json:"chart"`
	TargetRevision any            `json:"targetRevision"`
	Ref            string         `json:"ref"`
	Plugin         map[string]any `json:"plugin"`
	Helm           argoHelm       `json:"helm"`
	Kustomize      argoKustomize  `json:"kustomize"`
}

type argoHelm struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            json.RawMessage `json:"valuesObject"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
}

type argoKustomize struct {
	NamePrefix        string            `json:"namePrefix"`
	NameSuffix        string            `json:"nameSuffix"`
	Namespace         string            `json:"namespace"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	Images            []string          `json:"images"`
	Patches           []any             `json:"patches"`
	Components        []string          `json:"components"`
	Replicas          []struct {
		Name  string          `json:"name"`
		Count json.RawMessage `json:"count"`
	} `json:"replicas"`
}

func applicationSet(deployer) ([]deployment, error) {
	return []deployment{{missing: "its Applications are made in the cluster; write them out with 'argocd appset generate -o yaml', and scan those in its place"}}, nil
}

func application(d deployer) ([]deployment, error) {
	var object struct {
		Spec applicationSpec `json:"spec"`
	}
	if err := d.Decode(&object); err != nil {
		return nil, err
	}
	spec := object.Spec
	if only := cmp.Or(spec.Source, spec.SourceHydrator.DrySource); len(spec.Sources) == 0 && only != nil {
		spec.Sources = []argoSource{*only}
	}
	var all []deployment
	for _, source := range spec.Sources {
		if source.Ref == "" || source.Path != "" || source.Chart != "" { // Otherwise it only holds values.
			all = append(all, d.argoDeployment(spec, source))
		}
	}
	return all, nil
}

func (d deployer) argoDeployment(spec applicationSpec, source argoSource) deployment {
	wanted := deployment{target: spec.Destination.Namespace}
	var folder string
	if source.Chart != "" {
		version, _ := source.TargetRevision.(string)
		folder, wanted.missing = d.pulled(source.Chart, version)
	} else {
		folder = d.repository.find(d.File, cmp.Or(source.RepoURL, "none"), source.Path)
	}
	switch {
	case source.Plugin != nil:
		wanted.missing = "it needs a plugin, and assay runs none; pipe 'argocd app manifests' to 'assay scan -f -'"
	case folder == "":
		wanted.missing = cmp.Or(wanted.missing, notAmongFiles(source.Path))
	case source.Chart != "" || confine.IsChart(folder):
		release := &helm.Release{Chart: folder, Name: cmp.Or(source.Helm.ReleaseName, d.Name), Namespace: cmp.Or(source.Helm.Namespace, wanted.target)}
		release.Values, wanted.missing = d.argoValues(spec, source.Helm, folder)
		wanted.job = &worker.Job{Release: release}
		wanted.places = d.places()
	case confine.KustomizationIn(folder) != "":
		changes := source.Kustomize
		wanted.job = &worker.Job{Build: &kustomize.Build{Resources: []string{folder}, Components: under(folder, changes.Components), Overlay: changes.overlay()}}
		wanted.namespace = wanted.target
		if len(changes.Patches)+len(changes.Images) > 0 {
			wanted.places = d.places()
		}
	case len(d.repository.resourcesIn(folder)) == 0 || hasJsonnet(folder):
		wanted.missing = "its source " + source.Path + " has Jsonnet, or no manifests; pipe 'argocd app manifests' to 'assay scan -f -'"
	}
	return wanted
}

func hasJsonnet(folder string) bool {
	matches, _ := filepath.Glob(filepath.Join(folder, "*.jsonnet")) // A name that is no pattern matches nothing.
	return len(matches) > 0
}

// argoValues gives the layers in Argo CD's order: files, inline values, parameters.
func (d deployer) argoValues(spec applicationSpec, options argoHelm, chart string) (layers []helm.Values, missing string) {
	for _, name := range options.ValueFiles {
		if file := d.argoValuesFile(spec, chart, name); file != "" {
			layers = append(layers, helm.Values{File: file})
		} else if strings.Contains(name, "://") {
			missing = "it was rendered without a remote file of values, as assay uses no network; keep the file in the repository"
		} else if !options.IgnoreMissingValueFiles {
			missing = "it was rendered without the values in " + name + ", which are not among the files"
		}
	}
	layers = append(layers, helm.Values{YAML: cmp.Or(string(options.ValuesObject), options.Values)})
	for _, parameter := range options.Parameters {
		value := parameter.Value
		if !strings.HasPrefix(value, "{") { // A comma is part of the value, unless that is a list.
			value = regexp.MustCompile(`\\?,`).ReplaceAllString(value, `\,`)
		}
		if parameter.ForceString {
			layers = append(layers, helm.Values{SetString: parameter.Name + "=" + value})
		} else {
			layers = append(layers, helm.Values{Set: parameter.Name + "=" + value})
		}
	}
	return layers, missing
}

// argoValuesFile finds a file that is named from the chart, from the repository's top, or from another source.
func (d deployer) argoValuesFile(spec applicationSpec, chart, name string) string {
	first, rest, _ := strings.Cut(name, "/")
	if i := slices.IndexFunc(spec.Sources, func(source argoSource) bool { return first == "$"+source.Ref }); i >= 0 {
		return d.repository.find(d.File, spec.Sources[i].RepoURL, rest)
	}
	if first == "" {
		return d.repository.find(d.File, "", rest)
	}
	file, err := d.repository.bounds.Resolve(filepath.Join(chart, filepath.FromSlash(name)))
	if err != nil {
		return ""
	}
	return file
}

func (k argoKustomize) overlay() string {
	var images, replicas []any
	for _, image := range k.Images {
		images = append(images, imageOverride(image))
	}
	for _, entry := range k.Replicas {
		if count, err := strconv.Atoi(strings.Trim(string(entry.Count), `"`)); err == nil {
			replicas = append(replicas, map[string]any{"name": entry.Name, "count": count})
		}
	}
	return overlayOf(map[string]any{
		"namePrefix": k.NamePrefix, "nameSuffix": k.NameSuffix, "namespace": k.Namespace, "commonLabels": k.CommonLabels,
		"commonAnnotations": k.CommonAnnotations, "patches": k.Patches, "images": images, "replicas": replicas,
	})
}

// imageOverride reads [OLD=]NAME[:TAG][@DIGEST], as 'kustomize edit set image' does.
func imageOverride(text string) map[string]string {
	parts := regexp.MustCompile(`(?s)^(?:([^=]*)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?$`).FindStringSubmatch(text)
	return map[string]string{"name": cmp.Or(parts[1], parts[2]), "newName": parts[2], "newTag": parts[3], "digest": parts[4]}
}
