package scanner_test

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// memory is a source that a test changes between scans, far faster than it could a server. What
// informers do with a real one is tested in scanner/snapshot/cluster and cmd/assay.
type memory struct {
	snapshot.Source
	catalog        *snapshot.Catalog
	objects        map[string]*snapshot.Object // by Resource.String
	broken, read   map[string]bool             // by resource
	crds, excluded string
}

func newMemory(objects ...string) *memory { return newMemoryWith("", objects...) }

// newMemoryWith also serves what some CRDs define.
func newMemoryWith(crds string, objects ...string) *memory {
	definitions := document.Parse(document.File{Name: "crds.yaml", Text: []byte(crds)}).Documents
	m := &memory{Source: manifest.StandIn(definitions), objects: map[string]*snapshot.Object{}, broken: map[string]bool{}, read: map[string]bool{}, crds: crds}
	snap, _ := m.Source.Discover(context.Background())
	m.catalog = snap.Catalog
	m.put(objects...)
	return m
}

func (m *memory) put(objects ...string) {
	for _, object := range scantest.Source(append([]string{m.crds}, objects...)...).Objects() {
		object.Origin = nil
		m.objects[object.Resource().String()] = object
	}
}

func (m *memory) Discover(context.Context) (*snapshot.Snapshot, error) {
	return &snapshot.Snapshot{Catalog: m.catalog, Tables: map[snapshot.Need]*snapshot.Table{}}, nil
}

func (m *memory) Read(_ context.Context, into *snapshot.Snapshot, needs []snapshot.Need) {
	for _, need := range needs {
		m.read[need.Resource] = true
		if need.Resource == m.excluded {
			into.Tables[need] = snapshot.NewTable(nil, snapshot.ErrExcluded)
			continue
		}
		var err error
		if m.broken[need.Resource] {
			err = errors.New("broken")
		}
		into.Tables[need] = snapshot.NewTable(slices.DeleteFunc(slices.Collect(maps.Values(m.objects)), func(o *snapshot.Object) bool {
			return o.Type.GroupResource != need.GroupResource() || need.Namespace != "" && o.Namespace != need.Namespace && o.Name != need.Namespace
		}), err)
	}
}
