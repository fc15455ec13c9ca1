package render

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
	"github.com/kubeassay/assay/scanner/render/kustomize"
	"github.com/kubeassay/assay/scanner/render/worker"
)

// repository is the files that were given, sorted by what they are. Its paths are real ones.
type repository struct {
	bounds confine.Bounds
	// top is the folder that holds all that was given.
	top string
	// names has the paths as the user wrote them.
	names map[string]string

	charts         []string
	kustomizations []kustomization
	manifests      []manifestFile
	// byKind has the objects in the manifests.
	byKind func() map[string][]*document.Document
}

type kustomization struct {
	kustomize.File
	path string
}

type manifestFile struct {
	document.Batch
	path string
}

func newRepository(paths []string, bounds confine.Bounds, files []document.File) *repository {
	r := &repository{bounds: bounds, names: map[string]string{}}
	for _, given := range paths {
		r.names[document.RealPath(given)] = given
	}
	for _, given := range bounds.Given {
		for r.top == "" || !confine.Within(r.top, given) && filepath.Dir(r.top) != r.top {
			r.top = widen(r.top, given)
		}
	}
	charts := map[string]bool{}
	for _, file := range files {
		if filepath.Base(file.Path) == confine.ChartFile {
			charts[filepath.Dir(file.Path)] = true
		}
	}
	var plain []document.File
	for _, file := range files {
		if file.Path != "" {
			r.names[file.Path] = file.Name
		}
		if !r.takes(file, charts) {
			plain = append(plain, file)
		}
	}
	r.manifests = parallel.Map(plain, func(file document.File) manifestFile {
		return manifestFile{document.Parse(file), file.Path}
	})
	r.byKind = sync.OnceValue(func() map[string][]*document.Document {
		byKind := map[string][]*document.Document{}
		for _, file := range r.manifests {
			for _, d := range file.Documents {
				byKind[d.Kind] = append(byKind[d.Kind], d)
			}
		}
		return byKind
	})
	return r
}

func widen(top, given string) string {
	if top == "" {
		return given
	}
	return filepath.Dir(top)
}

// takes records a file that belongs to a chart or kustomization. It reports false for what may be a plain manifest.
func (r *repository) takes(file document.File, charts map[string]bool) bool {
	chart := chartAround(file.Path, charts)
	first, _, _ := strings.Cut(filepath.ToSlash(strings.TrimPrefix(file.Path, chart+string(filepath.Separator))), "/")
	switch {
	case file.Err != nil:
		return false
	case filepath.Ext(file.Path) == ".tgz":
		r.charts = append(r.charts, file.Path)
		return true
	case filepath.Base(file.Path) == confine.ChartFile:
		folder := filepath.Dir(file.Path)
		isSubchart := filepath.Base(filepath.Dir(folder)) == "charts" && charts[filepath.Dir(filepath.Dir(folder))]
		if !isSubchart && !regexp.MustCompile(`(?m)^type:\s*["']?library\b`).Match(file.Text) {
			r.charts = append(r.charts, folder)
		}
		return true
	case chart != "" && (first == "templates" || first == "crds" || first == "values.yaml" || isTemplate(file)):
		return true
	case confine.IsKustomization(file.Path):
		parsed := kustomize.Parse(file.Path, file.Text)
		if !parsed.IsOtherKind() {
			r.kustomizations = append(r.kustomizations, kustomization{parsed, file.Path})
		}
		return !parsed.IsOtherKind()
	}
	return false
}

// isTemplate tells a file that a chart fills in from a manifest that only quotes a template, as an alerting rule does.
func isTemplate(file document.File) bool {
	return bytes.Contains(file.Text, []byte("{{")) && len(document.Parse(file).Problems) > 0
}

func chartAround(path string, charts map[string]bool) string {
	for len(charts) > 0 && filepath.Dir(path) != path {
		path = filepath.Dir(path)
		if charts[path] {
			return path
		}
	}
	return ""
}

// candidates are all that could be applied by itself. The planner drops those that are part of another.
func (r *repository) candidates(values []helm.Values) []*build {
	var all []*build
	inputs := map[string]bool{}
	resources := map[string]bool{}
	for _, k := range r.kustomizations {
		for _, input := range k.Inputs() {
			inputs[document.RealPath(input)] = true
		}
		var uses []string
		for _, resource := range k.Resources() {
			resource = document.RealPath(resource)
			resources[resource] = true
			uses = append(uses, resource, confine.KustomizationIn(resource))
		}
		if !k.IsComponent() {
			folder := filepath.Dir(k.path)
			all = append(all, &build{
				name: r.buildName(folder), subject: r.nameOf(k.path), file: k.path, uses: uses,
				job: &worker.Job{Build: &kustomize.Build{Folder: folder}},
			})
		}
	}
	for _, chart := range r.charts {
		b := &build{
			name: r.buildName(chart), subject: r.nameOf(chart), file: chart, takesValues: true,
			job: &worker.Job{Release: &helm.Release{Chart: chart, Values: values}},
		}
		if confine.IsChart(chart) {
			b.file = filepath.Join(chart, confine.ChartFile)
		}
		if len(values) > 0 && slices.Contains(r.bounds.Given, chart) {
			b.file = "" // The user asked for this rendering, whatever else installs the chart.
		}
		all = append(all, b)
	}
	for _, file := range r.manifests {
		if !inputs[file.path] || resources[file.path] {
			all = append(all, &build{name: r.buildName(filepath.Dir(file.path)), file: file.path, Batch: file.Batch})
		}
	}
	return all
}

// buildName is the same wherever the files are checked out, since findings are known by it.
func (r *repository) buildName(folder string) string {
	relative, err := filepath.Rel(r.top, folder)
	if err != nil || !filepath.IsLocal(relative) || relative == "." {
		return "./"
	}
	return "./" + filepath.ToSlash(relative)
}

// nameOf writes a real path as it is reached from the nearest path that the user gave.
func (r *repository) nameOf(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	for above := path; ; above = filepath.Dir(above) {
		if name, found := r.names[above]; found {
			return filepath.Join(name, path[len(above):])
		}
		if filepath.Dir(above) == above {
			break
		}
	}
	relative, err := filepath.Rel(document.RealPath("."), path)
	if err != nil || len(r.bounds.Given) == 0 || filepath.IsAbs(r.names[r.bounds.Given[0]]) {
		return path
	}
	return relative
}

// find gives the place among the files of a path in the Git repository at a URL, or "". The
// repository's top is taken to be the outermost folder around the deployer in which the path exists.
// An empty URL is this repository for certain.
func (r *repository) find(from, url, name string) string {
	from = document.RealPath(from)
	checkout := confine.Checkout(from)
	name = filepath.Clean(strings.TrimLeft(filepath.FromSlash(name), `/\`))
	remotes := remoteNames(checkout)
	// Every repository has a top folder, so finding one here proves nothing.
	if url != "" && !slices.Contains(remotes, repositoryName(url)) && (len(remotes) > 0 || name == ".") || !filepath.IsLocal(name) {
		return ""
	}
	found := ""
	for top := from; top != checkout && filepath.Dir(top) != top; {
		top = filepath.Dir(top)
		if resolved, err := r.bounds.Resolve(filepath.Join(top, name)); err == nil && r.bounds.IsGiven(resolved) {
			found = resolved
		}
	}
	return found
}

// hasFolderOf reports whether the files reach down to where a path of a repository would lie, so
// that what find does not find there does not exist.
func (r *repository) hasFolderOf(from, url, name string) bool {
	for folder := path.Dir(path.Clean("/" + name)); folder != "/"; folder = path.Dir(folder) {
		if r.find(from, url, folder) != "" {
			return true
		}
	}
	top := r.find(from, url, ".")
	return top != "" && top == confine.Checkout(top)
}

// remoteNames leaves out the owners, so that a fork or mirror counts as the repository itself.
func remoteNames(checkout string) (names []string) {
	if checkout == "" {
		return nil
	}
	config, _ := os.ReadFile(filepath.Join(checkout, ".git", "config")) // Without it, no remote is known.
	for _, match := range regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`).FindAllSubmatch(config, -1) {
		names = append(names, repositoryName(string(match[1])))
	}
	return names
}

func repositoryName(url string) string {
	return strings.ToLower(strings.TrimSuffix(path.Base(strings.ReplaceAll(url, ":", "/")), ".git"))
}

// resourcesIn lists what Flux puts in the kustomization that it makes for a folder without one.
func (r *repository) resourcesIn(folder string) []string {
	var resources []string
	isOutermost := func(path string) bool {
		return confine.Within(folder, path) && !confine.Within(folder, confine.RenderedFolder(filepath.Dir(path)))
	}
	for _, k := range r.kustomizations {
		if !k.IsComponent() && isOutermost(filepath.Dir(k.path)) {
			resources = append(resources, filepath.Dir(k.path))
		}
	}
	for _, file := range r.manifests {
		if len(file.Documents) > 0 && isOutermost(file.path) {
			resources = append(resources, file.path)
		}
	}
	return resources
}

// pulledChart finds a chart of a registry among those that the user named one by one. Any other
// with that name could be a harmless stand-in that someone has added.
func (r *repository) pulledChart(name, versions string) string {
	for _, chart := range r.charts {
		if slices.Contains(r.bounds.Given, chart) && helm.Is(&confine.Reader{Bounds: r.bounds}, chart, name, versions) {
			return chart
		}
	}
	return ""
}
