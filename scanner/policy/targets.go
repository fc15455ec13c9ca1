package policy

import (
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Targets makes a target of each type in a catalog that versionOf gives a version for.
func Targets(catalog *snapshot.Catalog, versionOf func(*snapshot.Type) string, target func(*snapshot.Type, string) Target) []Target {
	var targets []Target
	for _, t := range catalog.Types {
		if version := versionOf(t); version != "" {
			targets = append(targets, target(t, version))
		}
	}
	return targets
}

// NothingWithheld is the target of a policy that is run on every object, and needs nothing that
// stored objects lack.
func NothingWithheld(t *snapshot.Type, version string) Target {
	return Target{Type: t, Version: version, MayRead: &fields.Set{}, LookupFields: &fields.Set{}}
}
