package celeval

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// ownSize measures a value without what it holds.
func ownSize(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case types.Bytes:
		return len(value)
	case types.Bool, types.Int, types.Uint, types.Double, types.Null:
		return 0
	case *types.Err:
		return len(value.Error())
	case *types.Optional:
		if value.HasValue() {
			return ownSize(value.GetValue())
		}
		return 0
	case traits.Lister:
		return sizes.Times(length(value), sizes.Element)
	case traits.Mapper:
		return sizes.Map + sizes.Times(length(value), sizes.Entry)
	}
	if parsed, ok := value.Value().(fmt.Stringer); ok { // Such as a URL or a version.
		return sizes.Times(len(parsed.String()), sizes.Element)
	}
	return 0
}

func length(value ref.Val) int {
	sized, ok := value.(traits.Sizer)
	if !ok {
		return 0
	}
	count, _ := sized.Size().(types.Int)
	return int(count)
}

// wholeSize measures a value as if it were written out.
func wholeSize(value ref.Val) int {
	return deepSize(value, func(m *orderedMap) int {
		size := sizes.Decoded(m.entries)
		for _, entry := range m.entries { // A library's map may hold CEL values, such as a list's items.
			if value, ok := entry.(ref.Val); ok && size <= sizes.Limit {
				size += wholeSize(value)
			}
		}
		return size
	})
}

// deepSize measures a value and what it holds, each time that it holds it. The maps of decoded
// objects are left to ofObject. It stops counting soon after the limit.
func deepSize(value ref.Val, ofObject func(*orderedMap) int) int {
	switch value := value.(type) {
	case *orderedMap:
		return ofObject(value)
	case *types.Optional:
		if value.HasValue() {
			return sizes.Element + deepSize(value.GetValue(), ofObject)
		}
	case *mutation.JSONPatchVal:
		size := sizes.Entry + len(value.Op) + len(value.Path) + len(value.From)
		if value.Val != nil {
			size += deepSize(value.Val, ofObject)
		}
		return size
	case *dynamic.ObjectVal:
		size := sizes.Map
		for name, field := range fieldsOf(value) {
			if size <= sizes.Limit {
				size += sizes.Entry + len(name) + deepSize(field, ofObject)
			}
		}
		return size
	case traits.Iterable:
		size := ownSize(value.(ref.Val))
		entries, isMap := value.(traits.Mapper)
		for items := value.Iterator(); size <= sizes.Limit && items.HasNext() == types.True; {
			item := items.Next()
			size += deepSize(item, ofObject)
			if isMap {
				size += deepSize(entries.Get(item), ofObject)
			}
		}
		return size
	}
	return ownSize(value)
}

// fieldsOf reads a private field. The library offers only a deep copy, which is what must be
// measured before it is made.
func fieldsOf(object *dynamic.ObjectVal) map[string]ref.Val {
	field := reflect.ValueOf(object).Elem().FieldByName("fields")
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(map[string]ref.Val)
}
