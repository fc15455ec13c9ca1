package clusterpolicy

import (
	"errors"
	"net/url"
	"strings"
	"sync"

	fieldselector "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// lists keeps the latest lists of a scan, since a rule asks for the same one for object after object.
type lists struct {
	mutex sync.Mutex
	kept  map[listKey]keptList
	bytes int
}

type listKey struct {
	address
	// reads is the encoding of what is read of the list.
	reads string
}

type keptList struct {
	items []any
	bytes int
}

func (l *lists) get(key listKey) (keptList, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	list, found := l.kept[key]
	return list, found
}

func (l *lists) put(key listKey, list keptList) {
	const mostBytes = sizes.Limit / 2
	size := list.bytes + sizes.Map + len(key.namespace) + len(key.parameters) + len(key.reads)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.kept == nil || l.bytes+size > mostBytes {
		l.kept = map[listKey]keptList{}
		l.bytes = 0
	}
	l.kept[key] = list
	l.bytes += size
}

// list gives the objects that the parameters select, with no more of each than is read. So a rule can
// look through all the pods of a cluster within its memory.
func (e *evaluation) list(a address, objects []*snapshot.Object, parameters url.Values, reads *fields.Set) ([]any, error) {
	byLabels, labelsErr := labels.Parse(parameters.Get("labelSelector"))
	byFields, fieldsErr := fieldselector.ParseSelector(parameters.Get("fieldSelector"))
	if labelsErr != nil || fieldsErr != nil {
		return nil, errors.New("its selector is malformed")
	}
	itemReads := reads.Below("items", "0")
	for _, requirement := range byFields.Requirements() {
		itemReads.Field(strings.Split(requirement.Field, ".")...)
	}
	type cacheKey struct{}
	cache := policy.Shared(e.in.World, cacheKey{}, func() *lists { return &lists{} })
	key := listKey{a, itemReads.Key()}
	if list, found := cache.get(key); found {
		e.Hold(list.bytes)
		return list.items, nil
	}
	list := keptList{items: []any{}}
	for _, object := range objects {
		e.Work(len(a.parameters))
		if !byLabels.Matches(labels.Set(object.Labels)) {
			continue
		}
		item, err := project(object, itemReads)
		if err != nil {
			return nil, err
		}
		if byFields.Matches(fieldsOf(item, byFields)) {
			size := sizes.Element + sizes.Decoded(item)
			e.Hold(size)
			list.bytes += size
			list.items = append(list.items, item)
		}
	}
	cache.put(key, list)
	return list.items, nil
}

func project(object *snapshot.Object, reads *fields.Set) (any, error) {
	decoded, err := object.Decode()
	if err != nil {
		return nil, err
	}
	content, err := snapshot.ContentOf(decoded, reads)
	return jmes.Floats(content), err
}

func fieldsOf(item any, selector fieldselector.Selector) fieldselector.Set {
	values := fieldselector.Set{}
	for _, requirement := range selector.Requirements() {
		if value := fields.At[any](item, strings.Split(requirement.Field, ".")...); value != nil {
			values[requirement.Field] = plainText(value)
		}
	}
	return values
}
