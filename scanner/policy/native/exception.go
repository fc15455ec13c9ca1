package native

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
)

// ExceptionSpec is the spec of an AuditException.
type ExceptionSpec struct {
	Clusters []string `json:"clusters"`
	Policies []string `json:"policies"`
	Rules    []string `json:"rules"`
	// Items are accepted under every rule, and ItemsByRule under one. With neither, any item is.
	Items       []string            `json:"items"`
	ItemsByRule map[string][]string `json:"itemsByRule"`
	Match       Match               `json:"match"`
	Reason      string              `json:"reason"`
	Owner       string              `json:"owner"`
	Expires     string              `json:"expires"`
	Permanent   bool                `json:"permanent"`
}

type exception struct {
	use     finding.ExceptionUse
	spec    ExceptionSpec
	matcher *matcher
}

func compileException(d *document.Document) (*exception, error) {
	spec, err := DecodeSpec[ExceptionSpec](d)
	switch {
	case err != nil:
		return nil, err
	case len(spec.Policies) == 0:
		return nil, document.Fieldf("spec.policies", "name at least one policy")
	case strings.TrimSpace(spec.Reason) == "":
		return nil, document.Fieldf("spec.reason", "say why the findings are accepted")
	case IsPlaceholder(spec.Reason):
		return nil, document.Fieldf("spec.reason", "%q is a placeholder; say why the findings are accepted", strings.TrimSpace(spec.Reason))
	case spec.Clusters != nil && (len(spec.Clusters) == 0 || slices.Contains(spec.Clusters, "") || slices.Contains(spec.Clusters, "*")):
		return nil, document.Fieldf("spec.clusters", "give the names of clusters; to cover all of them, leave it out")
	case spec.Permanent == (spec.Expires != ""):
		return nil, document.Fieldf("spec.expires", "give either expires or permanent: true")
	case spec.Match.IncludedNamespaces != nil && spec.Match.IncludedNamespaces.empty():
		return nil, document.Fieldf(matchPath+".includedNamespaces", "it names no namespace; to cover all of them, leave it out")
	}
	slices.Sort(spec.Items)
	for _, rule := range slices.Sorted(maps.Keys(spec.ItemsByRule)) {
		if !slices.Contains(spec.Rules, rule) {
			return nil, document.Fieldf("spec.itemsByRule", "%q is not among spec.rules", rule)
		}
		slices.Sort(spec.ItemsByRule[rule])
	}
	e := &exception{spec: spec, use: finding.ExceptionUse{
		Exception: finding.Exception{Name: d.Name, Reason: strings.TrimSpace(spec.Reason), Owner: spec.Owner}, Source: policy.SourceOf(d),
	}}
	if !spec.Permanent {
		e.use.Expires, err = ParseExpiry(spec.Expires)
		if err != nil {
			return nil, &document.FieldError{Path: "spec.expires", Err: err}
		}
	}
	e.matcher, err = compileMatch(spec.Match)
	if err != nil {
		return nil, err
	}
	if e.matcher.unauditable != "" {
		return nil, document.Fieldf(matchPath, "an exception applies to stored objects, and this one never could: %s", e.matcher.unauditable)
	}
	return e, nil
}

// IsPlaceholder reports whether a reason starts with a word that stands for one yet to be written.
func IsPlaceholder(reason string) bool {
	words := strings.FieldsFunc(strings.ToUpper(reason), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return len(words) == 0 || slices.Contains([]string{"TODO", "TBD", "FIXME"}, words[0])
}

// ParseExpiry reads a date as its first moment in UTC, the earliest that it could mean.
func ParseExpiry(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil && !moment.IsZero() {
			return moment.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a date like 2027-06-30 nor a time like 2027-06-30T12:00:00Z", text)
}

func (e *exception) Describe() finding.ExceptionUse { return e.use }

func (e *exception) Reads() *fields.Set { return e.matcher.Reads() }

func (e *exception) Policies() []string { return e.spec.Policies }

func (e *exception) Clusters() []string { return e.spec.Clusters }

func (e *exception) NamesRule(f *finding.Finding) bool {
	return len(e.spec.Rules) == 0 || slices.ContainsFunc(e.spec.Rules, func(name string) bool { return namesRule(name, f) })
}

// namesRule takes RULE, POLICY/RULE or KIND/POLICY/RULE.
func namesRule(name string, f *finding.Finding) bool {
	for i, letter := range name {
		if letter == '/' && f.HasRule(name[i+1:]) && f.HasPolicy(name[:i]) {
			return true
		}
	}
	return f.HasRule(name)
}

// Accepts is false for an error where the exception lists items, since what offends is not known then.
func (e *exception) Accepts(f *finding.Finding) bool {
	if e.spec.Items == nil && e.spec.ItemsByRule == nil {
		return true
	}
	unlisted := finding.Without(f.Items, e.spec.Items)
	for rule, items := range e.spec.ItemsByRule {
		if namesRule(rule, f) {
			unlisted = finding.Without(unlisted, items)
		}
	}
	return f.Result == finding.Fail && len(unlisted) == 0
}

// Covers differs from a policy's match in two ways. An exception for some namespaces does not reach
// cluster-scoped kinds that it does not name, or a team's exception would hide a ClusterRoleBinding.
// And an owner that was not read is only a pod's claim, so the exception must name its namespace.
func (e *exception) Covers(in *policy.Input) bool {
	m := e.spec.Match
	if in.Object.Unread && m.IncludedNamespaces == nil {
		return false
	}
	byNamespace := m.IncludedNamespaces != nil || m.ExcludedNamespaces != nil || m.NamespaceSelector != nil
	if byNamespace && in.Object.Namespace == "" && !in.Object.Type.IsNamespace() &&
		!slices.ContainsFunc(e.matcher.types.Entries, func(entry match.KindEntry) bool { return slices.Contains(entry.Kinds, in.Object.Type.Kind) }) {
		return false
	}
	_, matched := e.matcher.Check(in)
	return matched
}
