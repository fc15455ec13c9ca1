package clusterpolicy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// matcher is a rule's match and exclude.
type matcher struct {
	match.All
	// included has the alternatives of match. Each is filters that must all hold.
	included [][]*filter
	obstacle obstacle
}

func (c *compiler) matcher(path string, included, excluded matchSpec) *matcher {
	m := &matcher{included: c.alternatives(path+".match", included, false)}
	if len(m.included) == 0 {
		c.failf(path+".match", "it is empty, so it matches nothing")
	}
	exclusions := c.alternatives(path+".exclude", excluded, false)
	if c.tenant != "" {
		const miss = "the policy's namespace"
		tenant := c.tenant
		m.All = append(m.All, match.ByType(miss, func(t *snapshot.Type) bool { return t.Namespaced }),
			match.ByNamespace(miss, func(name string) bool { return name == tenant }))
	}
	m.All = append(m.All, criterionOf("match", m.included))
	if len(exclusions) > 0 {
		m.All = append(m.All, match.Not(criterionOf("exclude", exclusions)))
	}
	m.obstacle = obstacleOf(m.included, exclusions)
	return m
}

// alternatives compiles a block. `any` takes precedence over `all`, and `all` over the block's own filter.
func (c *compiler) alternatives(path string, spec matchSpec, ofException bool) [][]*filter {
	var alternatives [][]*filter
	switch {
	case len(spec.Any) > 0:
		for i, given := range spec.Any {
			if !isEmpty(given) { // An empty filter never holds.
				alternatives = append(alternatives, []*filter{c.filter(fmt.Sprintf("%s.any[%d]", path, i), given, ofException)})
			}
		}
	case len(spec.All) > 0 && !slices.ContainsFunc(spec.All, isEmpty):
		var all []*filter
		for i, given := range spec.All {
			all = append(all, c.filter(fmt.Sprintf("%s.all[%d]", path, i), given, ofException))
		}
		alternatives = append(alternatives, all)
	case len(spec.All) == 0 && !isEmpty(spec.filterSpec):
		alternatives = append(alternatives, []*filter{c.filter(path, spec.filterSpec, ofException)})
	}
	return alternatives
}

func isEmpty(f filterSpec) bool {
	r := f.Resources
	lists := len(r.Kinds) + len(r.Names) + len(r.Namespaces) + len(r.Annotations) + len(r.Operations) + len(f.Subjects) + len(f.Roles) + len(f.ClusterRoles)
	return lists == 0 && r.Name == "" && r.Selector == nil && r.NamespaceSelector == nil
}

func criterionOf(miss string, alternatives [][]*filter) match.Criterion {
	each := make([]match.All, len(alternatives))
	for i, filters := range alternatives {
		for _, f := range filters {
			each[i] = append(each[i], f.criteria...)
		}
	}
	return match.Any(miss, each...)
}

// obstacleOf says why a rule's match cannot be decided for a stored object, or holds for none.
func obstacleOf(included, excluded [][]*filter) obstacle {
	var user obstacle
	for _, f := range slices.Concat(slices.Concat(included...), slices.Concat(excluded...)) {
		switch {
		case len(f.Roles)+len(f.ClusterRoles) > 0:
			return obstacle{"it goes by the roles of the requesting user, and a stored object has no user", true}
		case len(f.Subjects) > 0:
			user.reason = "it goes by the requesting user, and a stored object has none"
		}
	}
	if user.reason != "" {
		return user
	}
	for _, filters := range excluded {
		operations := filters[0].Resources.Operations
		if len(filters) == 1 && slices.Contains(operations, "CREATE") && reflect.DeepEqual(filters[0].Resources, resourcesSpec{Operations: operations}) {
			return obstacle{reason: "it excludes CREATE, and an existing object is judged as a CREATE"}
		}
	}
	var only []string
	for _, filters := range included {
		i := slices.IndexFunc(filters, func(f *filter) bool { return len(f.onlyRequests()) > 0 })
		if i < 0 {
			return obstacle{}
		}
		only = append(only, filters[i].onlyRequests()...)
	}
	slices.Sort(only)
	return obstacle{reason: "matches only " + strings.Join(slices.Compact(only), ", ")}
}

// readVersions lists the versions in which the rule may match a type's stored objects.
func (m *matcher) readVersions(t *snapshot.Type, catalog *snapshot.Catalog) []string {
	if catalog.HasRequests {
		return t.Versions[:1] // A request may be for any operation or subresource.
	}
	var versions []string
	for _, filters := range m.included {
		version := t.Versions[0]
		for _, f := range filters {
			own := f.readVersion(t, catalog)
			if version != "" && own != t.Versions[0] {
				version = own
			}
		}
		if version != "" {
			versions = append(versions, version)
		}
	}
	return versions
}

func (m *matcher) concerns(group string) bool {
	return slices.ContainsFunc(m.included, func(filters []*filter) bool {
		return !slices.ContainsFunc(filters, func(f *filter) bool { return !f.concerns(group) })
	})
}
