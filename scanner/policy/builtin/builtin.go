// Package builtin holds the packs of checks that come with assay. Each folder is a pack, and each
// file in it an AuditPolicy that users can copy.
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
)

// All names every pack.
const All = "all"

const (
	pathsPack        = "paths"
	clusterClassPack = "clusterclass"
)

//go:embed workloads rbac network
var checks embed.FS

// Names lists the packs.
func Names() []string { return []string{"workloads", "rbac", "network", pathsPack, clusterClassPack} }

// Packs is the checks of some packs: AuditPolicy documents, and policies that are written in Go.
type Packs struct {
	Documents []*document.Document
	Policies  []policy.Policy
}

// Select returns the named packs.
func Select(names []string) (Packs, error) {
	for _, name := range names {
		if name != All && !slices.Contains(Names(), name) {
			return Packs{}, fmt.Errorf("%q is no built-in pack: use %s or %s", name, strings.Join(Names(), ", "), All)
		}
	}
	selected := func(pack string) bool { return slices.Contains(names, All) || slices.Contains(names, pack) }
	paths, err := fs.Glob(checks, "*/*.yaml")
	if err != nil {
		return Packs{}, err
	}
	var files []document.File
	for _, path := range paths {
		if pack, _, _ := strings.Cut(path, "/"); selected(pack) {
			text, err := checks.ReadFile(path)
			files = append(files, document.File{Name: path, Text: text, Err: err})
		}
	}
	batch := document.Parse(files...)
	if len(batch.Problems) > 0 {
		return Packs{}, batch.Problems[0]
	}
	packs := Packs{Documents: batch.Documents}
	if selected(pathsPack) {
		packs.Policies = append(packs.Policies, policy.FromAnalysis(&access.Analysis{}))
	}
	if selected(clusterClassPack) {
		packs.Policies = append(packs.Policies, clusterclass.New())
	}
	return packs, nil
}
