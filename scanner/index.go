package scanner

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// objectKey is an object's identity, whatever its version.
type objectKey struct{ group, kind, namespace, name string }

func keyOf(o *snapshot.Object) objectKey {
	return objectKey{o.Type.Group, o.Type.Kind, o.Namespace, o.Name}
}

func namespaceKey(name string) objectKey { return objectKey{kind: "Namespace", name: name} }

func (k objectKey) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.group, Kind: k.kind}
}

// scope is the namespace that the object lies in, or that it is.
func (k objectKey) scope() string {
	if k.group == "" && k.kind == "Namespace" {
		return k.name
	}
	return k.namespace
}

// on gives a finding's identity on this object.
func (k objectKey) resource(apiVersion string) finding.Resource {
	return finding.Resource{APIVersion: apiVersion, Kind: k.kind, Namespace: k.namespace, Name: k.name}
}

func keyOfResource(r finding.Resource) objectKey {
	return objectKey{r.Group(), r.Kind, r.Namespace, r.Name}
}

// index finds objects by identity among all that a scan has read.
type index struct {
	catalog *snapshot.Catalog
	tables  map[schema.GroupKind][]scopedTable
}

type scopedTable struct {
	*snapshot.Table
	need snapshot.Need
}

func newIndex(snap *snapshot.Snapshot) *index {
	x := &index{catalog: snap.Catalog, tables: map[schema.GroupKind][]scopedTable{}}
	// Where a type is read in several versions, its preferred one names the owner.
	rank := func(need snapshot.Need) int {
		return slices.Index(snap.Catalog.Resource(need.GroupResource()).Versions, need.Version)
	}
	for _, need := range slices.SortedFunc(maps.Keys(snap.Tables), func(a, b snapshot.Need) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Namespace, a.Namespace))
	}) {
		if need.Summarizer != nil {
			continue
		}
		kind := snap.Catalog.Resource(need.GroupResource()).GroupKind()
		x.tables[kind] = append(x.tables[kind], scopedTable{snap.Tables[need], need})
	}
	return x
}

func (x *index) scoped(key objectKey) scopedTable {
	for _, table := range x.tables[key.groupKind()] {
		if table.need.Namespace == "" || table.need.Namespace == key.scope() {
			return table
		}
	}
	return scopedTable{}
}

// table returns what was read of the objects around a key, or nil.
func (x *index) table(key objectKey) *snapshot.Table { return x.scoped(key).Table }

// isWhole is false where only the metadata of the objects around a key was read.
func (x *index) isWhole(key objectKey) bool { return !x.scoped(key).need.MetadataOnly }

// find returns the object as it was last seen, or nil.
func (x *index) find(key objectKey) *snapshot.Object {
	if table := x.table(key); table != nil {
		return table.Get(key.namespace, key.name)
	}
	return nil
}

// findByUID also finds an object that was deleted since the last scan.
func (x *index) findByUID(key objectKey, uid types.UID) *snapshot.Object {
	table := x.table(key)
	if table == nil {
		return nil
	}
	if object := table.Get(key.namespace, key.name); object != nil && object.UID == uid {
		return object
	}
	if object := table.GetDeparted(key.namespace, key.name); object != nil && object.UID == uid {
		return object
	}
	return nil
}

// eachWorkload visits every workload that was read, departed ones too.
func (x *index) eachWorkload(visit func(*snapshot.Object)) {
	for kind, tables := range x.tables {
		if !x.catalog.Kind(kind.Group, kind.Kind).IsWorkload() {
			continue
		}
		for _, table := range tables {
			for _, objects := range [][]*snapshot.Object{table.Objects, table.Departed} {
				for _, object := range objects {
					visit(object)
				}
			}
		}
	}
}
