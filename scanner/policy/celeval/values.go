package celeval

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// adapter gives decoded objects to CEL without copying them.
type adapter struct {
	rest    types.Adapter
	guarded bool
	// lookedUp is set for the values of another object than the judged one.
	lookedUp bool
}

func (a *adapter) NativeToValue(native any) ref.Val {
	switch value := native.(type) {
	case string:
		if a.guarded {
			guard(len(value), quickBytes)
		}
		return types.String(value)
	case map[string]any:
		if a.guarded {
			guard(len(value), quickElements)
		}
		return &orderedMap{types.NewStringInterfaceMap(a, value), value, a.lookedUp}
	case []any:
		if a.guarded {
			guard(len(value), quickElements)
		}
		return types.NewDynamicList(a, value)
	case ref.Val:
		return value
	case lookedUp:
		content, err := value.world.Content(value.object)
		if err != nil {
			return types.WrapErr(err)
		}
		return a.NativeToValue(content)
	}
	return a.rest.NativeToValue(native)
}

// orderedMap iterates by key, so that a message built from a map is the same at every scan.
type orderedMap struct {
	traits.Mapper
	entries  map[string]any
	lookedUp bool
}

func (m *orderedMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(m.entries))).Iterator()
}

func (m *orderedMap) IsZeroValue() bool { return len(m.entries) == 0 }

// Value gives CEL a decoded value.
func Value(native any) ref.Val {
	return (&adapter{rest: types.DefaultTypeAdapter}).NativeToValue(native)
}

type lookedUp struct {
	world  *policy.World
	object *snapshot.Object
}

// Objects gives CEL a list of objects, each decoded only if an expression looks into it.
func Objects(world *policy.World, objects []*snapshot.Object) traits.Lister {
	lazy := make([]lookedUp, len(objects))
	for i, object := range objects {
		lazy[i] = lookedUp{world, object}
	}
	return types.NewDynamicList(&adapter{rest: types.DefaultTypeAdapter, lookedUp: true}, lazy)
}

// JSON encodes a CEL value.
func JSON(value ref.Val) ([]byte, error) {
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return nil, err
	}
	return json.Marshal(native.(*structpb.Value).AsInterface())
}

// Decoded gives a CEL value as maps, lists and scalars.
func Decoded(value ref.Val) (any, error) {
	if m, ok := value.(*orderedMap); ok {
		return m.entries, nil
	}
	encoded, err := JSON(value)
	if err != nil {
		return nil, err
	}
	var decoded any
	err = utiljson.Unmarshal(encoded, &decoded)
	return decoded, err
}

// PatchStep is one JSONPatch value.
type PatchStep struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// PatchType is the type of an expression that gives a JSON patch.
func PatchType() *cel.Type { return cel.ListType(cel.ObjectType("JSONPatch")) }

// PatchSteps reads a list of JSONPatch values.
func PatchSteps(value ref.Val) ([]PatchStep, error) {
	list, ok := value.(traits.Lister)
	if !ok {
		return nil, errors.New("the expression must give a list of JSONPatch")
	}
	var steps []PatchStep
	for items := list.Iterator(); items.HasNext() == types.True; {
		item, ok := items.Next().(*mutation.JSONPatchVal)
		if !ok {
			return nil, errors.New("the expression must give a list of JSONPatch")
		}
		step := PatchStep{Op: item.Op, Path: item.Path, From: item.From}
		var err error
		if object, ok := item.Val.(*dynamic.ObjectVal); ok {
			err = object.CheckTypeNamesMatchFieldPathNames()
		}
		if err == nil && item.Val != nil {
			step.Value, err = JSON(item.Val)
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// Opaque carries a Go value through CEL, for the functions of a library to take out again.
type Opaque[T comparable] struct {
	Name string
	Held T
}

// ConvertToNative refuses, as the value means nothing outside its library.
func (o Opaque[T]) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a value of type " + o.Name + " cannot be converted")
}

// ConvertToType gives only the value's type.
func (o Opaque[T]) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return cel.OpaqueType(o.Name)
	}
	return types.NewErr("a value of type %s cannot be converted", o.Name)
}

// Equal compares what is held.
func (o Opaque[T]) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(o)) }

// Type is the opaque type of that name.
func (o Opaque[T]) Type() ref.Type { return cel.OpaqueType(o.Name) }

// Value returns what is held.
func (o Opaque[T]) Value() any { return o.Held }
