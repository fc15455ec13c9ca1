package render

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/document"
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
	RepoURL        string `json:"repoURL"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	TargetRevision any    `json:"targetRevision"`
	Ref            string `json:"ref"`
	argoOptions
}

// argoOptions say how a source is rendered. The tool that has any is the one that is used.
type argoOptions struct {
	Plugin    map[string]any `json:"plugin"`
	Helm      *argoHelm      `json:"helm"`
	Kustomize *argoKustomize `json:"kustomize"`
	Directory struct {
		Recurse bool `json:"recurse"`
	} `json:"directory"`
}

type argoHelm struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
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
	LabelWithoutSelector    bool `json:"labelWithoutSelector"`
	LabelIncludeTemplates   bool `json:"labelIncludeTemplates"`
	IgnoreMissingComponents bool `json:"ignoreMissingComponents"`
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
	wanted := deployment{target: spec.Destination.Namespace, namespace: spec.Destination.Namespace}
	var folder string
	if source.Chart != "" {
		version, _ := source.TargetRevision.(string)
		folder, wanted.missing = d.pulled(source.Chart, version)
	} else {
		folder = d.repository.find(d.File, cmp.Or(source.RepoURL, "none"), source.Path)
	}
	var overrides []document.Place
	var err error
	if folder != "" && source.Chart == "" {
		source, overrides, err = d.overridden(source, folder)
	}
	hasKustomization := confine.KustomizationIn(folder) != ""
	switch {
	case err != nil:
		wanted.missing = "its overrides cannot be read: " + err.Error()
	case source.Plugin != nil:
		wanted.missing = "it needs a plugin, and assay runs none; pipe 'argocd app manifests' to 'assay scan -f -'"
	case folder == "":
		wanted.missing = cmp.Or(wanted.missing, notAmongFiles(source.Path))
	case source.Chart != "" || confine.IsChart(folder) && (source.Helm != nil || !hasKustomization):
		options := *cmp.Or(source.Helm, &argoHelm{})
		release := &helm.Release{Chart: folder, Name: cmp.Or(options.ReleaseName, d.Name), Namespace: cmp.Or(options.Namespace, wanted.target)}
		release.Values, wanted.missing = d.argoValues(spec, options, folder)
		wanted.job = &worker.Job{Release: release}
		wanted.places = slices.Concat(overrides, d.places())
	case hasKustomization:
		changes := *cmp.Or(source.Kustomize, &argoKustomize{})
		components := under(folder, changes.Components, changes.IgnoreMissingComponents)
		wanted.job = &worker.Job{Build: &kustomize.Build{Folder: folder, Components: components, Overlay: changes.overlay()}}
		if len(changes.Patches)+len(changes.Images) > 0 {
			wanted.places = slices.Concat(overrides, d.places())
		}
	case len(d.repository.resourcesIn(folder)) == 0 || hasJsonnet(folder, source.Directory.Recurse):
		wanted.missing = "its source " + source.Path + " has Jsonnet, or no manifests; pipe 'argocd app manifests' to 'assay scan -f -'"
	}
	return wanted
}

func hasJsonnet(folder string, recurse bool) (found bool) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // Loading has reported what cannot be read.
		if err == nil && entry.IsDir() && path != folder && !recurse {
			return fs.SkipDir
		}
		found = found || filepath.Ext(path) == ".jsonnet"
		return nil
	})
	return found
}

func (k argoKustomize) overlay() string {
	var images, replicas, labels []any
	if len(k.CommonLabels) > 0 {
		labels = append(labels, map[string]any{"pairs": k.CommonLabels, "includeSelectors": !k.LabelWithoutSelector, "includeTemplates": k.LabelIncludeTemplates})
	}
	for _, image := range k.Images {
		override := imageOverride(image)
		maps.DeleteFunc(override, func(_, part string) bool { return part == "*" }) // That keeps what the kustomization has.
		images = append(images, override)
	}
	for _, entry := range k.Replicas {
		if count, err := strconv.Atoi(strings.Trim(string(entry.Count), `"`)); err == nil {
			replicas = append(replicas, map[string]any{"name": entry.Name, "count": count})
		}
	}
	return overlayOf(map[string]any{
		"namePrefix": k.NamePrefix, "nameSuffix": k.NameSuffix, "namespace": k.Namespace, "labels": labels,
		"commonAnnotations": k.CommonAnnotations, "patches": k.Patches, "images": images, "replicas": replicas,
	})
}

// imageOverride reads [OLD=]NAME[:TAG][@DIGEST], as 'kustomize edit set image' does.
func imageOverride(text string) map[string]string {
	parts := regexp.MustCompile(`(?s)^(?:([^=]*)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?$`).FindStringSubmatch(text)
	return map[string]string{"name": cmp.Or(parts[1], parts[2]), "newName": parts[2], "newTag": parts[3], "digest": parts[4]}
}
