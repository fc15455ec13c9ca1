// Package scantest scans YAML text, for the tests of the scanner and the policy languages.
package scantest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// T is what tests and property tests share.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Join makes one file of documents.
func Join(documents ...string) string { return strings.Join(documents, "\n---\n") }

// File writes documents to a new file.
func File(t testing.TB, documents ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "given.yaml")
	Write(t, path, documents...)
	return path
}

// Write replaces a file's documents.
func Write(t T, path string, documents ...string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(Join(documents...)), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
}

// Source reads objects as -f does.
func Source(objects ...string) *manifest.Source {
	return manifest.New(document.Parse(document.File{Name: "objects.yaml", Text: []byte(Join(objects...))}), manifest.Options{})
}

// Loader loads policies that must be valid.
func Loader(t T, options loader.Options) *loader.Loader {
	t.Helper()
	policies, err := loader.New(options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return policies
}

// Scan judges objects by policies. It does so twice, and fails if reusing verdicts changes anything.
func Scan(t testing.TB, policies string, objects ...string) *finding.Result {
	t.Helper()
	return ScanWith(t, loader.Options{Paths: []string{File(t, policies)}}, objects...)
}

// ScanWith is Scan for any policy sources.
func ScanWith(t testing.TB, options loader.Options, objects ...string) *finding.Result {
	t.Helper()
	policies, source := Loader(t, options), Source(objects...)
	var results [2]*finding.Result
	for i := range results {
		var err error
		results[i], err = scanner.New(source, policies, scanner.Options{TeamLabels: []string{"team"}, NoReuse: i == 1}).Scan(t.Context(), scanner.Cluster{})
		if err != nil {
			t.Fatal(err)
		}
	}
	Same(t, results[0], results[1])
	return results[0]
}

// Lines gives a line a finding, as "policy Kind namespace/name", with "!" after an error and "~"
// after one that is excepted.
func Lines(result *finding.Result) []string {
	var lines []string
	for _, f := range result.Findings {
		line := f.Policy + " " + f.Resource.String()
		if f.Result == finding.Error {
			line += "!"
		}
		if f.Exception != nil {
			line += "~"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// Want fails unless the result is complete and has exactly these Lines.
func Want(t T, result *finding.Result, want ...string) {
	t.Helper()
	if got := Lines(result); !slices.Equal(got, slices.Sorted(slices.Values(want))) || len(result.Gaps) > 0 {
		var messages []string
		for _, f := range result.Findings {
			messages = append(messages, f.Message)
		}
		t.Errorf("findings = %q\nwant %q\nmessages %q\ngaps %v", got, want, messages, result.Gaps)
	}
}

// Policy returns a policy's entry in a result.
func Policy(t T, result *finding.Result, name string) finding.Policy {
	t.Helper()
	i := slices.IndexFunc(result.Policies, func(p finding.Policy) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("the result does not list %s", name)
	}
	return result.Policies[i]
}

// Refused fails unless loading the policies gives an error with each of the texts.
func Refused(t testing.TB, policies string, texts ...string) {
	t.Helper()
	_, err := loader.New(loader.Options{Paths: []string{File(t, policies)}})
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(err), text) || err == nil {
			t.Errorf("error = %v, want one with %q", err, text)
		}
	}
}
