// Package render turns the files under -f into the objects that will be applied. It builds
// kustomizations, renders charts, and follows Flux and Argo CD to their sources among the files.
package render

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
	"github.com/kubeassay/assay/scanner/render/worker"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Timeout is how long one chart or kustomization may take.
const Timeout = time.Minute

// Options say what to read.
type Options struct {
	// Paths are files, folders and "-".
	Paths []string
	Stdin io.Reader
	// Values are files of values for each chart that no release among the files installs.
	Values  []string
	Timeout time.Duration
}

// Rendered is the objects that will be applied, and what could not be turned into objects.
type Rendered struct {
	document.Batch
	Unrendered []snapshot.Unrendered
}

// Read reads and renders. The program must have called worker.ServeIfAsked.
func Read(ctx context.Context, options Options) (Rendered, error) {
	bounds := confine.Of(options.Paths)
	files, err := document.LoadGuarded(withChartFolders(options.Paths), options.Stdin, func(link string) error { return guardLink(bounds, link) })
	if err != nil {
		return Rendered{}, err
	}
	values, err := valuesFiles(options.Values)
	if err != nil {
		return Rendered{}, err
	}
	r := newRepository(options.Paths, bounds, files)
	readable := bounds
	readable.Given = slices.Clone(bounds.Given)
	for i, layer := range values {
		readable.Given = append(readable.Given, layer.File)
		r.names[layer.File] = options.Values[i]
	}
	pool := worker.NewPool(readable, options.Timeout)
	defer pool.Close()
	kept := newPlanner(r, pool).choose(ctx, r.candidates(values))
	if err := context.Cause(ctx); err != nil {
		return Rendered{}, err
	}
	if len(values) > 0 && !slices.ContainsFunc(kept, func(b *build) bool { return b.takesValues }) {
		return Rendered{}, errors.New("--values is for a Helm chart; name the chart's folder with -f")
	}
	return r.collect(kept), nil
}

// withChartFolders replaces each Chart.yaml with its folder.
func withChartFolders(paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if filepath.Base(path) == confine.ChartFile && confine.IsChart(filepath.Dir(path)) {
			paths[i] = filepath.Dir(path)
		}
	}
	return paths
}

// guardLink keeps a chart or kustomization from bringing in other files through a link.
func guardLink(bounds confine.Bounds, link string) error {
	if confine.RenderedFolder(document.RealPath(filepath.Dir(link))) == "" {
		return nil
	}
	if _, err := bounds.Resolve(link); errors.Is(err, confine.ErrOutside) {
		return fmt.Errorf("this link was not followed, as %w", err)
	}
	return nil
}

func valuesFiles(names []string) ([]helm.Values, error) {
	var layers []helm.Values
	for _, name := range names {
		content, err := (&confine.Reader{Bounds: confine.Of([]string{name})}).ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
		if _, err := helm.ParseValues(content); err != nil {
			return nil, fmt.Errorf("--values: %s: %w", name, err)
		}
		layers = append(layers, helm.Values{File: document.RealPath(name)})
	}
	return layers, nil
}

// collect joins what the builds gave, under the names by which the user knows the files.
func (r *repository) collect(builds []*build) Rendered {
	var all Rendered
	copies := map[finding.Location]int{}
	for _, b := range builds {
		for _, d := range b.Documents {
			copies[d.Location]++
		}
	}
	taken := map[string]int{}
	for _, b := range builds {
		name := b.name
		taken[name]++
		if taken[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, taken[name])
		}
		for _, d := range b.Documents {
			if d.Rendering != nil {
				d.Rendering.Build = name
				d.Rendering.Copies = copies[d.Location]
				r.nameFilesOf(d)
			}
		}
		all.Add(b.Batch)
		all.Unrendered = append(all.Unrendered, b.unrendered...)
	}
	return all
}

func (r *repository) nameFilesOf(d *document.Document) {
	made := d.Rendering
	if made.Uneditable == "" && !r.bounds.IsGiven(d.File) {
		made.Uneditable = "its manifest lies outside what was given, and other overlays may use it; add that folder with -f"
	}
	d.File = r.nameOf(d.File)
	made.Source.File = d.File
	for i := range made.Changes {
		made.Changes[i].File = r.nameOf(made.Changes[i].File)
	}
}

// gapOf turns a build's fault into a gap.
func (r *repository) gapOf(b *build, fault worker.Fault, failed bool) snapshot.Unrendered {
	const longest = 600 // A chart can fail with any text.
	subject := b.subject
	if fault.File != "" {
		fault.File = r.nameOf(fault.File)
		subject = document.Where(fault.Location)
	}
	reason := text.Clip(r.shorten(fault.Reason), longest)
	if failed && subject != b.subject {
		reason = b.subject + " was not rendered: " + reason
	} else if failed {
		reason = "it was not rendered: " + reason
	}
	return snapshot.Unrendered{Gap: finding.Gap{Subject: subject, Reason: reason}}
}

// shorten writes the real paths in a message as the user would.
func (r *repository) shorten(message string) string {
	current := document.RealPath(".")
	if filepath.Dir(current) == current {
		return message
	}
	return strings.ReplaceAll(message, " "+current+string(filepath.Separator), " ")
}
