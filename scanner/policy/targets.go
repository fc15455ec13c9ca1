package policy

import "github.com/kubeassay/assay/scanner/snapshot"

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

// WholeObjects is the target of a policy that does not say what it reads.
func WholeObjects(t *snapshot.Type, version string) Target { return Target{Type: t, Version: version} }
