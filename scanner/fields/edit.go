package fields

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Rewrite puts in the place of each text of an object what change gives for it. The object is a
// pointer to an API struct, or maps and lists. Bytes, embedded JSON and the numbers of maps and
// lists count as texts. change must not keep the path.
func Rewrite(object any, change func(path []string, text string) string) {
	r := rewriter{change: change, path: make([]string, 0, 16)}
	v := reflect.Indirect(reflect.ValueOf(object))
	r.visit(v, value.TypeReflectEntryOf(v.Type()))
}

type rewriter struct {
	change func(path []string, text string) string
	path   []string
}

func (r *rewriter) below(key string, v reflect.Value, entry *value.TypeReflectCacheEntry) {
	r.path = append(r.path, key)
	r.visit(v, entry)
	r.path = r.path[:len(r.path)-1]
}

func (r *rewriter) visit(v reflect.Value, entry *value.TypeReflectCacheEntry) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() > 0 {
			v.SetString(r.change(r.path, v.String()))
		}
	case reflect.Struct:
		r.visitStruct(v, entry)
	case reflect.Pointer:
		if !v.IsNil() {
			r.visit(v.Elem(), value.TypeReflectEntryOf(v.Type().Elem()))
		}
	case reflect.Interface:
		r.visitDecoded(v)
	case reflect.Slice:
		r.visitList(v)
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			element := reflect.New(v.Type().Elem()).Elem() // A map's own elements cannot be set.
			element.SetIterValue(entries)
			r.below(entries.Key().String(), element, value.TypeReflectEntryOf(element.Type()))
			v.SetMapIndex(entries.Key(), element)
		}
	default:
	}
}

func (r *rewriter) visitStruct(v reflect.Value, entry *value.TypeReflectCacheEntry) {
	if !entry.CanConvertToUnstructured() {
		for _, field := range entry.OrderedFields() {
			r.below(field.JsonName, field.GetFrom(v), field.TypeEntry)
		}
		return
	}
	// Times, quantities and ports encode themselves, and hold no free text.
	if embedded, ok := v.Addr().Interface().(*runtime.RawExtension); ok && len(embedded.Raw) > 0 {
		if changed := r.change(r.path, string(embedded.Raw)); changed != string(embedded.Raw) {
			embedded.Raw = []byte(strconv.Quote(changed))
		}
	}
}

func (r *rewriter) visitList(v reflect.Value) {
	switch {
	case v.Len() == 0:
	case v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(r.change(r.path, string(v.Bytes()))))
	default:
		entry := value.TypeReflectEntryOf(v.Type().Elem())
		for i := range v.Len() {
			r.below(AnyItem, v.Index(i), entry)
		}
	}
}

func (r *rewriter) visitDecoded(v reflect.Value) {
	switch decoded := v.Interface().(type) {
	case map[string]any, []any:
		r.visit(v.Elem(), nil)
	case string, int64, float64:
		text := fmt.Sprint(decoded)
		if text == "" {
			return
		}
		if changed := r.change(r.path, text); changed != text {
			v.Set(reflect.ValueOf(changed))
		}
	}
}

// Clear empties a place of an object, which is as for Rewrite. It reports false where the object
// can have nothing there. The path must lead through no list.
func Clear(object any, place Place) bool {
	v := reflect.Indirect(reflect.ValueOf(object))
	path := place.Path
	isKept := func(key string) bool { return slices.Contains(place.Except, key) }
	if place.Except == nil {
		path = path[:len(path)-1]
		isKept = func(key string) bool { return key != place.Path[len(path)] }
	}
	for _, key := range path {
		v = child(v, key)
	}
	cleared := false
	switch v.Kind() {
	case reflect.Map:
		for _, key := range v.MapKeys() {
			if !isKept(key.String()) {
				v.SetMapIndex(key, reflect.Value{})
			}
		}
		cleared = true
	case reflect.Struct:
		for _, field := range value.TypeReflectEntryOf(v.Type()).OrderedFields() {
			if !isKept(field.JsonName) {
				field.GetFrom(v).SetZero()
				cleared = true
			}
		}
	default:
	}
	return cleared
}

// child gives the invalid value where there is no such key.
func child(v reflect.Value, key string) reflect.Value {
	switch v.Kind() {
	case reflect.Map:
		if element := v.MapIndex(reflect.ValueOf(key)); element.IsValid() {
			return element.Elem()
		}
	case reflect.Struct:
		if field := value.TypeReflectEntryOf(v.Type()).Fields()[key]; field != nil {
			return reflect.Indirect(field.GetFrom(v))
		}
	default:
	}
	return reflect.Value{}
}
