package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeassay/assay/scanner/finding"
)

// Novelty says whether a baseline holds a finding.
type Novelty string

// The novelties.
const (
	New   Novelty = "new"
	Known Novelty = "known"
)

// Baseline holds the findings of an earlier report, which a team has chosen to live with for now.
// A nil Baseline holds none.
type Baseline struct {
	// Keys leave out the cluster, so that a baseline survives a renamed or rebuilt one.
	known map[finding.Key]baselined
	// variants has the findings on objects that several overlays make, as they are known once only one does.
	variants map[finding.Key]baselined
	// names has the names of the objects in known, by the rest of their keys.
	names map[finding.Key][]string
}

// baselined is how bad a finding was in the baseline.
type baselined struct {
	items    []string
	severity finding.Severity
	result   finding.Outcome
}

// ReadBaseline reads the output of an earlier "scan -o json" or "findings -o json".
func ReadBaseline(path string) (*Baseline, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("baseline: %w", err)
	}
	var earlier struct {
		Findings []struct {
			Policy, PolicyKind, Rule, Instance string
			Items                              []string
			Result                             finding.Outcome
			Severity                           finding.Severity
			Resource                           finding.Resource
			Exception                          *struct{}
		}
	}
	const hint = "a baseline is the output of 'assay scan -o json'"
	if err := json.Unmarshal(data, &earlier); err != nil {
		line, problem := locate(data, err)
		return nil, fmt.Errorf("%s:%d: %s; %s", path, line, problem, hint)
	}
	if earlier.Findings == nil {
		return nil, fmt.Errorf("%s: no list of findings; %s", path, hint)
	}
	baseline := &Baseline{known: make(map[finding.Key]baselined, len(earlier.Findings)), variants: map[finding.Key]baselined{}, names: map[finding.Key][]string{}}
	for i, f := range earlier.Findings {
		if f.Policy == "" || f.Resource.Kind == "" || f.Severity.Rank() == 0 {
			return nil, fmt.Errorf("%s: finding %d lacks a policy, a resource or a severity; %s", path, i+1, hint)
		}
		// A finding that was only excepted must count once its exception ends.
		if f.Exception == nil {
			identity := finding.Finding{PolicyKind: f.PolicyKind, Policy: f.Policy, Rule: f.Rule, Instance: f.Instance, Resource: f.Resource}
			slices.Sort(f.Items)
			key := joined(identity.Key())
			baseline.known[key] = baselined{f.Items, f.Severity, f.Result}
			if plain := joined(identity.Key().WithoutVariant()); plain != key {
				baseline.variants[plain] = baseline.known[key]
			}
			baseline.names[renamed(key, "")] = append(baseline.names[renamed(key, "")], key.Name)
		}
	}
	return baseline, nil
}

// locate gives the line of a decoding error, and words for it that name no Go type.
func locate(data []byte, err error) (line int, problem string) {
	offset, problem := int64(0), err.Error()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, problem = mismatch.Offset, "unexpected "+mismatch.Value
	}
	return 1 + bytes.Count(data[:max(offset-1, 0)], []byte("\n")), problem
}

// joined has the instance in the rule, which is where the reports of version 0.1 have it.
func joined(key finding.Key) finding.Key {
	key.Rule = key.RuleName()
	key.Instance = ""
	return key
}

func renamed(key finding.Key, name string) finding.Key {
	key.Name = name
	return key
}

// find takes a member for its series, since the reports of version 0.1 list each member.
func (b *Baseline) find(key finding.Key, series bool) (baselined, bool) {
	was, found := b.known[key]
	if found || !series {
		return was, found
	}
	for _, name := range b.names[renamed(key, "")] {
		// The control plane's static pods end in a node's name, which can be anything.
		suffix, isMember := strings.CutPrefix(name, key.Name)
		if isMember && (finding.IsGeneratedSuffix(suffix) || key.Namespace == "kube-system" && key.Kind == "Pod") {
			return b.known[renamed(key, name)], true
		}
	}
	return was, false
}

// IsNew reports whether the baseline lacks the finding, or holds it as milder than it is now or without one of its items.
func (b *Baseline) IsNew(f *finding.Finding) bool {
	if b == nil {
		return true
	}
	was, found := b.find(joined(f.Key()), f.Series)
	if !found {
		was, found = b.find(joined(f.FormerKey()), f.Series)
	}
	if !found { // The baseline is from before a second overlay made the object.
		was, found = b.find(joined(f.Key().WithoutVariant()), f.Series)
	}
	if !found {
		was, found = b.variants[joined(f.Key())]
	}
	return !found || !was.severity.AtLeast(f.Severity) || was.result != f.Result || len(finding.NewItems(was.items, f.Items)) > 0
}

// Fails reports whether a new finding that is not excepted is at or above the floor.
func (b *Baseline) Fails(result *finding.Result, floor finding.Severity) bool {
	return slices.ContainsFunc(result.Findings, func(f *finding.Finding) bool {
		return f.Exception == nil && f.Severity.AtLeast(floor) && b.IsNew(f)
	})
}

func (b *Baseline) novelty(f *finding.Finding) Novelty {
	switch {
	case b == nil:
		return ""
	case b.IsNew(f):
		return New
	}
	return Known
}
