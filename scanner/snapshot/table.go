package snapshot

import (
	"slices"
	"sort"
	"strings"
	"sync"
)

// Table is the objects that answer one Need. It never changes, and a source returns the same
// pointer for as long as the objects are the same.
type Table struct {
	// Objects is sorted by namespace and name.
	Objects []*Object
	// Departed has the pods that came and went since the last scan, and the Jobs and ReplicaSets
	// that were deleted meanwhile, which may have owned them. It is sorted like Objects.
	Departed []*Object
	// Err is set where the view is not current. Objects then holds what was last seen, which may
	// name an owner or a team but proves nothing.
	Err error

	indexes sync.Map // indexKey to func() (map[string][]*Object, error)
}

type indexKey struct {
	index     Index
	namespace string
}

// Index files objects under keys. Its values are comparable, and equal ones file alike.
type Index interface {
	Build(objects []*Object) (map[string][]*Object, error)
}

// NewTable sorts objects into a table.
func NewTable(objects []*Object, err error) *Table {
	slices.SortStableFunc(objects, Compare)
	return &Table{Objects: objects, Err: err}
}

// In returns the objects of one namespace, or all of them for "".
func (t *Table) In(namespace string) []*Object {
	if namespace == "" {
		return t.Objects
	}
	start := sort.Search(len(t.Objects), func(i int) bool { return t.Objects[i].Namespace >= namespace })
	rest := t.Objects[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Namespace > namespace })]
}

// Get returns the object with that name, or nil.
func (t *Table) Get(namespace, name string) *Object {
	return named(t.Objects, namespace, name)
}

// GetDeparted returns the departed object with that name, or nil.
func (t *Table) GetDeparted(namespace, name string) *Object {
	return named(t.Departed, namespace, name)
}

func named(sorted []*Object, namespace, name string) *Object {
	compare := func(o *Object, name string) int {
		if o.Namespace != namespace {
			return strings.Compare(o.Namespace, namespace)
		}
		return strings.Compare(o.Name, name)
	}
	if i, found := slices.BinarySearchFunc(sorted, name, compare); found {
		return sorted[i]
	}
	return nil
}

// Find returns the objects of a namespace that an index files under a key. The index is built once.
func (t *Table) Find(index Index, namespace, key string) ([]*Object, error) {
	type builder = func() (map[string][]*Object, error)
	build, found := t.indexes.Load(indexKey{index, namespace})
	if !found {
		build, _ = t.indexes.LoadOrStore(indexKey{index, namespace},
			sync.OnceValues(func() (map[string][]*Object, error) { return index.Build(t.In(namespace)) }))
	}
	filed, err := build.(builder)()
	return filed[key], err
}
