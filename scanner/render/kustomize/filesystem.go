package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
)

// view is the file system that Kustomize sees: the files within bounds, and some that are made up.
// Each kustomization in it has lost what needs the network or a plugin, so that the rest is built.
type view struct {
	// FileSystem is empty and in memory. It takes the calls that a build has no need of.
	filesys.FileSystem
	files       *confine.Reader
	renderChart func(helm.Release) (document.Batch, error)
	madeUp      map[string][]byte
	// edits are a deployer's changes to the kustomization in the folder edited.
	edited string
	edits  types.Kustomization

	// kustomizations are in the order of reading, so an overlay comes before its bases.
	kustomizations []File
	// sources has the objects that each file of resources holds.
	sources  map[string][]*document.Document
	problems []document.Problem
	// refusal is why a kustomization could not be read, which Kustomize would report as a missing file.
	refusal error
}

func (v *view) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if path == wrapperFolder() {
		return filesys.ConfirmedDir(path), "", nil
	}
	if v.madeUp[path] == nil {
		resolved, err := v.files.Resolve(path)
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", path, err)
		}
		path = resolved
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filesys.ConfirmedDir(path), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
}

func (v *view) ReadFile(path string) ([]byte, error) {
	if content := v.madeUp[path]; content != nil {
		return content, nil
	}
	content, err := v.files.ReadFile(path)
	if err != nil || !confine.IsKustomization(path) {
		return content, err
	}
	file := Parse(path, content)
	if file.IsOtherKind() {
		return content, nil
	}
	var k types.Kustomization
	err = k.Unmarshal(content)
	if err == nil && len(file.fields) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		v.refusal = document.Problem{Location: file.mention(""), Err: err}
		return nil, err
	}
	v.kustomizations = append(v.kustomizations, file)
	return v.offline(file, k)
}

// offline gives a kustomization without the entries that cannot be built here, each of which is a problem.
func (v *view) offline(file File, k types.Kustomization) ([]byte, error) {
	k.FixKustomization()
	if filepath.Dir(file.path) == v.edited {
		edit(&k, v.edits)
	}
	drop := func(list *[]string, objection func(File, string) error) {
		*list = slices.DeleteFunc(*list, func(entry string) bool {
			err := objection(file, entry)
			if err != nil {
				v.problems = append(v.problems, document.Problem{Location: file.mention(entry), Err: err})
			}
			return err != nil
		})
	}
	drop(&k.Resources, v.unreachable)
	drop(&k.Components, v.unreachable)
	k.Components = slices.DeleteFunc(k.Components, func(entry string) bool { return v.isUnwritten(file.resolve(entry)) })
	drop(&k.Generators, v.needsPlugin)
	drop(&k.Transformers, v.needsPlugin)
	k.Validators = nil // They change nothing.
	for _, resource := range k.Resources {
		v.noteSource(file.resolve(resource))
	}
	for _, chart := range k.HelmCharts {
		name, err := v.addChart(v.releaseOf(file, k, chart))
		if err != nil {
			v.problems = append(v.problems, document.Problem{Location: file.mention(chart.Name), Err: fmt.Errorf("the chart %s: %w", chart.Name, err)})
			continue
		}
		k.Resources = append(k.Resources, name)
	}
	k.HelmCharts = nil
	k.BuildMetadata = []string{types.OriginAnnotations} // This also keeps it from being empty.
	return json.Marshal(k)
}

// unreachable reports a resource that is remote, missing or out of bounds.
func (v *view) unreachable(file File, entry string) error {
	isRemote := regexp.MustCompile(`(?i)^(git::|[a-z]+://|[a-z][\w-]*@[^/]*[:/]|github\.com[:/])`).MatchString(entry)
	if isRemote { // The entry is not quoted, as a URL may hold a token.
		return fmt.Errorf("this resource is remote, and assay uses no network; vendor it with 'kustomize localize', or run 'kustomize build %s | assay scan -f -'", filepath.Dir(file.path))
	}
	if _, err := v.files.Resolve(file.resolve(entry)); err != nil {
		return fmt.Errorf("%s: %w", entry, err)
	}
	return nil
}

// isUnwritten reports whether a component has no content yet, as while 'assay fix -o kustomize' is redirected into it.
func (v *view) isUnwritten(folder string) bool {
	path := confine.KustomizationIn(folder)
	if path == "" {
		return true
	}
	content, err := v.files.ReadFile(path)
	return err == nil && len(content) == 0
}

func (v *view) needsPlugin(file File, entry string) error {
	text := []byte(entry)
	if !strings.Contains(entry, "\n") {
		if err := v.unreachable(file, entry); err != nil {
			return err
		}
		text, _ = v.files.ReadFile(file.resolve(entry)) // A folder is left to Kustomize, which refuses plugins too.
	}
	for _, d := range document.Parse(document.File{Text: text}).Documents {
		if d.GroupVersion().String() != "builtin" || d.Kind == "HelmChartInflationGenerator" {
			return fmt.Errorf("%s is a plugin, and assay runs none; run 'kustomize build --enable-alpha-plugins %s | assay scan -f -'", d.Kind, filepath.Dir(file.path))
		}
	}
	return nil
}

func (v *view) noteSource(path string) {
	path = document.RealPath(path)
	if content, err := v.files.ReadFile(path); err == nil && v.sources[path] == nil {
		text, _ := document.Text(strings.NewReader(string(content)))
		v.sources[path] = document.Parse(document.File{Name: path, Text: text}).Documents
	}
}

// releaseOf finds a chart where Kustomize keeps those that it has pulled.
func (v *view) releaseOf(file File, k types.Kustomization, chart types.HelmChart) helm.Release {
	home := "charts"
	if k.HelmGlobals != nil && k.HelmGlobals.ChartHome != "" {
		home = k.HelmGlobals.ChartHome
	}
	release := helm.Release{Chart: file.resolve(filepath.Join(home, chart.Name)), Name: chart.ReleaseName, Namespace: chart.Namespace}
	if chart.Repo != "" && chart.Version != "" {
		release.Chart = file.resolve(filepath.Join(home, chart.Name+"-"+chart.Version, chart.Name))
	}
	if release.Namespace == "" {
		release.Namespace = k.Namespace
	}
	inline, _ := json.Marshal(chart.ValuesInline) // It came from JSON.
	given := helm.Values{File: filepath.Join(release.Chart, "values.yaml")}
	if chart.ValuesFile != "" {
		given.File = file.resolve(chart.ValuesFile)
	}
	switch {
	case chart.ValuesMerge == "merge": // The file wins, even if it is the chart's own.
		release.Values = []helm.Values{{YAML: string(inline)}, given}
	case chart.ValuesFile == "" || chart.ValuesMerge == "replace" && len(chart.ValuesInline) > 0:
		release.Values = []helm.Values{{YAML: string(inline)}}
	default:
		release.Values = []helm.Values{given, {YAML: string(inline)}}
	}
	for _, name := range chart.AdditionalValuesFiles {
		release.Values = append(release.Values, helm.Values{File: file.resolve(name)})
	}
	return release
}

// addChart renders a release into a made-up file, and gives that file's path.
func (v *view) addChart(release helm.Release) (string, error) {
	if _, err := v.files.Resolve(release.Chart); err != nil {
		return "", errors.New("it is not among the files; 'kustomize build --enable-helm' pulls it into the folder charts")
	}
	batch, err := v.renderChart(release)
	if err != nil {
		return "", err
	}
	v.problems = append(v.problems, batch.Problems...)
	name := filepath.Join(wrapperFolder(), fmt.Sprintf("chart-%d.yaml", len(v.madeUp)))
	content := []byte{}
	for _, d := range batch.Documents {
		content = fmt.Appendf(content, "---\n%s\n", d.JSON.Bytes())
	}
	v.madeUp[name] = content
	v.sources[name] = batch.Documents
	return name, nil
}
