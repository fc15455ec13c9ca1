package manifest

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// standIn is an empty cluster.
type standIn struct {
	*Source
	catalog *snapshot.Catalog
}

// StandIn is a source for planning policies where there is no cluster. It holds no objects, and
// serves Kubernetes' stable kinds, ClusterClass, and what the given CRDs define.
func StandIn(definitions []*document.Document) snapshot.Source {
	s := New(document.Batch{}, Options{Definitions: definitions})
	builtin := builtinTypes()
	types := slices.DeleteFunc(slices.Clone(s.prototype.Catalog.Types), func(t *snapshot.Type) bool {
		return builtin[t.GroupKind()] != nil && (strings.Contains(t.Versions[0], "a") || t.Group == "events.k8s.io") // alpha or beta
	})
	if class := (schema.GroupVersionKind{Group: "cluster.x-k8s.io", Version: "v1beta2", Kind: "ClusterClass"}); s.types[class.GroupKind()] == nil {
		types = append(types, s.types.add(class))
		types[len(types)-1].Namespaced = true
	}
	return standIn{s, snapshot.NewCatalog(types, snapshot.Guarantees{
		HoldsAll: true, HoldsReferenced: true, ConvertsVersions: true, AppliesDefaults: true, PoliciesInForce: true,
	})}
}

func (s standIn) Discover(context.Context) (*snapshot.Snapshot, error) {
	return &snapshot.Snapshot{Catalog: s.catalog, Tables: map[snapshot.Need]*snapshot.Table{}}, nil
}
