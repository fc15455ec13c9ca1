package fix

import (
	"bytes"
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

var errNoFile = errors.New("it is no regular file")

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
		} else if e.before, e.err = os.ReadFile(file); e.err == nil {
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
			for _, remedy := range f.Fixed {
				remedy.Note = "its file could not be edited; apply the patch from 'assay fix' by hand"
				f.Left = append(f.Left, remedy)
			}
			f.Fixed, f.Patch = nil, nil
		}
	}
	return gaps
}

// editText changes only the documents that have fixes, and then proves each edit by reading it back.
func editText(text []byte, fixes []*Fix) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not in UTF-8")
	}
	var edited []byte
	text, marked := bytes.CutPrefix(text, []byte(byteOrderMark))
	if marked {
		edited = []byte(byteOrderMark)
	}
	// From the last line up, so that no edit moves an object that is still to come.
	pending := slices.SortedFunc(slices.Values(fixes), func(a, b *Fix) int { return b.Location.Line - a.Location.Line })
	spans := document.Spans(text)
	parts := make([][]byte, len(spans))
	for i, span := range slices.Backward(spans) {
		count := 0
		for count < len(pending) && pending[count].Location.Line >= span.Line {
			count++
		}
		var err error
		if parts[i], err = editDocument(text[span.Start:span.End], span.Line, pending[:count]); err != nil {
			return nil, err
		}
		pending = pending[count:]
	}
	return append(edited, bytes.Join(parts, nil)...), nil
}

func editDocument(text []byte, firstLine int, fixes []*Fix) ([]byte, error) {
	if len(fixes) == 0 {
		return text, nil
	}
	documents, want := contents(text)
	for _, f := range fixes {
		line := f.Location.Line - firstLine + 1
		i := slices.IndexFunc(documents, func(d *document.Document) bool {
			return d.Line == line && d.Kind == f.Resource.Kind && d.Name == f.Resource.Name
		})
		if i < 0 || !reflect.DeepEqual(want[i], f.Before) {
			return nil, errors.New("it changed during the scan")
		}
		var err error
		if text, err = yamledit.Apply(text, line, f.Resource.Name, f.Patch); err != nil {
			return nil, fmt.Errorf("%s at line %d: %w", f.Resource, f.Location.Line, err)
		}
		want[i] = f.After
	}
	if _, got := contents(text); !reflect.DeepEqual(got, want) {
		return nil, fmt.Errorf("the edit at line %d would change more or less than its patch, as it does where an anchor is shared", fixes[0].Location.Line)
	}
	return text, nil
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
