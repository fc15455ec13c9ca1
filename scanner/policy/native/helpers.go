package native

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/scanner/access/nodepath"
	"github.com/kubeassay/assay/scanner/credential"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// helper is a function that gives CEL something that assay knows, and that CEL could work out only
// slowly or not at all.
type helper struct {
	// receiver is the name that it is called on. One that has a receiver answers for the judged
	// object's namespace, and one that has none gets no input.
	receiver, name string
	arguments      []*cel.Type
	result         *cel.Type
	// reads is what it reads of its first argument. Nil is everything.
	reads   func(kind string) *fields.Set
	lookups func(*snapshot.Catalog) []policy.Lookup
	// lookupReads is what it reads of the objects that it looks up, besides their labels.
	lookupReads func() *fields.Set
	call        func(in *policy.Input, args []ref.Val) (ref.Val, error)
}

func helpers() []helper { return slices.Concat(textHelpers(), networkHelpers(), workloadHelpers()) }

func textHelpers() []helper {
	text := cel.StringType
	ofPath := func(name string, holds func(string) bool) helper {
		return helper{name: name, arguments: []*cel.Type{text}, result: cel.BoolType, call: func(_ *policy.Input, args []ref.Val) (ref.Val, error) {
			return types.Bool(holds(args[0].Value().(string))), nil
		}}
	}
	return []helper{
		ofPath("holdsRuntimeSocket", nodepath.HoldsRuntimeSocket),
		ofPath("isSensitivePath", nodepath.IsSensitive),
		{name: "holdsCredential", arguments: []*cel.Type{text, text}, result: cel.BoolType, call: holdsCredential},
		{name: "credentialsInCommand", arguments: []*cel.Type{cel.ListType(cel.DynType)}, result: cel.ListType(text), call: credentialsInCommand},
	}
}

func holdsCredential(_ *policy.Input, args []ref.Val) (ref.Val, error) {
	value := args[1].Value().(string)
	return types.Bool(credential.IsSetting(args[0].Value().(string), value) || len(credential.InText(value)) > 0), nil
}

func credentialsInCommand(_ *policy.Input, args []ref.Val) (ref.Val, error) {
	arguments, err := stringsOf(args[0])
	if err != nil {
		return nil, errors.New("credentialsInCommand needs a list of strings") // The cause may quote one.
	}
	return stringList(credential.InCommand(arguments)), nil
}

func receiverType(name string) string { return "assay." + name }

func helperFunctions() []cel.EnvOption {
	var options []cel.EnvOption
	for _, name := range []string{networkName, workloadsName} {
		options = append(options, cel.Variable(name, cel.OpaqueType(receiverType(name))))
	}
	for _, h := range helpers() {
		overload := cel.Overload(h.name, h.arguments, h.result, cel.FunctionBinding(h.invoke))
		if h.receiver != "" {
			arguments := slices.Concat([]*cel.Type{cel.OpaqueType(receiverType(h.receiver))}, h.arguments)
			overload = cel.MemberOverload(h.receiver+"_"+h.name, arguments, h.result, cel.FunctionBinding(h.invoke))
		}
		options = append(options, cel.Function(h.name, overload))
	}
	return options
}

func (h helper) invoke(args ...ref.Val) ref.Val {
	var in *policy.Input
	if h.receiver != "" {
		in = args[0].Value().(*policy.Input)
		args = args[1:]
	}
	value, err := h.call(in, args)
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}

// helpersCalled lists the helpers with a receiver among some calls.
func helpersCalled(usage celeval.Usage) (called []helper) {
	for _, call := range usage.Calls {
		if call.Receiver == networkName || call.Receiver == workloadsName {
			called = append(called, slices.DeleteFunc(helpers(), func(h helper) bool { return h.name != call.Function })...)
		}
	}
	return called
}

// reading is for a helper that reads some paths, such as "spec.rules", and some annotations of an object.
func reading(paths string, annotations ...string) func(string) *fields.Set {
	return func(string) *fields.Set {
		reads := &fields.Set{}
		for path := range strings.FieldsSeq(paths) {
			reads.Field(strings.Split(path, ".")...).Whole()
		}
		for _, key := range annotations {
			reads.Field("metadata", "annotations", key)
		}
		return reads
	}
}

func objectArgument(value ref.Val) (*unstructured.Unstructured, error) {
	decoded, err := celeval.Decoded(value)
	content, isObject := decoded.(map[string]any)
	if err != nil || !isObject {
		return nil, errors.New("the function needs an object")
	}
	return &unstructured.Unstructured{Object: content}, nil
}

// inOwnNamespace and everywhere give what a plan must list for a helper to read some types.
func inOwnNamespace(list ...*snapshot.Type) []policy.Lookup {
	lookups := everywhere(list...)
	for i := range lookups {
		lookups[i].Local = true
	}
	return lookups
}

func everywhere(list ...*snapshot.Type) (lookups []policy.Lookup) {
	for _, t := range list {
		if t != nil {
			lookups = append(lookups, policy.Lookup{Type: t, Version: t.Versions[0]})
		}
	}
	return lookups
}

// derivedKey names what is made of one answer, whose list of objects all who ask get.
type derivedKey[T any] struct {
	first  **snapshot.Object
	length int
}

// derive makes a T of the objects of each type in a namespace, or in all for "". It does so once a
// scan for each T, and leaves out the types that have no objects.
func derive[T any](in *policy.Input, list []*snapshot.Type, namespace string, build func([]*snapshot.Object) T) ([]T, error) {
	var derived []T
	for _, t := range list {
		if t == nil {
			continue
		}
		objects, err := in.Ask(policy.Question{Need: t.Need("", namespace)})
		if err != nil {
			return nil, err
		}
		if len(objects) > 0 {
			derived = append(derived, policy.Shared(in.World, derivedKey[T]{&objects[0], len(objects)}, func() T { return build(objects) }))
		}
	}
	return derived, nil
}

// readEach passes over the objects that cannot be read, as their controllers cannot read them either.
func readEach[T any](objects []*snapshot.Object, read func(*snapshot.Object) (*T, error)) (all []*T) {
	for _, object := range objects {
		if one, err := read(object); err == nil {
			all = append(all, one)
		}
	}
	return all
}

// readAll is derive for a plain list of facts.
func readAll[T any](in *policy.Input, list []*snapshot.Type, read func(*snapshot.Object) (*T, error)) ([]*T, error) {
	derived, err := derive(in, list, "", func(objects []*snapshot.Object) []*T { return readEach(objects, read) })
	return slices.Concat(derived...), err
}
