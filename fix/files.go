package fix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/kubeassay/assay/fix/yamledit"
	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

const byteOrderMark = "\uFEFF"

var errNoFile = errors.New("it is not a regular file")

// edit is one file's text with and without its fixes, or why it cannot be edited.
type edit struct {
	file          string
	fixes         []*Fix
	before, after []byte
	err           error
}

func edits(all []Fix) []edit {
	byFile := map[string][]*Fix{}
	for i := range all {
		if f := &all[i]; len(f.Patch) > 0 && f.Location != nil {
			byFile[f.Location.File] = append(byFile[f.Location.File], f)
		}
	}
	return parallel.Map(slices.Sorted(maps.Keys(byFile)), func(file string) edit {
		e := edit{file: file, fixes: byFile[file]}
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			e.err = errNoFile
			return e
		}
		e.before, e.err = os.ReadFile(file)
		if e.err == nil {
			e.after, e.err = editText(e.before, e.fixes)
		}
		return e
	})
}

// EditFiles applies fixes to their files. A file that cannot be edited safely is left as it was: its
// findings move to those that are left, and it is returned as a gap.
func EditFiles(all []Fix) []finding.Gap {
	var gaps []finding.Gap
	for _, e := range edits(all) {
		if e.err == nil {
			e.err = replace(e.file, e.after)
		}
		if e.err == nil {
			continue
		}
		gaps = append(gaps, finding.Gap{Subject: e.file, Reason: "it was left as it was: " + e.err.Error()})
		for _, f := range e.fixes {
			f.withdraw("its file could not be edited; apply the patch from 'assay fix' by hand")
		}
	}
	return gaps
}

// editText changes only the documents that have fixes, and then proves each edit by reading it back.
func editText(text []byte, fixes []*Fix) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not in UTF-8")
	}
	if !bytes.Contains(text, []byte("\n")) && bytes.Contains(text, []byte("\r")) { // It was read so, too.
		edited, err := editText(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), fixes)
		return bytes.ReplaceAll(edited, []byte("\n"), []byte("\r")), err
	}
	var edited []byte
	text, marked := bytes.CutPrefix(text, []byte(byteOrderMark))
	if marked {
		edited = []byte(byteOrderMark)
	}
	pending := pendingFixes{}
	for _, f := range fixes {
		at := place{f.Location.Line, f.Resource.Kind, f.asWritten().Name}
		if f.isRendered() { // All overlays want the one edit.
			pending[at] = nil
		}
		pending[at] = append(pending[at], f)
	}
	for _, span := range documentSpans(text) {
		part, err := editDocument(text[span.Start:span.End], span.Line, pending)
		if err != nil {
			return nil, err
		}
		edited = append(edited, part...)
	}
	if len(pending) > 0 {
		return nil, errors.New("it changed during the scan")
	}
	return edited, nil
}

// documentSpans also cuts after each value of a JSON stream, which YAML cannot read as one.
func documentSpans(text []byte) []document.Span {
	var spans []document.Span
	for _, rest := range document.Spans(text) {
		start := rest.Start
		decoder := json.NewDecoder(bytes.NewReader(text[start:rest.End]))
		for decoder.Decode(&struct{}{}) == nil && decoder.More() {
			end := start + int(decoder.InputOffset())
			spans = append(spans, document.Span{Line: rest.Line, Start: rest.Start, End: end})
			rest.Line += bytes.Count(text[rest.Start:end], []byte("\n"))
			rest.Start = end
		}
		spans = append(spans, rest)
	}
	return spans
}

type place struct {
	line       int
	kind, name string
}

// pendingFixes are those of a file that have not yet met their objects.
type pendingFixes map[place][]*Fix

// take gives the fix for an object, or nil.
func (p pendingFixes) take(at place, content map[string]any) *Fix {
	i := slices.IndexFunc(p[at], func(f *Fix) bool { return reflect.DeepEqual(f.Before, content) })
	if i < 0 {
		return nil
	}
	f := p[at][i]
	p[at] = slices.Delete(p[at], i, i+1)
	if len(p[at]) == 0 {
		delete(p, at)
	}
	return f
}

func editDocument(text []byte, firstLine int, pending pendingFixes) ([]byte, error) {
	documents, want := contents(text)
	objects := make([]yamledit.Object, len(documents))
	hasFixes := false
	for i, d := range documents {
		objects[i] = yamledit.Object{Line: d.Line, Name: d.Name}
		if f := pending.take(place{firstLine + d.Line - 1, d.Kind, d.Name}, want[i]); f != nil {
			objects[i].Patch = f.Patch
			want[i] = f.After
			hasFixes = true
		}
	}
	if !hasFixes {
		return text, nil
	}
	edited, err := yamledit.Apply(text, objects)
	if err != nil {
		return nil, fmt.Errorf("in the document at line %d: %w", firstLine, err)
	}
	if _, got := contents(edited); !reflect.DeepEqual(got, want) {
		return nil, fmt.Errorf("in the document at line %d, the edit would change more or less than its patch; a shared anchor or an unusual layout can cause that", firstLine)
	}
	return edited, nil
}

func contents(text []byte) ([]*document.Document, []map[string]any) {
	documents := document.Parse(document.File{Text: text}).Documents
	all := make([]map[string]any, len(documents))
	for i, d := range documents {
		_ = d.Decode(&all[i]) // One that does not decode equals no fix's content.
	}
	return documents, all
}

// replace swaps a file's content in one step, through any link, and keeps its mode.
func replace(name string, content []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	temporary, err := os.CreateTemp(filepath.Dir(name), ".assay-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), keepOwner(temporary, info), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), name)
}
