// Package confine decides which files a chart or a kustomization may read.
package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/document"
)

// ChartFile marks a folder as a Helm chart.
const ChartFile = "Chart.yaml"

const maxFileBytes = 64 << 20

// ErrOutside is the error for a path that may not be read.
var ErrOutside = errors.New("it lies outside what was given; add it with -f")

// IsKustomization reports whether a file has one of the names that Kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains(kustomizationNames(), filepath.Base(path))
}

func kustomizationNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// KustomizationIn gives the path of a folder's kustomization, or "".
func KustomizationIn(folder string) string {
	for _, name := range kustomizationNames() {
		if exists(filepath.Join(folder, name)) {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

// IsChart reports whether a folder is a chart.
func IsChart(folder string) bool { return exists(filepath.Join(folder, ChartFile)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Within reports whether a path is a folder, or lies below it.
func Within(folder, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}

// Bounds are what may be read: what was given, and the other kustomizations and charts of its
// project, since an overlay cannot be built without its base. All paths are real ones.
type Bounds struct {
	Given []string
	// Checkouts are those of the given paths. An empty one stands for all that lies in none.
	Checkouts []string
}

// Of gives the bounds for the paths that a user named. A kustomization or Chart.yaml stands for its folder.
func Of(paths []string) Bounds {
	var b Bounds
	for _, path := range paths {
		if path == "-" {
			continue
		}
		if IsKustomization(path) || filepath.Base(path) == ChartFile {
			path = filepath.Dir(path)
		}
		path = document.RealPath(path)
		b.Given = append(b.Given, path)
		b.Checkouts = append(b.Checkouts, Checkout(path))
	}
	return b
}

// Checkout gives the top of the Git checkout that holds a path, or "".
func Checkout(path string) string {
	return nearest(path, func(folder string) bool { return exists(filepath.Join(folder, ".git")) })
}

// RenderedFolder gives the nearest folder at or above a path that has a kustomization or is a chart, or "".
func RenderedFolder(path string) string {
	return nearest(path, func(folder string) bool { return IsChart(folder) || KustomizationIn(folder) != "" })
}

func nearest(path string, matches func(folder string) bool) string {
	for !matches(path) {
		if filepath.Dir(path) == path {
			return ""
		}
		path = filepath.Dir(path)
	}
	return path
}

// IsGiven reports whether a real path is among what the user named.
func (b Bounds) IsGiven(path string) bool {
	return slices.ContainsFunc(b.Given, func(given string) bool { return Within(given, path) && !inGitFolder(given, path) })
}

// inGitFolder keeps out .git, where CI systems leave their tokens.
func inGitFolder(top, path string) bool {
	return slices.Contains(strings.Split(strings.ToLower(path[len(top):]), string(filepath.Separator)), ".git")
}

// Resolve gives the real path of a file or folder that exists and may be read.
func (b Bounds) Resolve(path string) (string, error) {
	path = document.RealPath(path)
	if !b.IsGiven(path) && !b.isBase(path) {
		return "", ErrOutside
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", fs.ErrNotExist
	case !info.IsDir() && !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return path, nil
}

// isBase leaves out a folder around what was given, or one kustomization at the top would open the whole project.
func (b Bounds) isBase(path string) bool {
	folder := RenderedFolder(path)
	if folder == "" || slices.ContainsFunc(b.Given, func(given string) bool { return Within(folder, given) }) {
		return false
	}
	return slices.ContainsFunc(b.Checkouts, func(checkout string) bool {
		if checkout == "" {
			return Checkout(folder) == ""
		}
		return Within(checkout, folder) && !inGitFolder(checkout, path)
	})
}

// Reader reads files within bounds, and remembers which.
type Reader struct {
	Bounds
	Read []string
}

// ReadFile gives a file's bytes.
func (r *Reader) ReadFile(path string) ([]byte, error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	content, err := os.ReadFile(resolved)
	if err == nil {
		r.Read = append(r.Read, resolved)
	}
	return content, err
}
