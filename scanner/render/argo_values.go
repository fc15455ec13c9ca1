package render

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
)

// argoValues gives the layers in Argo CD's order: files, inline values, parameters, parameters from files.
func (d deployer) argoValues(spec applicationSpec, options argoHelm, chart string) (layers []helm.Values, missing string) {
	for _, name := range options.ValueFiles {
		file, isAbsent := d.argoValuesFile(spec, chart, name)
		if file != "" {
			layers = append(layers, helm.Values{File: file})
		} else if !isAbsent || !options.IgnoreMissingValueFiles {
			missing = withoutValues(name)
		}
	}
	inline := options.Values
	if object := string(options.ValuesObject); object != "" && object != "null" {
		inline = object
	}
	layers = append(layers, helm.Values{YAML: inline})
	for _, parameter := range options.Parameters {
		value := parameter.Value
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") { // A comma is part of the value, unless that is a list.
			value = regexp.MustCompile(`\\?,`).ReplaceAllString(value, `\,`)
		}
		if parameter.ForceString {
			layers = append(layers, helm.Values{SetString: parameter.Name + "=" + value})
		} else {
			layers = append(layers, helm.Values{Set: parameter.Name + "=" + value})
		}
	}
	for _, parameter := range options.FileParameters {
		if file, _ := d.argoValuesFile(spec, chart, parameter.Path); file != "" {
			layers = append(layers, helm.Values{File: file, Key: parameter.Name})
		} else {
			missing = withoutValues(parameter.Path)
		}
	}
	return layers, missing
}

func withoutValues(name string) string {
	switch {
	case strings.Contains(name, "://"): // The name is not quoted, as a URL may hold a token.
		return "it was rendered without a remote file of values, as assay uses no network; keep the file in the repository"
	case isPattern(name):
		return "it was rendered without the values in " + name + ", as assay expands no pattern or variable there; name each file"
	}
	return "it was rendered without the values in " + name + ", which are not among the files"
}

// isPattern reports whether Argo CD would expand a name. A "$" before the first slash may name another source.
func isPattern(name string) bool {
	return strings.ContainsAny(name, "*?[{") || strings.LastIndex(name, "$") > 0 || strings.HasPrefix(name, "$ARGOCD_")
}

// argoValuesFile finds a file that is named from the chart, from the repository's top, or from another
// source. One that is not found is absent only if the place where it would lie is among the files.
func (d deployer) argoValuesFile(spec applicationSpec, chart, name string) (file string, isAbsent bool) {
	if isPattern(name) || strings.Contains(name, "://") {
		return "", false
	}
	first, rest, _ := strings.Cut(name, "/")
	url := ""
	if i := slices.IndexFunc(spec.Sources, func(source argoSource) bool { return first == "$"+source.Ref }); i >= 0 {
		url = spec.Sources[i].RepoURL
	} else if first != "" {
		file, err := d.repository.bounds.Resolve(filepath.Join(chart, filepath.FromSlash(name)))
		return file, errors.Is(err, fs.ErrNotExist) && confine.IsChart(chart) // An archive may hold it.
	}
	file = d.repository.find(d.File, url, rest)
	return file, file == "" && d.repository.hasFolderOf(d.File, url, rest)
}
