package web

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubeassay/assay/fix"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

const exceptionDays = 90

// snippets are the texts that a finding's page offers for copying.
type snippets struct {
	// Inspect is empty for an object from a file. Patch is then the bare operations, and else a command.
	Inspect, Patch string
	// NoPatch says why the patch that a finding has is not offered.
	NoPatch   string
	Exception string
}

func snippetsFor(f *finding.Finding, now time.Time) (s snippets, err error) {
	if f.Location == nil {
		s.Inspect = report.Kubectl("describe", f.Resource)
	}
	s.NoPatch = whyNoPatch(f)
	if len(f.Patch) > 0 && s.NoPatch == "" {
		s.Patch, err = patchFor(f)
		if err != nil {
			return s, err
		}
	}
	s.Exception, err = exceptionFor(f, now)
	return s, err
}

func whyNoPatch(f *finding.Finding) string {
	obstacle := fix.InPlaceObstacle(f.Resource)
	switch {
	case len(f.Patch) == 0:
		return ""
	case f.Location == nil && obstacle != "":
		return obstacle
	case len(f.Guards) == 0:
		return "the stored one has no tests that would stop it on an object that has changed; 'assay fix' makes a new one"
	}
	return ""
}

func patchFor(f *finding.Finding) (string, error) {
	var lines []string
	for _, operation := range slices.Concat(f.Guards, f.Patch) {
		encoded, err := json.Marshal(operation)
		if err != nil {
			return "", err
		}
		lines = append(lines, "  "+report.Printable(string(encoded)))
	}
	operations := "[\n" + strings.Join(lines, ",\n") + "\n]"
	if f.Location != nil {
		return operations, nil
	}
	return fix.Command(f.Resource, operations), nil
}

type auditException struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
	Spec       struct {
		Policies []string `yaml:",flow"`
		Rules    []string `yaml:",flow"`
		Items    []string `yaml:",flow,omitempty"`
		Match    struct {
			Kinds [1]struct {
				APIGroups []string `yaml:"apiGroups,flow"`
				Kinds     []string `yaml:",flow"`
			}
			Name       struct{ Value string } `yaml:",flow"`
			Namespaces struct {
				Values []string
			} `yaml:"includedNamespaces,flow,omitempty"`
		}
		Reason, Owner, Expires string
	}
}

// exceptionFor writes the narrowest AuditException that covers a finding.
func exceptionFor(f *finding.Finding, now time.Time) (string, error) {
	e := auditException{APIVersion: "kubeassay.io/v1alpha1", Kind: "AuditException"}
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(f.Resource.Name+" "+f.Rule), -1)
	name := strings.Join(words, "-")
	e.Metadata.Name = strings.TrimPrefix(strings.TrimRight(name[:min(len(name), 56)], "-")+"-"+f.Fingerprint[:6], "-")
	spec := &e.Spec
	spec.Policies = []string{finding.QualifiedName(f.PolicyKind, f.Policy)}
	spec.Rules = []string{f.RuleName()}
	spec.Items = f.Items
	spec.Match.Name.Value = f.Resource.Name
	// Groups are regular expressions.
	spec.Match.Kinds[0].APIGroups = []string{regexp.QuoteMeta(f.Resource.Group())}
	spec.Match.Kinds[0].Kinds = []string{f.Resource.Kind}
	if f.Resource.Namespace != "" {
		spec.Match.Namespaces.Values = []string{f.Resource.Namespace}
	}
	spec.Reason = "TODO why this risk is accepted"
	spec.Owner = cmp.Or(f.Team, "TODO")
	spec.Expires = report.Day(now.AddDate(0, 0, exceptionDays))

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(e); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
