package kyverno

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const (
	resourceType = "kyverno.resource"
	gvrType      = "kyverno.gvr"
)

// resources is the value of `resource`: lookups in the snapshot, held to a tenant's namespace if set.
type resources struct {
	in     *policy.Input
	tenant string
}

// resourceLibrary declares the calls in both of Kyverno's spellings. A namespaced policy's take no namespace.
func resourceLibrary(namespaced bool) []cel.EnvOption {
	text, receiver, gvr := cel.StringType, cel.OpaqueType(resourceType), cel.OpaqueType(gvrType)
	options := []cel.EnvOption{cel.Variable("resource", receiver)}
	declare := func(name string, result *cel.Type, call func(resources, []ref.Val) ref.Val, signatures ...[]*cel.Type) {
		for _, spelling := range []string{name, strings.ToLower(name[:1]) + name[1:]} {
			for i, arguments := range signatures {
				options = append(options, cel.Function(spelling, cel.MemberOverload(fmt.Sprint("resource_", spelling, i), append([]*cel.Type{receiver}, arguments...), result,
					cel.FunctionBinding(func(args ...ref.Val) ref.Val { return call(args[0].Value().(resources), args[1:]) }))))
			}
		}
	}
	located := func(more ...*cel.Type) [][]*cel.Type {
		if !namespaced {
			more = append([]*cel.Type{text}, more...)
		}
		return [][]*cel.Type{append([]*cel.Type{text, text}, more...), append([]*cel.Type{gvr}, more...)}
	}
	declare("Get", cel.DynType, resources.get, located(text)...)
	declare("List", cel.DynType, resources.list, append(located(), located(cel.MapType(text, text))...)...)
	declare("ToGVR", gvr, resources.toGVR, []*cel.Type{text, text})
	declare("Post", cel.DynType, func(resources, []ref.Val) ref.Val { return types.NewErr("assay never writes to a cluster") },
		[]*cel.Type{text, text, cel.DynType}, []*cel.Type{text, text, text, cel.DynType})
	return options
}

// resourceFunctions says which calls give objects. A list has them under its key items.
func resourceFunctions() map[string]celeval.Function {
	get := celeval.Function{Gives: func(object *fields.Shape) *fields.Shape { return object }}
	list := celeval.Function{Gives: func(object *fields.Shape) *fields.Shape { return fields.CollectionOf(fields.CollectionOf(object)) }}
	return map[string]celeval.Function{
		"resource.Get": get, "resource.get": get, "resource.List": list, "resource.list": list, "resource.ToGVR": {}, "resource.toGVR": {},
	}
}

// question reads the resource and namespace at the start of a call's arguments, and returns the rest.
func (r resources) question(args []ref.Val) (policy.Question, []ref.Val, error) {
	var q policy.Question
	if gvr, ok := args[0].Value().(schema.GroupVersionResource); ok {
		q.GroupVersionResource = gvr
		args = args[1:]
	} else {
		q.GroupVersionResource = resourceOf(args[0].Value().(string), args[1].Value().(string))
		args = args[2:]
	}
	q.Namespace = r.tenant
	if r.tenant == "" {
		q.Namespace = args[0].Value().(string)
		args = args[1:]
	}
	if t := r.in.Catalog().Resource(q.GroupResource()); t != nil && !t.Namespaced && r.tenant != "" {
		return q, nil, errOutsideTenant
	}
	return q, args, nil
}

var errOutsideTenant = errors.New("a namespaced policy cannot read cluster-scoped objects")

func resourceOf(apiVersion, plural string) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource(strings.TrimSuffix(plural, "/status"))
}

func (r resources) get(args []ref.Val) ref.Val {
	q, rest, err := r.question(args)
	if err != nil {
		return types.NullValue
	}
	q.Name = rest[0].Value().(string)
	if q.Name == "" {
		return types.NewErr("failed to get resource: the name is empty")
	}
	found, err := r.in.Ask(q)
	switch {
	case err != nil:
		return types.WrapErr(err)
	case len(found) == 0:
		return types.NullValue
	}
	return celeval.Objects(r.in.World, found).Get(types.IntZero)
}

func (r resources) list(args []ref.Val) ref.Val {
	q, rest, err := r.question(args)
	var found []*snapshot.Object
	if err == nil {
		found, err = r.in.Ask(q)
	}
	if catalog := r.in.Catalog(); err == nil && catalog.HoldsReferenced && catalog.Resource(q.GroupResource()) == nil {
		err = fmt.Errorf("failed to list resource: the cluster does not serve %s", q.GroupResource())
	}
	if err == nil && len(rest) > 0 {
		var decoded any
		decoded, err = celeval.Decoded(rest[0])
		selector := labels.SelectorFromValidatedSet(fields.Texts(decoded))
		found = slices.DeleteFunc(slices.Clone(found), func(o *snapshot.Object) bool { return !selector.Matches(labels.Set(o.Labels)) })
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return celeval.Value(map[string]any{"apiVersion": q.GroupVersion().String(), "kind": "List", "metadata": map[string]any{}, "items": celeval.Objects(r.in.World, found)})
}

func (r resources) toGVR(args []ref.Val) ref.Val {
	kind := schema.FromAPIVersionAndKind(args[0].Value().(string), args[1].Value().(string))
	t := r.in.Catalog().Kind(kind.Group, kind.Kind)
	if t == nil {
		return types.NewErr("failed to map kind to resource: %s is not served", kind.GroupKind())
	}
	return celeval.Opaque[schema.GroupVersionResource]{Name: gvrType, Held: t.WithVersion(kind.Version)}
}

// needs is what some checks use beyond the object.
type needs struct {
	namespace bool
	// tenant is the one namespace that a namespaced policy may read.
	tenant string
	reads  []read
	// outside says why they cannot be run from a snapshot, if so.
	outside string
}

// read is a call of resource.Get or resource.List. It names either a resource or a kind.
type read struct {
	resource  schema.GroupVersionResource
	kind      string
	namespace celeval.Arg
}

func needsOf(checks *celeval.Checks, tenant string) needs {
	verdicts, messages := checks.Usage("")
	n := needs{namespace: checks.ReadsNamespace(), tenant: tenant}
	for _, call := range slices.Concat(verdicts.Calls, messages.Calls) {
		switch name := strings.ToLower(call.Function); {
		case call.Receiver == "http" || call.Receiver == "globalContext" || call.Receiver == "image" || call.Receiver == "resource" && name == "post":
			n.outside = "it calls " + call.Receiver + "." + call.Function + ", which needs the network"
		case name == "random" || name == "random.random":
			n.outside = "it calls random, so its verdicts would change by chance"
		case call.Receiver == "resource" && name != "togvr":
			r, known := readOf(call.Args, tenant)
			n.reads = append(n.reads, r)
			if !known {
				n.outside = "it computes which resource to look up, so the scan cannot know what to read"
			} else if strings.Contains(r.resource.Resource, "/") {
				n.outside = "it looks up the subresource " + r.resource.Resource + ", which only an API server can give"
			}
		}
	}
	return n
}

func readOf(args []celeval.Arg, tenant string) (r read, known bool) {
	naming := args
	if mapped := args[0].Call; mapped != nil && strings.EqualFold(mapped.Function, "ToGVR") && len(mapped.Args) == 2 {
		naming = mapped.Args
		args = args[1:]
		r.kind = mapped.Args[1].Text
	} else if len(args) >= 2 && args[0].Constant {
		args = args[2:]
	}
	if len(naming) < 2 || !naming[0].Constant || !naming[1].Constant || tenant == "" && len(args) == 0 {
		return r, false
	}
	r.resource = resourceOf(naming[0].Text, naming[1].Text)
	r.namespace = celeval.Arg{Text: tenant}
	if tenant == "" {
		r.namespace = args[0]
	}
	return r, true
}

func (n needs) lookups(catalog *snapshot.Catalog) []policy.Lookup {
	var lookups []policy.Lookup
	if n.namespace {
		lookups = policy.NamespaceLookup(catalog)
	}
	for _, r := range n.reads {
		t := catalog.Resource(r.resource.GroupResource())
		if r.kind != "" {
			t = catalog.Kind(r.resource.Group, r.kind)
		}
		if t != nil && (t.Namespaced || n.tenant == "") {
			lookups = append(lookups, r.namespace.Lookup(t, t.VersionOrPreferred(r.resource.Version)))
		}
	}
	return lookups
}
