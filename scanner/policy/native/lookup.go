package native

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const lookupType = "assay.Lookup"

// lookupFunctions gives CEL other objects, through the name lookup.
func lookupFunctions() []cel.EnvOption {
	text := cel.StringType
	objects := cel.ListType(cel.DynType)
	function := func(name string, result *cel.Type, find func(lookup, []ref.Val) ([]*snapshot.Object, error), more ...*cel.Type) cel.EnvOption {
		arguments := append([]*cel.Type{cel.OpaqueType(lookupType), text, text}, more...)
		return cel.Function(name, cel.MemberOverload("lookup_"+name, arguments, result, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			l := args[0].Value().(lookup)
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
	return []cel.EnvOption{
		cel.Variable("lookup", cel.OpaqueType(lookupType)),
		function("get", cel.DynType, lookup.get, text),
		function("list", objects, lookup.list),
		function("where", objects, lookup.where, text, text),
		function("labelled", objects, lookup.labelled, cel.DynType),
		function("selecting", objects, lookup.selecting, text, cel.DynType),
	}
}

// lookupCall is what is known of a lookup before it runs.
type lookupCall struct {
	resource  schema.GroupResource
	namespace celeval.Arg
	// path is that of where or selecting, if the policy spells it out.
	path string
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
		described := lookupCall{resource: schema.ParseGroupResource(call.Args[0].Text), namespace: call.Args[1]}
		if call.Function == "where" || call.Function == "selecting" {
			described.path = call.Args[2].Text
		}
		calls = append(calls, described)
	}
	return calls, nil
}

// lookup answers one call, for a resource in a namespace.
type lookup struct {
	*policy.Input
	asker    *auditPolicy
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

// filedAt is filed for an index by a path. Each new path has all objects decoded, and a table keeps
// its indexes. So a policy may compute only a few, and their indexes end with the scan.
func (l lookup) filedAt(path string, index snapshot.Index, key string) ([]*snapshot.Object, error) {
	if slices.ContainsFunc(l.asker.lookups, func(call lookupCall) bool { return call.path == path }) {
		return l.filed(index, key)
	}
	if !policy.Shared(l.World, l.asker, func() *computedPaths { return &computedPaths{} }).admit(path) {
		l.DoNotReuse() // The next scan may meet fewer.
		return nil, fmt.Errorf("a policy may compute at most %d paths of %d bytes to look up by; spell them out", mostComputedPaths, longestComputedPath)
	}
	objects, err := l.list(nil)
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	table := policy.Shared(l.World, derivedKey[snapshot.Table]{&objects[0], len(objects)}, func() *snapshot.Table { return &snapshot.Table{Objects: objects} })
	return table.Find(index, "", key)
}

const (
	mostComputedPaths   = 16
	longestComputedPath = 256
)

// computedPaths are those that one policy has used in one scan.
type computedPaths struct {
	mutex sync.Mutex
	paths []string
}

func (c *computedPaths) admit(path string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if slices.Contains(c.paths, path) {
		return true
	}
	if len(c.paths) == mostComputedPaths || len(path) > longestComputedPath {
		return false
	}
	c.paths = append(c.paths, path)
	return true
}

func (l lookup) where(args []ref.Val) ([]*snapshot.Object, error) {
	path := args[0].Value().(string)
	return l.filedAt(path, fieldIndex(path), args[1].Value().(string))
}

func (l lookup) labelled(args []ref.Val) ([]*snapshot.Object, error) {
	selector, exact, err := selectorArgument(args[0])
	if err != nil {
		return nil, err
	}
	return l.selectedBy(selector, exact)
}

// selectedBy finds the objects that a selector selects, among those that have its rarest label.
func (l lookup) selectedBy(selector labels.Selector, exact map[string]string) (candidates []*snapshot.Object, err error) {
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
		candidates, err := l.filedAt(string(index), index, key)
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
