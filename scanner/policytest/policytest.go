// Package policytest runs users' examples against their policies, in any language.
package policytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policy/native"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// Spec is the spec of an AuditTest. Paths are relative to its file.
type Spec struct {
	Policies    []string               `json:"policies"`
	PodSecurity string                 `json:"podSecurity"`
	Builtin     []string               `json:"builtin"`
	Resources   []string               `json:"resources"`
	Objects     []runtime.RawExtension `json:"objects"`
	AsWritten   bool                   `json:"asWritten"`
	Expect      []Expectation          `json:"expect"`
}

// Expectation is the verdict that one policy should give on one object.
type Expectation struct {
	Policy    string `json:"policy"`
	Rule      string `json:"rule,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Result    string `json:"result"`
	// Message is a part of the finding's message.
	Message string `json:"message,omitempty"`
}

// Outcome is how one expectation fared.
type Outcome struct {
	Test     string           `json:"test"`
	Location finding.Location `json:"location"`
	Expectation
	// Fault is empty where it was met.
	Fault string `json:"fault,omitempty"`
}

// Run runs every AuditTest under the paths. An error is a test that could not be run.
func Run(ctx context.Context, paths []string, stdin io.Reader) ([]Outcome, error) {
	batch, err := document.Read(paths, stdin)
	if err != nil {
		return nil, err
	}
	if len(batch.Problems) > 0 { // It may have been a test.
		return nil, batch.Problems[0]
	}
	var outcomes []Outcome
	for _, d := range batch.Documents {
		if d.Group == native.Group && d.Kind == native.TestKind {
			more, err := run(ctx, d)
			if err != nil {
				return nil, document.Problem{Location: d.Locate(err), Err: fmt.Errorf("%s %s: %w", d.Kind, d.Name, err)}
			}
			outcomes = append(outcomes, more...)
		}
	}
	if len(outcomes) == 0 {
		return nil, errors.New("found no AuditTest in " + strings.Join(paths, ", "))
	}
	return outcomes, nil
}

func run(ctx context.Context, d *document.Document) ([]Outcome, error) {
	spec, err := native.DecodeSpec[Spec](d)
	switch {
	case err != nil:
		return nil, err
	case len(spec.Expect) == 0:
		return nil, document.Fieldf("spec.expect", "a test needs at least one expectation")
	case len(spec.Policies)+len(spec.Builtin) == 0 && spec.PodSecurity == "":
		return nil, document.Fieldf("spec", "name policies, podSecurity or builtin")
	}
	explanations, err := explain(ctx, d, spec)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(spec.Expect))
	for i, want := range spec.Expect {
		path := fmt.Sprintf("spec.expect[%d]", i)
		if !slices.Contains([]string{"pass", "fail", "error", "excepted", "not-matched"}, want.Result) {
			return nil, document.Fieldf(path+".result", "%q is none of pass, fail, error, excepted and not-matched", want.Result)
		}
		outcomes[i] = Outcome{Test: d.Name, Location: d.Locate(&document.FieldError{Path: path}), Expectation: want, Fault: want.fault(explanations)}
	}
	return outcomes, nil
}

func explain(ctx context.Context, d *document.Document, spec Spec) ([]scanner.Explanation, error) {
	beside := func(paths []string) []string {
		paths = slices.Clone(paths)
		for i, path := range paths {
			if !filepath.IsAbs(path) {
				paths[i] = filepath.Join(filepath.Dir(d.File), path)
			}
		}
		return paths
	}
	policies, err := loader.New(loader.Options{Paths: beside(spec.Policies), PodSecurity: spec.PodSecurity, Builtin: spec.Builtin})
	if err != nil {
		return nil, err
	}
	files, err := document.Load(beside(spec.Resources), nil)
	if err != nil {
		return nil, err
	}
	for i, object := range spec.Objects {
		files = append(files, document.File{Name: fmt.Sprintf("spec.objects[%d]", i), Text: object.Raw})
	}
	source := manifest.New(document.Parse(files...), manifest.Options{AsWritten: spec.AsWritten, Whole: true, Definitions: policies.Definitions()})
	if snap, err := source.Discover(ctx); err == nil && len(snap.Gaps) > 0 {
		return nil, errors.New(snap.Gaps[0].Subject + ": " + snap.Gaps[0].Reason)
	}
	explanations, _, err := scanner.New(source, policies, scanner.Options{NoRollup: true}).
		ExplainEach(ctx, func(*snapshot.Type) bool { return true }, func(*snapshot.Object) bool { return true })
	return explanations, err
}

// fault says how the verdict differs from the expectation.
func (want Expectation) fault(all []scanner.Explanation) string {
	objects := slices.DeleteFunc(slices.Clone(all), func(e scanner.Explanation) bool {
		return e.Resource.Kind != want.Kind || e.Resource.Name != want.Name || want.Namespace != "" && e.Resource.Namespace != want.Namespace
	})
	if len(objects) != 1 {
		return fmt.Sprintf("%d of the test's objects have this kind and name, and it must be one", len(objects))
	}
	i := slices.IndexFunc(objects[0].Policies, func(a scanner.Account) bool { return a.Name == want.Policy })
	if i < 0 {
		return "the test loads no such policy"
	}
	got, detail := want.verdict(objects[0].Policies[i])
	switch {
	case got != want.Result:
		return strings.TrimSuffix(fmt.Sprintf("want %s, got %s: %s", want.Result, got, detail), ": ")
	case !strings.Contains(detail, want.Message):
		return fmt.Sprintf("want a message with %q, got %q", want.Message, detail)
	}
	return ""
}

func (want Expectation) verdict(account scanner.Account) (result, detail string) {
	if !account.Matched {
		return account.Verdict, account.Reason
	}
	var messages []string
	for _, f := range account.Findings {
		if want.Rule != "" && f.Rule != want.Rule && !strings.HasPrefix(f.Rule, want.Rule+":") {
			continue
		}
		messages = append(messages, f.Message)
		if f.Exception == nil && result != string(finding.Fail) {
			result = string(f.Result)
		}
	}
	switch {
	case len(messages) > 0:
		return cmp.Or(result, "excepted"), strings.Join(messages, "; ")
	case want.Rule != "" && !slices.Contains(account.Judged, want.Rule):
		return "no verdict", "the rules that were evaluated are " + strings.Join(account.Judged, ", ")
	}
	return "pass", ""
}
