package native

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Match chooses objects. An object has to meet each field that is set.
type Match struct {
	Operations []string    `json:"operations"`
	Scope      match.Scope `json:"scope"`
	UserInfo   *struct {
		Username      string `json:"username"`
		UsernameRegex string `json:"usernameRegex"`
	} `json:"userInfo"`
	// Category is workloads or networkPolicies.
	Category string `json:"category"`
	Kinds    []struct {
		APIGroups []string `json:"apiGroups"`
		Kinds     []string `json:"kinds"`
	} `json:"kinds"`
	Name *struct {
		Value string `json:"value"`
		Regex string `json:"regex"`
	} `json:"name"`
	NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
	IncludedNamespaces *Names                `json:"includedNamespaces"`
	ExcludedNamespaces *Names                `json:"excludedNamespaces"`
	AnnotationSelector *metav1.LabelSelector `json:"annotationSelector"`
	LabelSelector      *metav1.LabelSelector `json:"labelSelector"`
	MatchConditions    struct {
		Object    []Condition `json:"object"`
		OldObject []Condition `json:"oldObject"`
	} `json:"matchConditions"`
}

// PolicyMatch has one criterion more than an exception's match.
type PolicyMatch struct {
	Match `json:",inline"`
	// Expression is CEL, which the policy compiles beside its rules.
	Expression string `json:"expression"`
}

// Names is a set of names, by value, by regular expression or both.
type Names struct {
	Values []string `json:"values"`
	Regex  []string `json:"regex"`
}

func (n *Names) empty() bool { return len(n.Values)+len(n.Regex) == 0 }

// matcher is a compiled match block.
type matcher struct {
	match.All
	types    match.Types
	category category
	// unauditable says why the block can match no stored object, if so.
	unauditable string
}

const matchPath = "spec.match"

func compileMatch(spec Match) (*matcher, error) {
	m := &matcher{types: match.Types{Scope: spec.Scope}}
	for _, add := range []func(Match) error{m.addOperations, m.addScope, m.addUser, m.addKinds, m.addCategory, m.addName, m.addNamespaces, m.addSelectors, m.addConditions} {
		if err := add(spec); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *matcher) addOperations(spec Match) error {
	for _, operation := range spec.Operations {
		if !slices.Contains([]string{"CREATE", "UPDATE", "DELETE", "CONNECT", "*"}, operation) {
			return document.Fieldf(matchPath+".operations", "%q is none of CREATE, UPDATE, DELETE, CONNECT and *", operation)
		}
	}
	if len(spec.Operations) == 0 || slices.Contains(spec.Operations, "*") {
		return nil
	}
	if !slices.Contains(spec.Operations, "CREATE") {
		m.unauditable = "matches only " + strings.Join(spec.Operations, ", ")
	}
	m.All = append(m.All, match.Criterion{Miss: "request.operation", Holds: func(in *policy.Input) (bool, error) {
		return slices.Contains(spec.Operations, string(in.Operation())), nil
	}})
	return nil
}

func (m *matcher) addScope(spec Match) error {
	m.All = append(m.All, match.ByType("request.namespace (scope)", spec.Scope.Has))
	return spec.Scope.Validate(matchPath + ".scope")
}

func (m *matcher) addUser(spec Match) error {
	if spec.UserInfo == nil {
		return nil
	}
	holds, err := valueOrRegex(matchPath+".userInfo", spec.UserInfo.Username, spec.UserInfo.UsernameRegex)
	m.unauditable = "it matches on the user, and a stored object has none"
	m.All = append(m.All, match.Criterion{Miss: "request.userInfo.username", Holds: func(in *policy.Input) (bool, error) {
		request := in.Object.Request()
		return request != nil && holds(request.UserInfo.Username), nil
	}})
	return err
}

func (m *matcher) addKinds(spec Match) error {
	for i, given := range spec.Kinds {
		groups := slices.Clone(given.APIGroups)
		if len(groups) == 0 || slices.Contains(groups, "*") {
			groups = []string{".*"}
		}
		path := fmt.Sprintf("%s.kinds[%d].apiGroups", matchPath, i)
		if k := slices.IndexFunc(groups, regexp.MustCompile(`^(core|v1|[\w.-]+/.*)$`).MatchString); k >= 0 {
			return document.Fieldf(path, `%q is not an API group: leave out the version, and write "" for the core group`, groups[k])
		}
		holds, err := anyOf(path, nil, groups)
		if err != nil {
			return err
		}
		if kind := misspelt(groups, given.Kinds); kind != "" {
			return document.Fieldf(fmt.Sprintf("%s.kinds[%d].kinds", matchPath, i), "Kubernetes has no kind %q", kind)
		}
		m.types.Entries = append(m.types.Entries, match.KindEntry{HasGroup: holds, Kinds: given.Kinds})
	}
	if len(m.types.Entries) > 0 {
		m.All = append(m.All, match.ByType("request.kind.kind", func(t *snapshot.Type) bool {
			return slices.ContainsFunc(m.types.Entries, func(entry match.KindEntry) bool { return match.Listed(entry.Kinds, t.Kind) })
		}), match.ByType("request.kind.group", m.types.HasKind))
	}
	return nil
}

// misspelt returns a kind that Kubernetes lacks, where the groups cannot hold custom resources.
func misspelt(groups, kinds []string) string {
	closed := []string{"", "apps", "batch"}
	if slices.ContainsFunc(groups, func(group string) bool { return !slices.Contains(closed, group) }) {
		return ""
	}
	for _, kind := range kinds {
		if kind != "*" && !slices.ContainsFunc(closed, func(group string) bool {
			return scheme.Scheme.Recognizes(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
		}) {
			return kind
		}
	}
	return ""
}

func (m *matcher) addName(spec Match) error {
	if spec.Name == nil {
		return nil
	}
	holds, err := valueOrRegex(matchPath+".name", spec.Name.Value, spec.Name.Regex)
	m.All = append(m.All, match.ByName("metadata.name", holds))
	return err
}

func (m *matcher) addNamespaces(spec Match) error {
	if err := m.NamespaceLabels("namespace selector", matchPath+".namespaceSelector", spec.NamespaceSelector); err != nil {
		return err
	}
	if names := spec.IncludedNamespaces; names != nil && !names.empty() {
		holds, err := anyOf(matchPath+".includedNamespaces.regex", names.Values, names.Regex)
		if err != nil {
			return err
		}
		miss := "included namespace value"
		if len(names.Values) == 0 {
			miss = "included namespace regex"
		}
		m.All = append(m.All, match.ByNamespace(miss, holds))
	}
	if names := spec.ExcludedNamespaces; names != nil {
		excluded, err := anyOf(matchPath+".excludedNamespaces.regex", nil, names.Regex)
		if err != nil {
			return err
		}
		m.All = append(m.All, match.ByNamespace("excluded namespace value", func(name string) bool { return !slices.Contains(names.Values, name) }),
			match.ByNamespace("excluded namespace regex", func(name string) bool { return !excluded(name) }))
	}
	return nil
}

func (m *matcher) addSelectors(spec Match) error {
	if err := m.addAnnotations(spec.AnnotationSelector); err != nil {
		return err
	}
	return m.Labels("metadata.labels (label selector)", matchPath+".labelSelector", spec.LabelSelector)
}

// addAnnotations cannot use a label selector, which refuses most of what an annotation may hold.
func (m *matcher) addAnnotations(selector *metav1.LabelSelector) error {
	if selector == nil {
		return nil
	}
	required := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		required = append(required, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	for i, r := range required {
		byValue := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn
		positive := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
		path := fmt.Sprintf("%s.annotationSelector.matchExpressions[%d]", matchPath, i)
		if !byValue && !positive && r.Operator != metav1.LabelSelectorOpDoesNotExist {
			return document.Fieldf(path+".operator", "%q is none of In, NotIn, Exists and DoesNotExist", r.Operator)
		}
		if byValue != (len(r.Values) > 0) || r.Key == "" {
			return document.Fieldf(path, "it needs a key, and values for In and NotIn only")
		}
		reads := &fields.Set{}
		reads.Field("metadata", "annotations", r.Key)
		m.All = append(m.All, match.Criterion{Miss: "annotation selector", Reads: reads, Holds: func(in *policy.Input) (bool, error) {
			value, found := fields.At[any](in.Content(), "metadata", "annotations", r.Key).(string)
			return !in.Object.Unread && positive == (found && (!byValue || slices.Contains(r.Values, value))), nil
		}})
	}
	return nil
}

func (m *matcher) addConditions(spec Match) error {
	for _, side := range []struct {
		name       string
		conditions []Condition
		content    func(*policy.Input) map[string]any
	}{{"object", spec.MatchConditions.Object, (*policy.Input).Content}, {"oldObject", spec.MatchConditions.OldObject, (*policy.Input).OldObject}} {
		for i, given := range side.conditions {
			c, err := compileCondition(fmt.Sprintf("%s.matchConditions.%s[%d]", matchPath, side.name, i), given)
			if err != nil {
				return err
			}
			m.All = append(m.All, match.Criterion{Miss: "match conditions: " + side.name + " " + given.String(), Reads: c.reads, Holds: func(in *policy.Input) (bool, error) {
				if in.Object.Unread || side.name == "oldObject" && in.Object.Request() == nil {
					return false, nil
				}
				budget := policy.Budget{World: in.World}
				defer budget.Release()
				return c.holds(side.content(in), budget.Allow)
			}})
		}
	}
	if len(spec.MatchConditions.OldObject) > 0 {
		m.unauditable = "it matches on oldObject, and a stored object has none"
	}
	return nil
}

func valueOrRegex(path, value, pattern string) (func(string) bool, error) {
	switch {
	case value != "":
		return func(name string) bool { return name == value }, nil
	case pattern == "":
		return nil, document.Fieldf(path, "it names no value and no regular expression")
	}
	return anyOf(path, nil, []string{pattern})
}

// anyOf matches values exactly, and patterns against the whole text.
func anyOf(path string, values, patterns []string) (func(string) bool, error) {
	var compiled []*regexp.Regexp
	values = slices.Clone(values)
	size := 0
	for _, pattern := range patterns {
		if regexp.QuoteMeta(pattern) == pattern {
			values = append(values, pattern)
			continue
		}
		size += sizes.Regexp(pattern)
		if size > sizes.Limit/4 {
			return nil, document.Fieldf(path, "the regular expressions need more than 16 MiB when compiled")
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, &document.FieldError{Path: path, Err: err}
		}
		anchored, err := regexp.Compile(`^(?:` + pattern + `)$`)
		if err != nil {
			return nil, &document.FieldError{Path: path, Err: err}
		}
		compiled = append(compiled, anchored)
	}
	return func(text string) bool {
		return slices.Contains(values, text) || slices.ContainsFunc(compiled, func(r *regexp.Regexp) bool { return r.MatchString(text) })
	}, nil
}
