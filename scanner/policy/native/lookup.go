package native

import (
	"cmp"
	"errors"
	"fmt"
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

// filedAt is filed for an index by a path. A table keeps its indexes for as long as it lasts, so
// those of computed paths go into a table that ends with the scan.
func (l lookup) filedAt(path string, index snapshot.Index, key string) ([]*snapshot.Object, error) {
	if slices.Contains(l.asker.paths.used, path) {
		return l.filed(index, key)
	}
	inThisScan := policy.Shared(l.World, l.asker, func() *pathSet { return &pathSet{used: slices.Clone(l.asker.paths.used)} })
	if !inThisScan.admit(path) {
		l.DoNotReuse() // The next scan may meet fewer.
		return nil, errTooManyPaths()
	}
	objects, err := l.list(nil)
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	table := policy.Shared(l.World, derivedKey[snapshot.Table]{&objects[0], len(objects)}, func() *snapshot.Table { return &snapshot.Table{Objects: objects} })
	found, err := table.Find(index, "", key)
	if err != nil {
		return nil, l.Unknown(l.question.Need.String(), err.Error())
	}
	return found, nil
}

// Each path has all objects decoded once more, and gets an index of its own.
const (
	mostPaths   = 32
	longestPath = 256
)

func errTooManyPaths() error {
	return fmt.Errorf("a policy may look up by at most %d different paths of %d bytes each", mostPaths, longestPath)
}

// pathSet has the paths that one policy looks up by.
type pathSet struct {
	mutex sync.Mutex
	used  []string
}

func (s *pathSet) admit(path string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if slices.Contains(s.used, path) {
		return true
	}
	if len(s.used) == mostPaths || len(path) > longestPath {
		return false
	}
	s.used = append(s.used, path)
	return true
}

func (l lookup) where(args []ref.Val) ([]*snapshot.Object, error) {
	path := args[0].Value().(string)
	return l.filedAt(path, fieldIndex(path), shortKey(args[1].Value().(string)))
}

func (l lookup) labelled(args []ref.Val) ([]*snapshot.Object, error) {
	selector, err := selectorArgument(args[0])
	if err != nil {
		return nil, err
	}
	return l.selectedBy(selector)
}

func (l lookup) selectedBy(selector labels.Selector) ([]*snapshot.Object, error) {
	candidates, err := l.candidates(selector)
	selected := slices.DeleteFunc(slices.Clone(candidates), func(o *snapshot.Object) bool { return !selector.Matches(labels.Set(o.Labels)) })
	slices.SortStableFunc(selected, snapshot.Compare)
	return selected, err
}

// candidates gives every object that a selector selects, and few others.
func (l lookup) candidates(selector labels.Selector) ([]*snapshot.Object, error) {
	choices := requiredLabels(selector)
	if len(choices) == 0 {
		return l.list(nil)
	}
	var failure error
	found := withRarest(choices, func(label string) []*snapshot.Object {
		having, err := l.filed(labelIndex{}, label)
		failure = cmp.Or(failure, err)
		return having
	})
	return found, failure
}

// selecting finds the objects whose selector, at a path, selects the given labels.
func (l lookup) selecting(args []ref.Val) ([]*snapshot.Object, error) {
	decoded, err := celeval.Decoded(args[1])
	if err != nil {
		return nil, err
	}
	index := selectorIndex(args[0].Value().(string))
	set := fields.Texts(decoded)
	var found []*snapshot.Object
	for _, key := range append(labelKeys(set), "") {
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
