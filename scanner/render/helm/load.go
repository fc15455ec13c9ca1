package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/render/confine"
)

// maxDepth stops links and dependencies that lead in a circle.
const maxDepth = 30

// stored is a chart as it lies among the files. Helm's own loader would follow links anywhere.
type stored struct {
	*chart.Chart
	// path is its folder, or the archive that it is packed in.
	path      string
	packed    bool
	subcharts []*stored
}

// fileOf gives the file that a person would open to see one of the chart's files.
func (s *stored) fileOf(name string) string {
	if s.packed {
		return s.path
	}
	return filepath.Join(s.path, filepath.FromSlash(name))
}

// load reads a chart's folder or archive, and the local dependencies that it has not vendored.
func load(files *confine.Reader, location string, depth int) (*stored, error) {
	resolved, err := files.Resolve(location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	if !confine.IsChart(resolved) {
		return loadArchive(files, resolved)
	}
	rules := ignore.Empty()
	text, err := files.ReadFile(filepath.Join(resolved, ignore.HelmIgnore))
	if err == nil {
		rules, err = ignore.Parse(bytes.NewReader(text))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules.AddDefaults()
	return folderLoader{files, resolved, rules}.chart(".", depth)
}

func loadArchive(files *confine.Reader, location string) (*stored, error) {
	content, err := files.ReadFile(location)
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return packedIn(location, loaded), nil
}

func packedIn(location string, loaded *chart.Chart) *stored {
	s := &stored{Chart: loaded, path: location, packed: true}
	for _, subchart := range loaded.Dependencies() {
		s.subcharts = append(s.subcharts, packedIn(location, subchart))
	}
	return s
}

// folderLoader reads a chart and its subcharts under the one .helmignore that Helm heeds, the top one.
type folderLoader struct {
	files *confine.Reader
	top   string
	rules *ignore.Rules
}

func (l folderLoader) pathOf(name string) string {
	return filepath.Join(l.top, filepath.FromSlash(name))
}

func (l folderLoader) chart(folder string, depth int) (*stored, error) {
	names, subcharts, err := l.list(folder, folder, depth)
	if err != nil {
		return nil, err
	}
	var contents []*archive.BufferedFile
	for _, name := range names {
		content, err := l.files.ReadFile(l.pathOf(name))
		if err != nil {
			return nil, err
		}
		contents = append(contents, &archive.BufferedFile{Name: strings.TrimPrefix(name, folder+"/"), Data: bytes.TrimPrefix(content, []byte("\uFEFF"))})
	}
	s := &stored{path: l.pathOf(folder)}
	s.Chart, err = loader.LoadFiles(contents)
	if err != nil {
		return nil, err
	}
	for _, name := range subcharts {
		var subchart *stored
		if path.Ext(name) == ".tgz" {
			subchart, err = loadArchive(l.files, l.pathOf(name))
		} else {
			subchart, err = l.chart(name, depth+1)
		}
		if err != nil {
			return nil, err
		}
		s.subcharts = append(s.subcharts, subchart)
	}
	return s, l.addLocalDependencies(s, depth)
}

// addLocalDependencies does what 'helm dependency build' does for a file:// repository.
func (l folderLoader) addLocalDependencies(s *stored, depth int) error {
	for _, dependency := range s.Metadata.Dependencies {
		relative, isLocal := strings.CutPrefix(dependency.Repository, "file://")
		if !isLocal || slices.ContainsFunc(s.subcharts, func(sub *stored) bool { return sub.Name() == dependency.Name }) {
			continue
		}
		location := filepath.Join(s.path, filepath.FromSlash(relative))
		if _, err := l.files.Resolve(location); err != nil {
			continue // It is reported as missing, if it is enabled.
		}
		subchart, err := load(l.files, location, depth+1)
		if err != nil {
			return err
		}
		s.subcharts = append(s.subcharts, subchart)
	}
	return nil
}

// list names the files in one of a chart's folders and below it, and the subcharts among them.
func (l folderLoader) list(chartFolder, folder string, depth int) (names, subcharts []string, err error) {
	if depth > maxDepth {
		return nil, nil, fmt.Errorf("its folders or dependencies are nested deeper than the limit of %d", maxDepth)
	}
	resolved, err := l.files.Resolve(l.pathOf(folder))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", l.pathOf(folder), err)
	}
	entries, err := os.ReadDir(resolved)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := os.Stat(l.pathOf(name))
		switch {
		case err != nil:
			names = append(names, name) // Reading it says what is wrong.
		case entry.Name() == ".git" || l.rules.Ignore(name, info):
		case folder == path.Join(chartFolder, "charts"):
			if !strings.ContainsAny(entry.Name()[:1], "_.") && (info.IsDir() || path.Ext(name) == ".tgz") {
				subcharts = append(subcharts, name)
			}
		case info.IsDir():
			more, moreSubcharts, err := l.list(chartFolder, name, depth+1)
			if err != nil {
				return nil, nil, err
			}
			names = append(names, more...)
			subcharts = append(subcharts, moreSubcharts...)
		default:
			names = append(names, name)
		}
	}
	return names, subcharts, nil
}

// Is reports whether a chart's folder or archive has a name, and a version in a range.
func Is(files *confine.Reader, location, name, versions string) bool {
	var metadata chart.Metadata
	if text, err := files.ReadFile(filepath.Join(location, confine.ChartFile)); err == nil {
		_ = yaml.Unmarshal(text, &metadata) // One that is broken has no name.
	} else if packed, err := loadArchive(files, location); err == nil {
		metadata = *packed.Metadata
	}
	return metadata.Name == name && satisfies(metadata.Version, versions)
}
