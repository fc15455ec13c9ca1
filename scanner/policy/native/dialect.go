package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/access/exposure"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const lookupType = "assay.Lookup"

// byWorkload picks an expression by the keys that lead to the pod in the object's kind.
func byWorkload(at func(podPath []string) string, otherwise string) string {
	var expressions []string
	kinds := map[string][]string{}
	for _, workload := range snapshot.Workloads() {
		expression := at(workload.PodPath)
		if kinds[expression] == nil {
			expressions = append(expressions, expression)
		}
		kinds[expression] = append(kinds[expression], "'"+workload.Kind+"'")
	}
	var choice strings.Builder
	for _, expression := range expressions {
		fmt.Fprintf(&choice, "object.kind in [%s] ? %s : ", strings.Join(kinds[expression], ", "), expression)
	}
	return choice.String() + otherwise
}

func podTemplateAt(podPath []string) string {
	return strings.Join(slices.Concat([]string{"object"}, podPath), ".")
}

func podSpecPathAt(podPath []string) string {
	return "'/" + strings.Join(slices.Concat(podPath, []string{"spec"}), "/") + "'"
}

func additions() celeval.Additions {
	text := cel.StringType
	objects := cel.ListType(cel.DynType)
	function := func(name string, result *cel.Type, find func(lookup, []ref.Val) ([]*snapshot.Object, error), more ...*cel.Type) cel.EnvOption {
		arguments := append([]*cel.Type{cel.OpaqueType(lookupType), text, text}, more...)
		return cel.Function(name, cel.MemberOverload("lookup_"+name, arguments, result, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			l := lookup{Input: args[0].Value().(*policy.Input)}
			l.question.GroupVersionResource = schema.ParseGroupResource(args[1].Value().(string)).WithVersion("")
			l.question.Namespace = args[2].Value().(string)
			found, err := find(l, args[3:])
			name := l.question.GroupResource()
			if err == nil && l.Catalog().Resource(name) == nil && scheme.Scheme.IsGroupRegistered(name.Group) {
				err = fmt.Errorf("there is no resource %q", name) // An empty list would hide the slip.
			}
			switch {
			case err != nil:
				return types.WrapErr(err)
			case result == objects:
				return celeval.Objects(l.World, found)
			case len(found) == 0:
				return types.NullValue
			}
			return celeval.Objects(l.World, found).Get(types.IntZero)
		})))
	}
	return celeval.Additions{
		Patches:   true,
		Functions: functions(),
		Shorthands: [][2]string{
			{"podTemplate", byWorkload(podTemplateAt, "dyn(null)")},
			{"podSpec", "podTemplate.spec"},
			{"podLabels", "podTemplate.?metadata.?labels.orValue({})"},
			{"podSpecPath", byWorkload(podSpecPathAt, "''")},
			{"containers", "podSpec.?initContainers.orValue([]) + podSpec.?containers.orValue([]) + podSpec.?ephemeralContainers.orValue([])"},
		},
		Options: append(rbacFunctions(),
			ext.Bindings(), cel.Variable("lookup", cel.OpaqueType(lookupType)), cel.Variable("now", cel.TimestampType),
			function("get", cel.DynType, lookup.get, text),
			function("list", objects, lookup.list),
			function("where", objects, lookup.where, text, text),
			function("labelled", objects, lookup.labelled, cel.DynType),
			function("selecting", objects, lookup.selecting, text, cel.DynType),
			cel.Function("isPublicLoadBalancer", cel.Overload("isPublicLoadBalancer", []*cel.Type{cel.DynType}, cel.BoolType, cel.UnaryBinding(isPublicLoadBalancer))),
		),
	}
}

// functions says which fields the functions that take objects read, and which functions give objects.
func functions() map[string]celeval.Function {
	all := map[string]celeval.Function{
		"lookup.get":  {Gives: func(object *fields.Shape) *fields.Shape { return object }},
		"rbac.whoCan": {},
		"isPublicLoadBalancer": {Reads: func(string) *fields.Set {
			reads := &fields.Set{}
			reads.Field("spec").Whole()
			reads.Field("metadata", "annotations").Whole()
			return reads
		}},
	}
	for name := range strings.FieldsSeq("lookup.list lookup.where lookup.labelled lookup.selecting rbac.clusterBindings") {
		all[name] = celeval.Function{Gives: fields.CollectionOf}
	}
	for name := range strings.FieldsSeq("rbac.rights rbac.allowsAll rbac.rulesOf rbac.isDefault rbac.holders rbac.explain") {
		all[name] = celeval.Function{Reads: rbacReads}
	}
	return all
}

func isPublicLoadBalancer(value ref.Val) ref.Val {
	decoded, err := celeval.Decoded(value)
	content, isObject := decoded.(map[string]any)
	if err != nil || !isObject {
		return types.NewErr("isPublicLoadBalancer needs a Service")
	}
	// A field that is absent or null reads as empty.
	kind, _, _ := unstructured.NestedString(content, "spec", "type")
	class, _, _ := unstructured.NestedString(content, "spec", "loadBalancerClass")
	ranges, _, _ := unstructured.NestedStringSlice(content, "spec", "loadBalancerSourceRanges")
	annotations, _, _ := unstructured.NestedNullCoercingStringMap(content, "metadata", "annotations")
	return types.Bool(kind == "LoadBalancer" && exposure.IsPublicLoadBalancer(class, ranges, annotations))
}

func extras(in *policy.Input) func(string) ref.Val {
	return func(name string) ref.Val {
		switch name {
		case "lookup":
			return celeval.Opaque[*policy.Input]{Name: lookupType, Held: in}
		case "rbac":
			return celeval.Opaque[*policy.Input]{Name: rbacType, Held: in}
		case "now":
			return types.Timestamp{Time: in.Now().UTC()}
		}
		return nil
	}
}

// lookupCall is what is known of a lookup before it runs.
type lookupCall struct {
	resource  schema.GroupResource
	namespace celeval.Arg
}

func lookupCalls(usage celeval.Usage) ([]lookupCall, error) {
	var calls []lookupCall
	for _, call := range usage.Calls {
		if call.Receiver == "rbac" {
			calls = append(calls, rbacLookups(call)...)
		}
		if call.Receiver != "lookup" {
			continue
		}
		if !call.Args[0].Constant {
			return nil, errors.New("lookup." + call.Function + " needs its resource as a literal, so that the scan knows what to read")
		}
		calls = append(calls, lookupCall{schema.ParseGroupResource(call.Args[0].Text), call.Args[1]})
	}
	return calls, nil
}

// lookup answers one call, for a resource in a namespace.
type lookup struct {
	*policy.Input
	question policy.Question
}

func (l lookup) list([]ref.Val) ([]*snapshot.Object, error) { return l.Ask(l.question) }

func (l lookup) get(args []ref.Val) ([]*snapshot.Object, error) {
	l.question.Name = args[0].Value().(string)
	if l.question.Name == "" {
		return nil, nil
	}
	return l.Ask(l.question)
}

func (l lookup) filed(index snapshot.Index, key string) ([]*snapshot.Object, error) {
	l.question.Index = index
	l.question.Key = key
	return l.Ask(l.question)
}

func (l lookup) where(args []ref.Val) ([]*snapshot.Object, error) {
	return l.filed(fieldIndex(args[0].Value().(string)), args[1].Value().(string))
}

// labelled finds the objects that a selector selects, among those that have its rarest label.
func (l lookup) labelled(args []ref.Val) ([]*snapshot.Object, error) {
	decoded, err := celeval.Decoded(args[0])
	if err != nil {
		return nil, err
	}
	selector, exact, err := parseSelector(decoded)
	if err != nil {
		return nil, err
	}
	var candidates []*snapshot.Object
	if len(exact) == 0 {
		candidates, err = l.list(nil)
	}
	for i, key := range slices.Sorted(maps.Keys(exact)) {
		having, err := l.filed(labelIndex{}, key+"="+exact[key])
		if err != nil {
			return nil, err
		}
		if i == 0 || len(having) < len(candidates) {
			candidates = having
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(o *snapshot.Object) bool { return !selector.Matches(labels.Set(o.Labels)) }), err
}

// selecting finds the objects whose selector, at a path, selects the given labels.
func (l lookup) selecting(args []ref.Val) ([]*snapshot.Object, error) {
	decoded, err := celeval.Decoded(args[1])
	if err != nil {
		return nil, err
	}
	index := selectorIndex(args[0].Value().(string))
	set := fields.Texts(decoded)
	keys := []string{""}
	for key, value := range set {
		keys = append(keys, key+"="+value)
	}
	var found []*snapshot.Object
	for _, key := range keys {
		candidates, err := l.filed(index, key)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			if index.selectorOf(l.World, candidate).Matches(labels.Set(set)) {
				found = append(found, candidate)
			}
		}
	}
	slices.SortFunc(found, snapshot.Compare)
	return found, nil
}
