package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Exclusions name the resources that are never read, as "secrets" or "widgets.example.com".
type Exclusions struct {
	// Exclude adds to the default ones, and Include takes one off.
	Exclude, Include []string
}

// DefaultExclusions are never read unless they are included by name.
// Trivy's ExposedSecretReports quote what they found.
func DefaultExclusions() []string {
	return []string{"secrets", "events", "leases.coordination.k8s.io", "exposedsecretreports.aquasecurity.github.io"}
}

// Excludes reports whether a resource is not to be read.
func (e Exclusions) Excludes(catalog *Catalog, resource schema.GroupResource) bool {
	named := func(name string) bool { return namesResource(catalog, name, resource) }
	excluded := slices.Contains(DefaultExclusions(), resource.String()) || slices.ContainsFunc(e.Exclude, named)
	return excluded && !slices.ContainsFunc(e.Include, named)
}

// Warnings point out the names that mean nothing in a catalog.
func (e Exclusions) Warnings(catalog *Catalog) (warnings []string) {
	for _, name := range slices.Concat(e.Exclude, e.Include) {
		if !slices.ContainsFunc(catalog.Types, func(t *Type) bool { return namesResource(catalog, name, t.GroupResource) }) {
			warnings = append(warnings, fmt.Sprintf("the cluster serves no resource %q to exclude or include; write it like configmaps or jobs.batch", name))
		}
	}
	return warnings
}

// namesResource takes a name without a group for the core group's resource if there is one, so that
// "secrets" does not also mean a custom resource of that name.
func namesResource(catalog *Catalog, name string, resource schema.GroupResource) bool {
	named := schema.ParseGroupResource(strings.ToLower(strings.TrimSpace(name)))
	return named == resource || named.Group == "" && named.Resource == resource.Resource && catalog.Resource(named) == nil
}
