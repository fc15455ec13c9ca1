package fix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
)

// merger applies one proposed patch after another, and has every policy judge the object each time.
type merger struct {
	trial   *scanner.Trial
	options Options

	content map[string]any
	// source is the manifest that content is built from, with the same patches, or nil.
	source   map[string]any
	problems scanner.Problems
	patch    []finding.Operation
	// refused says why a problem's patch was not applied.
	refused map[scanner.ProblemKey]string
}

func newMerger(t *scanner.Trial, options Options) *merger {
	return &merger{trial: t, options: options, content: t.Content(), source: sourceOf(t.Object), problems: t.Judge(t.Content()), refused: map[scanner.ProblemKey]string{}}
}

// improve applies patches until none is left that does more good than harm. One that is refused is
// tried again after the next that is applied, which may have cleared its way.
func (m *merger) improve() {
	const mostPatches = 100 // Each must lessen the problems, but policies can have very many rules.
	for range mostPatches {
		if !m.applyWorst() {
			return
		}
	}
}

// applyWorst reports whether it found a problem whose patch it could apply.
func (m *merger) applyWorst() bool {
	for _, key := range slices.SortedFunc(maps.Keys(m.problems), func(a, b scanner.ProblemKey) int {
		return cmp.Or(m.problems[b].Severity.Rank()-m.problems[a].Severity.Rank(),
			cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.PolicyKind, b.PolicyKind))
	}) {
		if len(m.problems[key].Patch) == 0 || !m.isChosen(key) {
			continue
		}
		err := m.apply(key)
		if err == nil {
			return true
		}
		m.refused[key] = err.Error()
	}
	return false
}

// isChosen goes by the finding where there is one. A problem that only a patch brought has none.
func (m *merger) isChosen(key scanner.ProblemKey) bool {
	for _, f := range m.trial.Findings {
		if scanner.KeyOf(f) == key {
			return m.options.choosesFinding(f)
		}
	}
	return m.options.chooses(key, m.problems[key].Severity)
}

// apply takes in a problem's patch, or says what is wrong with it.
func (m *merger) apply(key scanner.ProblemKey) error {
	problem := m.problems[key]
	fitted, patched, err := m.trial.Apply(m.content, problem.Patch)
	if err != nil {
		return fmt.Errorf("it has no valid patch: %w", err)
	}
	if len(fitted) == 0 {
		return errors.New("no patch can clear it, as the API server sets the field by default")
	}
	if m.options.Safe && !isSafe(m.trial.Object.Type, m.content, fitted, problem.Caution) {
		return errors.New("--safe leaves it, as its patch can change behaviour")
	}
	remaining := m.trial.Judge(patched)
	if err := m.harm(key, remaining); err != nil {
		return err
	}
	if m.source != nil {
		source, err := fitSource(m.source, m.content, fitted)
		if err != nil {
			return err
		}
		m.source = source
	}
	m.content = patched
	m.problems = remaining
	m.patch = append(m.patch, fitted...)
	return nil
}

func (m *merger) harm(target scanner.ProblemKey, after scanner.Problems) error {
	if _, remains := after[target]; remains {
		return errors.New("its patch does not clear it")
	}
	if f := m.trial.Undone(m.problems, after); f != nil {
		return fmt.Errorf("its patch would undo what the exception %s accepts: %s/%s", f.Exception.Name, f.Policy, f.Rule)
	}
	var added []string
	for key, problem := range after {
		if _, known := m.problems[key]; !known && problem.Severity.AtLeast(m.problems[target].Severity) {
			added = append(added, key.Policy+"/"+key.Rule)
		}
	}
	if len(added) > 0 {
		return errors.New("its patch would add a finding that is at least as bad: " + slices.Min(added))
	}
	return nil
}
