package scanner_test

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// memory is a source that a test changes between scans, far faster than it could a server. What
// informers do with a real one is tested in scanner/snapshot/cluster and cmd/assay.
type memory struct {
	snapshot.Source
	catalog *snapshot.Catalog
	objects map[string]*snapshot.Object // by Resource.String
	broken  map[string]bool             // by resource
}

func newMemory(objects ...string) *memory {
	m := &memory{Source: manifest.StandIn(nil), objects: map[string]*snapshot.Object{}, broken: map[string]bool{}}
	snap, _ := m.Source.Discover(context.Background())
	m.catalog = snap.Catalog
	m.put(objects...)
	return m
}

func (m *memory) put(objects ...string) {
	for _, object := range scantest.Source(objects...).Objects() {
		object.Origin = nil
		m.objects[object.Resource().String()] = object
	}
}

func (m *memory) Discover(context.Context) (*snapshot.Snapshot, error) {
	return &snapshot.Snapshot{Catalog: m.catalog, Tables: map[snapshot.Need]*snapshot.Table{}}, nil
}

func (m *memory) Read(_ context.Context, into *snapshot.Snapshot, needs []snapshot.Need) {
	for _, need := range needs {
		var err error
		if m.broken[need.Resource] {
			err = errors.New("broken")
		}
		into.Tables[need] = snapshot.NewTable(slices.DeleteFunc(slices.Collect(maps.Values(m.objects)), func(o *snapshot.Object) bool {
			return o.Type.GroupResource != need.GroupResource() || need.Namespace != "" && o.Namespace != need.Namespace && o.Name != need.Namespace
		}), err)
	}
}
