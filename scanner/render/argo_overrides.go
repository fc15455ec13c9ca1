package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/confine"
)

// overridden merges into a source the files in its folder that Argo CD lets override it, which
// Argo CD Image Updater writes. It also gives those files, the one that wins first.
func (d deployer) overridden(source argoSource, folder string) (argoSource, []document.Place, error) {
	var places []document.Place
	files := &confine.Reader{Bounds: d.repository.bounds}
	// An Application outside Argo CD's own namespace is known as NAMESPACE_NAME.
	for _, suffix := range []string{"", "-" + d.Name, "-" + d.namespace() + "_" + d.Name} {
		path := filepath.Join(folder, ".argocd-source"+suffix+".yaml")
		text, err := files.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return source, nil, err
		}
		source, err = source.mergedWith(text)
		if err != nil { // The cause may quote a value.
			return source, nil, fmt.Errorf("%s is not a valid source", d.repository.nameOf(path))
		}
		places = slices.Insert(places, 0, document.Place{Location: finding.Location{File: path, Line: 1}, Text: text})
	}
	return source, places, nil
}

// mergedWith takes only the options from an override. It cannot move the source.
func (s argoSource) mergedWith(override []byte) (argoSource, error) {
	patch, err := yaml.YAMLToJSON(override)
	if err != nil || string(patch) == "null" {
		return s, err
	}
	encoded, _ := json.Marshal(s.argoOptions) // It came from JSON.
	encoded, err = jsonpatch.MergePatch(encoded, patch)
	if err != nil {
		return s, err
	}
	s.argoOptions = argoOptions{}
	err = json.Unmarshal(encoded, &s.argoOptions)
	return s, err
}
