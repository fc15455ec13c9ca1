package gatekeeper

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func inventoryRoot() ast.Ref { return ast.DefaultRootRef.Append(ast.StringTerm("inventory")) }

// inventoryReads gives what is read of single objects, from what is read of the whole inventory.
func inventoryReads(inventory *fields.Set) *fields.Set {
	if inventory.Reaches("") { // No template names the empty key, so the scope is computed.
		return fields.Everything()
	}
	byAPIVersion := new(fields.Set).Add(inventory.Field("cluster"), inventory.Field("namespace").Children())
	return byAPIVersion.Children().Children().Children()
}

// inventory is the kinds that a template reads from data.inventory.
type inventory struct {
	wanted []syncClause
	// open is set where a reference computes its kind, and no annotation says which it can be.
	open bool
}

// syncClause names kinds. An empty list is any.
type syncClause struct {
	Groups   []string `json:"groups"`
	Versions []string `json:"versions"`
	Kinds    []string `json:"kinds"`
}

// newInventory takes the kinds from the template's annotation, and from references that spell them out.
func newInventory(annotation string, refs []ast.Ref) (*inventory, error) {
	inv := &inventory{}
	annotation = strings.Trim(annotation, "\"\n\r ")
	if annotation != "" {
		var requirements [][]syncClause
		if err := json.Unmarshal([]byte(annotation), &requirements); err != nil {
			return nil, document.Fieldf("metadata.annotations", "metadata.gatekeeper.sh/requires-sync-data: %w", err)
		}
		inv.wanted = slices.Concat(requirements...)
	}
	annotated := len(inv.wanted) > 0
	for _, ref := range refs {
		at := func(i int) string {
			if i >= len(ref) {
				return ""
			}
			text, _ := ref[i].Value.(ast.String)
			return string(text)
		}
		// It goes cluster[apiVersion][kind] or namespace[name][apiVersion][kind].
		first := map[string]int{"cluster": 1, "namespace": 2}[at(0)]
		if first == 0 || at(first+1) == "" {
			inv.open = inv.open || !annotated
			continue
		}
		clause := syncClause{Kinds: []string{at(first + 1)}}
		if groupVersion, err := schema.ParseGroupVersion(at(first)); err == nil && at(first) != "" {
			clause.Groups = []string{groupVersion.Group}
			clause.Versions = []string{groupVersion.Version}
		} else if slices.ContainsFunc(inv.wanted, func(c syncClause) bool { return slices.Contains(c.Kinds, clause.Kinds[0]) }) {
			continue
		}
		inv.wanted = append(inv.wanted, clause)
	}
	return inv, nil
}

func (inv *inventory) isKnown() bool { return !inv.open }

// lookups reads each kind in one version, so that no object clashes with itself.
func (inv *inventory) lookups(catalog *snapshot.Catalog) []policy.Lookup {
	var lookups []policy.Lookup
	for _, t := range catalog.Types {
		i := slices.IndexFunc(t.Versions, func(version string) bool {
			return inv.open || slices.ContainsFunc(inv.wanted, func(c syncClause) bool {
				return match.Listed(c.Groups, t.Group) && match.Listed(c.Kinds, t.Kind) && (!catalog.ConvertsVersions || match.Listed(c.Versions, version))
			})
		})
		if i >= 0 {
			lookups = append(lookups, policy.Lookup{Type: t, Version: t.Versions[i]})
		}
	}
	return lookups
}

type builtInventory struct {
	term *ast.Term
	err  error
}

// term gives the inventory, which is built once a scan.
func (inv *inventory) term(in *policy.Input) (*ast.Term, error) {
	for _, group := range slices.Sorted(maps.Keys(in.Catalog().FailedGroups)) {
		if slices.ContainsFunc(inv.wanted, func(c syncClause) bool { return match.Listed(c.Groups, group) }) {
			return nil, in.Unknown("API group "+group, in.Catalog().FailedGroups[group])
		}
	}
	lookups := policy.Shared(in.World, inv, func() []policy.Lookup { return inv.lookups(in.Catalog()) })
	lists := make([][]*snapshot.Object, len(lookups))
	for i, lookup := range lookups {
		var err error
		lists[i], err = in.Ask(policy.Question{Need: lookup.Type.Need(lookup.Version, "")})
		if err != nil {
			return nil, err
		}
	}
	built := policy.Shared(in.World, [1]*inventory{inv}, func() (built builtInventory) {
		built.term, built.err = buildInventory(slices.Concat(lists...))
		return built
	})
	return built.term, built.err
}

func buildInventory(objects []*snapshot.Object) (*ast.Term, error) {
	root := map[string]any{}
	for _, object := range objects {
		if object.Request() != nil { // It is asking to be stored, and is not yet.
			continue
		}
		content, err := object.Content()
		if err != nil {
			return nil, err
		}
		resource := object.Resource()
		path := []string{"cluster", resource.APIVersion, resource.Kind}
		if object.Namespace != "" {
			path = []string{"namespace", object.Namespace, resource.APIVersion, resource.Kind}
		}
		at := root
		for _, key := range path {
			if at[key] == nil {
				at[key] = map[string]any{}
			}
			at = at[key].(map[string]any)
		}
		at[object.Name] = content
	}
	return termOf(root)
}
