package fields

import (
	"reflect"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Check sorts the fields that the set names into those that an API struct has and those it lacks.
// What lies below a field that it lacks is left out.
func (s *Set) Check(typed any, found func(path string, exists bool)) {
	s.check(reflect.TypeOf(typed), "", found)
}

func (s *Set) check(t reflect.Type, path string, found func(string, bool)) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	entry := value.TypeReflectEntryOf(t)
	switch {
	case s == nil || entry.CanConvertToUnstructured():
	case t.Kind() == reflect.Slice:
		s.each.check(t.Elem(), path+"[]", found)
	case t.Kind() == reflect.Struct:
		for _, wanted := range s.named {
			child := strings.TrimPrefix(path+"."+wanted.name, ".")
			field := entry.Fields()[wanted.name]
			found(child, field != nil)
			if field != nil {
				wanted.set.check(field.GetFrom(reflect.New(t).Elem()).Type(), child, found)
			}
		}
	}
}
