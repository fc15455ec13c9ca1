// Package builtin holds the packs of checks that come with assay. A pack has the AuditPolicies in its
// folder, which users can copy, and the checks that are written in Go.
package builtin

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/clusterclass"
	"github.com/kubeassay/assay/scanner/policy/contents"
	"github.com/kubeassay/assay/scanner/policy/upgrade"
)

// All names every pack.
const All = "all"

// UpgradePack is the pack that has a target release.
const UpgradePack = "upgrade"

//go:embed workloads rbac network
var checks embed.FS

// Names lists the packs.
func Names() []string {
	return []string{"workloads", "rbac", "network", "paths", UpgradePack, "clusterclass"}
}

// Selects reports whether some names ask for a pack.
func Selects(names []string, pack string) bool {
	return slices.Contains(names, All) || slices.Contains(names, pack)
}

func writtenInGo(pack string, target upgrade.Target) []policy.Policy {
	switch pack {
	case "workloads":
		return []policy.Policy{contents.ConfigMapCredentials{}, contents.PlainSecret{}}
	case "rbac":
		return []policy.Policy{contents.AWSAuthMasters{}}
	case "paths":
		return []policy.Policy{policy.FromAnalysis(&access.Analysis{})}
	case UpgradePack:
		return upgrade.Checks(target)
	case "clusterclass":
		return []policy.Policy{clusterclass.New()}
	}
	return nil
}

// Packs is the checks of some packs: AuditPolicy documents, and policies that are written in Go.
type Packs struct {
	Documents []*document.Document
	Policies  []policy.Policy
}

// Select returns the named packs.
func Select(names []string, target upgrade.Target) (Packs, error) {
	for _, name := range names {
		if name != All && !slices.Contains(Names(), name) {
			return Packs{}, fmt.Errorf("%q is not a built-in pack: use %s or %s", name, strings.Join(Names(), ", "), All)
		}
	}
	paths, err := fs.Glob(checks, "*/*.yaml")
	if err != nil {
		return Packs{}, err
	}
	var files []document.File
	for _, path := range paths {
		if pack, _, _ := strings.Cut(path, "/"); Selects(names, pack) {
			text, err := checks.ReadFile(path)
			files = append(files, document.File{Name: path, Text: text, Err: err})
		}
	}
	batch := document.Parse(files...)
	if len(batch.Problems) > 0 {
		return Packs{}, batch.Problems[0]
	}
	packs := Packs{Documents: batch.Documents}
	for _, pack := range Names() {
		if Selects(names, pack) {
			packs.Policies = append(packs.Policies, writtenInGo(pack, target)...)
		}
	}
	return packs, nil
}
