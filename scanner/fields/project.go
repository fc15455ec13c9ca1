package fields

import (
	"encoding/base64"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Project converts a pointer to an API struct into the maps and lists that its JSON would decode
// to, leaving out what the set does not read.
func (s *Set) Project(typed any) (map[string]any, error) {
	object := reflect.ValueOf(typed).Elem()
	return s.projectStruct(object, value.TypeReflectEntryOf(object.Type()))
}

func (s *Set) project(v reflect.Value, entry *value.TypeReflectCacheEntry) (any, error) {
	if entry.CanConvertToUnstructured() {
		return convert(v, entry)
	}
	switch v.Kind() {
	case reflect.String:
		return v.String(), nil
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return v.Int(), nil
	case reflect.Float32, reflect.Float64:
		return v.Float(), nil
	case reflect.Struct:
		return s.projectStruct(v, entry)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return s.projectReference(v)
	default:
		return nil, fmt.Errorf("cannot convert a field of type %s", v.Type())
	}
}

// convert spares ports, which most containers have, a trip through JSON.
func convert(v reflect.Value, entry *value.TypeReflectCacheEntry) (any, error) {
	port, ok := reflect.TypeAssert[intstr.IntOrString](v)
	switch {
	case !ok:
		return entry.ToUnstructured(v)
	case port.Type == intstr.String:
		return port.StrVal, nil
	}
	return int64(port.IntVal), nil
}

func (s *Set) projectReference(v reflect.Value) (any, error) {
	if v.IsNil() {
		return nil, nil
	}
	entry := value.TypeReflectEntryOf(v.Type().Elem())
	switch {
	case v.Kind() == reflect.Pointer:
		return s.project(v.Elem(), entry)
	case v.Kind() == reflect.Map:
		return s.projectMap(v, entry)
	case v.Type().Elem().Kind() == reflect.Uint8:
		return base64.StdEncoding.EncodeToString(v.Bytes()), nil
	case s.elements() == nil:
		return []any{}, nil
	}
	list := make([]any, v.Len())
	for i := range list {
		var err error
		list[i], err = s.elements().project(v.Index(i), entry)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// projectMap keeps every entry of a map that is read at all: API maps are small and flat.
func (s *Set) projectMap(v reflect.Value, entry *value.TypeReflectCacheEntry) (map[string]any, error) {
	if s.Empty() {
		return map[string]any{}, nil
	}
	result := make(map[string]any, v.Len())
	if texts, ok := reflect.TypeAssert[map[string]string](v); ok {
		for key, text := range texts {
			result[key] = text
		}
		return result, nil
	}
	all := Everything()
	for entries := v.MapRange(); entries.Next(); {
		element, err := all.project(entries.Value(), entry)
		if err != nil {
			return nil, err
		}
		result[entries.Key().String()] = element
	}
	return result, nil
}

func (s *Set) projectStruct(v reflect.Value, entry *value.TypeReflectCacheEntry) (map[string]any, error) {
	result := map[string]any{}
	put := func(field *value.FieldCacheEntry, set *Set) (err error) {
		if child := field.GetFrom(v); !field.CanOmit(child) {
			result[field.JsonName], err = set.project(child, field.TypeEntry)
		}
		return err
	}
	if all := s.elements(); all != nil {
		if !all.whole && len(s.named) > 0 {
			all = Everything()
		}
		for _, field := range entry.OrderedFields() {
			if err := put(field, all); err != nil {
				return nil, err
			}
		}
		return result, nil
	}
	for _, wanted := range s.named {
		if field := entry.Fields()[wanted.name]; field != nil {
			if err := put(field, wanted.set); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}
