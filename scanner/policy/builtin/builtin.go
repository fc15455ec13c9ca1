// Package builtin holds the packs of checks that come with assay.
package builtin

import (
	"fmt"
	"slices"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/clusterclass"
)

// All names every pack.
const All = "all"

// Packs is the checks of some packs: AuditPolicy documents, and policies that are written in Go.
type Packs struct {
	Documents []*document.Document
	Policies  []policy.Policy
}

// Select returns the named packs.
func Select(names []string) (Packs, error) {
	var packs Packs
	for _, name := range names {
		if name != All && name != "clusterclass" {
			return packs, fmt.Errorf("%q is no built-in pack: use clusterclass or all", name)
		}
	}
	if slices.Contains(names, All) || slices.Contains(names, "clusterclass") {
		packs.Policies = append(packs.Policies, clusterclass.New())
	}
	return packs, nil
}
