package match

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

type resourceRule = admissionv1.NamedRuleWithOperations

// Resources is Kubernetes' MatchResources.
type Resources struct {
	All
	rules, exclusions []resourceRule
	equivalent        bool
}

// NewResources compiles MatchResources that stand at a path of their document, with the defaults
// that the API server stores. Nil matches everything, and so does a list with no rules.
func NewResources(path string, spec *admissionv1.MatchResources) (*Resources, error) {
	if spec == nil {
		return &Resources{}, nil
	}
	r := &Resources{rules: spec.ResourceRules, exclusions: spec.ExcludeResourceRules, equivalent: true}
	if p := spec.MatchPolicy; p != nil {
		r.equivalent = *p == admissionv1.Equivalent
		if !r.equivalent && *p != admissionv1.Exact {
			return nil, document.Fieldf(path+".matchPolicy", "%q is neither Exact nor Equivalent", *p)
		}
	}
	if err := validateRules(path+".resourceRules", r.rules); err != nil {
		return nil, err
	}
	if err := validateRules(path+".excludeResourceRules", r.exclusions); err != nil {
		return nil, err
	}
	rules := Criterion{Miss: "resourceRules", Holds: func(in *policy.Input) (bool, error) { return r.Version(in) != "", nil }}
	exclusions := Criterion{Miss: "excludeResourceRules", Holds: func(in *policy.Input) (bool, error) {
		return r.firstVersion(r.exclusions, in) == "", nil
	}}
	if slices.ContainsFunc(slices.Concat(r.rules, r.exclusions), func(rule resourceRule) bool { return len(rule.ResourceNames) > 0 }) {
		rules.Reads = metadata("name")
	}
	r.All = All{rules, exclusions}
	if err := r.EitherLabels("objectSelector", path+".objectSelector", spec.ObjectSelector); err != nil {
		return nil, err
	}
	return r, r.NamespaceLabels("namespaceSelector", path+".namespaceSelector", spec.NamespaceSelector)
}

func validateRules(path string, rules []resourceRule) error {
	for i, rule := range rules {
		path := fmt.Sprintf("%s[%d]", path, i)
		if len(rule.APIGroups) == 0 || len(rule.APIVersions) == 0 || len(rule.Resources) == 0 || len(rule.Operations) == 0 {
			return document.Fieldf(path, "a rule needs apiGroups, apiVersions, operations and resources, or it matches nothing")
		}
		for _, operation := range rule.Operations {
			if !slices.Contains([]admissionv1.OperationType{"*", "CREATE", "UPDATE", "DELETE", "CONNECT"}, operation) {
				return document.Fieldf(path+".operations", "%q is none of CREATE, UPDATE, DELETE, CONNECT and *", operation)
			}
		}
		if err := scopeOf(rule.Scope).Validate(path + ".scope"); err != nil {
			return err
		}
	}
	return nil
}

// Version is the version in which the rules match the input: its own if they can, else an
// equivalent one. It is empty where they do not match.
func (r *Resources) Version(in *policy.Input) string {
	if len(r.rules) == 0 {
		return in.Object.Version
	}
	return r.firstVersion(r.rules, in)
}

func (r *Resources) firstVersion(rules []resourceRule, in *policy.Input) string {
	o, operation, subresource := in.Object, string(in.Operation()), ""
	resource := o.Type
	if request := o.Request(); request != nil && request.SubResource != "" {
		// The object of a subresource, such as a Scale, is of another kind than what the rules name.
		subresource = request.SubResource
		resource = &snapshot.Type{Namespaced: o.Namespace != "", Versions: []string{request.Resource.Version}}
		resource.Group = request.Resource.Group
		resource.Resource = request.Resource.Resource
	}
	matchesIn := func(version string) bool {
		return slices.ContainsFunc(rules, func(rule resourceRule) bool {
			return covers(&rule, resource, version, subresource) && listed(rule.Operations, operation) &&
				(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, o.Name))
		})
	}
	if len(rules) == 0 {
		return ""
	}
	if matchesIn(o.Version) || subresource != "" && matchesIn(resource.Versions[0]) {
		return o.Version
	}
	versions := r.versionsOf(resource)
	if i := slices.IndexFunc(versions, matchesIn); i >= 0 && r.equivalent {
		return versions[i]
	}
	return ""
}

// versionsOf takes the rules' word for what versions a type has, where nothing else tells.
func (r *Resources) versionsOf(t *snapshot.Type) []string {
	if !t.Guessed || !r.equivalent {
		return t.Versions
	}
	versions := slices.Clone(t.Versions)
	for _, rule := range r.rules {
		versions = append(versions, rule.APIVersions...)
	}
	return versions
}

func listed[T ~string](list []T, value string) bool {
	return slices.ContainsFunc(list, func(item T) bool { return item == "*" || string(item) == value })
}

func covers(rule *resourceRule, t *snapshot.Type, version, subresource string) bool {
	return listed(rule.APIGroups, t.Group) && listed(rule.APIVersions, version) &&
		scopeOf(rule.Scope).Has(t) && namesResource(rule, t.Resource, subresource)
}

func scopeOf(given *admissionv1.ScopeType) Scope {
	if given == nil {
		return ""
	}
	return Scope(*given)
}

func namesResource(rule *resourceRule, resource, subresource string) bool {
	return slices.ContainsFunc(rule.Resources, func(name string) bool {
		name, sub, _ := strings.Cut(name, "/")
		return (name == "*" || name == resource) && (sub == "*" || sub == subresource)
	})
}

// ReadVersion returns the version in which to read a type's stored objects, or is empty where the rules
// can match none of them.
func (r *Resources) ReadVersion(t *snapshot.Type, catalog *snapshot.Catalog) string {
	if catalog.HasRequests {
		return t.Versions[0] // A request may be for any operation or subresource.
	}
	coversStored := func(version string) func(resourceRule) bool {
		return func(rule resourceRule) bool {
			return covers(&rule, t, version, "") && listed(rule.Operations, "CREATE")
		}
	}
	for _, version := range r.versionsOf(t) {
		excluded := slices.ContainsFunc(r.exclusions, func(rule resourceRule) bool { return len(rule.ResourceNames) == 0 && coversStored(version)(rule) })
		if !excluded && (len(r.rules) == 0 || slices.ContainsFunc(r.rules, coversStored(version))) {
			return version
		}
	}
	return ""
}

// Concerns reports whether the rules name an API group.
func (r *Resources) Concerns(group string) bool {
	return slices.ContainsFunc(r.rules, func(rule resourceRule) bool { return listed(rule.APIGroups, group) })
}

// LeftOut lists, as a rule, the resources that are never matched on CREATE while others are.
func (r *Resources) LeftOut(shared finding.Rule) []finding.Rule {
	var missed []string
	for _, rule := range r.rules {
		for _, name := range rule.Resources {
			if !strings.Contains(name, "/") && !slices.ContainsFunc(r.rules, func(other resourceRule) bool {
				return listed(other.Operations, "CREATE") && namesResource(&other, name, "")
			}) {
				missed = append(missed, name)
			}
		}
	}
	if len(missed) == 0 || r.Unauditable() != "" {
		return nil
	}
	slices.Sort(missed)
	shared.Name = "other-operations"
	shared.Reason = "it matches " + strings.Join(slices.Compact(missed), ", ") + " on other operations than CREATE only"
	return []finding.Rule{shared}
}

// Unauditable says why the rules can match no stored object, or is empty where they can.
func (r *Resources) Unauditable() string {
	var only []string
	for _, rule := range r.rules {
		for _, name := range rule.Resources {
			_, sub, _ := strings.Cut(name, "/")
			switch {
			case sub != "" && sub != "*":
				only = append(only, name)
			case listed(rule.Operations, "CREATE"):
				return ""
			default:
				for _, operation := range rule.Operations {
					only = append(only, string(operation))
				}
			}
		}
	}
	if len(only) == 0 {
		return ""
	}
	slices.Sort(only)
	return "matches only " + strings.Join(slices.Compact(only), ", ")
}
