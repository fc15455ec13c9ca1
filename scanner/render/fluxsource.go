package render

import (
	"cmp"
	"path"
	"strings"
)

// fluxSource is a GitRepository or an OCIRepository.
type fluxSource struct {
	Spec struct {
		URL string `json:"url"`
		Ref struct {
			Tag    string `json:"tag"`
			Semver string `json:"semver"`
		} `json:"ref"`
	} `json:"spec"`
}

// artifactGenerator cuts ExternalArtifacts out of other sources.
type artifactGenerator struct {
	Spec struct {
		Sources []struct {
			fluxReference
			Alias string `json:"alias"`
		} `json:"sources"`
		Artifacts []struct {
			Name string `json:"name"`
			Copy []struct {
				From string `json:"from"`
				To   string `json:"to"`
			} `json:"copy"`
		} `json:"artifacts"`
	} `json:"spec"`
}

// findInSource finds a path of a Flux source among the files.
func (d deployer) findInSource(reference fluxReference, name string) string {
	if reference.Kind == "ExternalArtifact" {
		reference, name = d.beforeCopying(reference.Name, name)
	}
	if reference.Name == "flux-system" { // 'flux bootstrap' gives that name to the repository that it is run on.
		return d.repository.find(d.File, "", name)
	}
	if reference.Kind != "GitRepository" {
		return ""
	}
	var source fluxSource
	d.referent(reference.Kind, reference.Namespace, reference.Name, &source)
	return d.repository.find(d.File, cmp.Or(source.Spec.URL, reference.Name), name)
}

// beforeCopying traces a path of an ExternalArtifact to the source from which a whole folder is copied there.
func (d deployer) beforeCopying(artifact, name string) (fluxReference, string) {
	for _, other := range d.neighbours("ArtifactGenerator") {
		var generator artifactGenerator
		if other.Decode(&generator) != nil {
			continue
		}
		for _, made := range generator.Spec.Artifacts {
			for _, copied := range made.Copy {
				rest, isBelow := strings.CutPrefix(path.Join("@artifact", name)+"/", path.Clean(copied.To)+"/")
				from, isFolder := strings.CutSuffix(copied.From, "**")
				alias, folder, _ := strings.Cut(from, "/")
				for _, source := range generator.Spec.Sources {
					if made.Name == artifact && isBelow && isFolder && alias == "@"+source.Alias {
						return source.fluxReference, path.Join(folder, rest)
					}
				}
			}
		}
	}
	return fluxReference{}, ""
}
