package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
)

// Stdin is the file name of standard input.
const Stdin = "<stdin>"

// File is the text of one file, in UTF-8.
type File struct {
	Name string
	// Path is absolute, and leads through no link.
	Path string
	Text []byte
	Err  error
	// Found is set for a file that was met in a folder, and need not be a manifest.
	Found bool
}

// Load reads files, folders and "-". It fails only where a path that was named is missing.
func Load(paths []string, stdin io.Reader) ([]File, error) {
	return LoadGuarded(paths, stdin, func(string) error { return nil })
}

// LoadGuarded is Load, but follows a link in a folder only if the guard has no objection to it.
func LoadGuarded(paths []string, stdin io.Reader, guard func(link string) error) ([]File, error) {
	w := walker{seen: map[string]bool{}, guard: guard}
	for _, path := range paths {
		if path == "-" {
			text, err := Text(stdin)
			w.files = append(w.files, File{Name: Stdin, Text: text, Err: err})
			continue
		}
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		w.visit(path, false)
	}
	parallel.For(len(w.files), func(i int) {
		if file := &w.files[i]; file.Name != Stdin && file.Err == nil {
			file.Text, file.Err = ReadFile(file.Name)
		}
	})
	return w.files, nil
}

// Read is Load and Parse.
func Read(paths []string, stdin io.Reader) (Batch, error) {
	files, err := Load(paths, stdin)
	return Parse(files...), err
}

// ReadFile returns the text of a file in UTF-8.
func ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxFileBytes {
		return nil, errFileTooLarge()
	}
	return readText(file, info.Size())
}

// Text reads UTF-8, or what a byte-order mark announces.
func Text(r io.Reader) ([]byte, error) { return readText(r, 0) }

// readText takes the size to expect, which spares a large file a second copy.
func readText(r io.Reader, size int64) ([]byte, error) {
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := text.ReadFrom(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if text.Len() > MaxFileBytes {
		return nil, errFileTooLarge()
	}
	return text.Bytes(), err
}

func errFileTooLarge() error {
	return fmt.Errorf("it is larger than the limit of %d GiB; split it", MaxFileBytes>>30)
}

type walker struct {
	files []File
	seen  map[string]bool // real paths, so that links neither loop nor repeat a file
	guard func(link string) error
}

func isManifest(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || filepath.Base(path) == "Kustomization"
}

func (w *walker) visit(path string, found bool) {
	info, err := os.Stat(path)
	if err != nil {
		if isManifest(path) || errors.Is(err, fs.ErrPermission) {
			w.files = append(w.files, File{Name: path, Err: err})
		}
		return
	}
	if found && !info.IsDir() && (!isManifest(path) || !info.Mode().IsRegular()) {
		return
	}
	resolved := RealPath(path)
	if w.seen[resolved] {
		return
	}
	w.seen[resolved] = true
	if !info.IsDir() {
		w.files = append(w.files, File{Name: path, Path: resolved, Found: found})
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		w.files = append(w.files, File{Name: path, Err: err})
	}
	for _, entry := range entries {
		// A mounted ConfigMap keeps its real files in folders that start with two dots.
		if entry.Name() == ".git" || strings.HasPrefix(entry.Name(), "..") {
			continue
		}
		name := filepath.Join(path, entry.Name())
		var objection error
		if entry.Type()&fs.ModeSymlink != 0 {
			objection = w.guard(name)
		}
		if objection == nil {
			w.visit(name, true)
		} else if isManifest(name) || filepath.Ext(name) == "" {
			w.files = append(w.files, File{Name: name, Err: objection})
		}
	}
}

// RealPath makes a path absolute, and resolves its links if it exists.
func RealPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // A pipe has no real path.
		return resolved
	}
	return path
}

// Parse reads the objects in files, on all cores.
func Parse(files ...File) Batch {
	var batch Batch
	var pieces []piece
	for _, file := range files {
		switch {
		case file.Err != nil:
			batch.Problems = append(batch.Problems, Problem{finding.Location{File: file.Name}, file.Err})
		case file.Found && !slices.ContainsFunc([]string{"kind", "apiVersion", "k\x00i\x00n\x00d"}, func(word string) bool { return bytes.Contains(file.Text, []byte(word)) }):
			batch.Skipped++
		default:
			pieces = append(pieces, split(file)...)
		}
	}
	for _, parsed := range parallel.Map(pieces, piece.parse) {
		batch.Add(parsed)
	}
	return batch
}
