package native

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const rbacType = "assay.RBAC"

// rbacFunctions gives CEL the RBAC resolver, as the name rbac.
func rbacFunctions() []cel.EnvOption {
	text := cel.StringType
	texts := cel.ListType(text)
	object := cel.DynType
	overload := func(id string, call func(rbacCall, []ref.Val) (ref.Val, error), result *cel.Type, arguments ...*cel.Type) cel.FunctionOpt {
		arguments = append([]*cel.Type{cel.OpaqueType(rbacType)}, arguments...)
		return cel.MemberOverload("rbac_"+id, arguments, result, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			value, err := call(rbacCall{rbac.Lookup{Input: args[0].Value().(*policy.Input)}}, args[1:])
			if err != nil {
				return types.WrapErr(err)
			}
			return value
		}))
	}
	return []cel.EnvOption{
		cel.Variable("rbac", cel.OpaqueType(rbacType)),
		cel.Function("rights",
			overload("rights", rbacCall.rights, texts, object, texts, texts),
			overload("rights_on", rbacCall.rights, texts, object, texts, texts, text)),
		cel.Function("allowsAll", overload("allowsAll", rbacCall.allowsAll, cel.BoolType, object)),
		cel.Function("rulesOf", overload("rulesOf", rbacCall.rulesOf, cel.ListType(cel.MapType(text, texts)), object)),
		cel.Function("isDefault", overload("isDefault", rbacCall.isDefault, cel.BoolType, object, texts)),
		cel.Function("holders", overload("holders", rbacCall.holders, texts, object)),
		cel.Function("explain", overload("explain", rbacCall.explain, text, object, texts)),
		cel.Function("clusterBindings", overload("clusterBindings", rbacCall.clusterBindings, cel.ListType(object), text, text)),
		cel.Function("clusterRoles", overload("clusterRoles", rbacCall.clusterRoles, texts, text, text, texts)),
		cel.Function("isBound", overload("isBound", rbacCall.isBound, cel.BoolType, text, text)),
		cel.Function("whoCan", overload("whoCan", rbacCall.whoCan, texts, text, text, text, text)),
	}
}

// rbacLookups lists what a call on rbac may read.
func rbacLookups(call celeval.Call) []lookupCall {
	of := func(resource string, namespace celeval.Arg) lookupCall {
		return lookupCall{schema.GroupResource{Group: rbacv1.GroupName, Resource: resource}, namespace, ""}
	}
	own := celeval.Arg{OwnNamespace: true}
	roles := of("clusterroles", celeval.Arg{})
	bindings := of("clusterrolebindings", celeval.Arg{})
	switch call.Function {
	case "isDefault":
		return nil
	case "holders", "explain":
		return []lookupCall{roles, bindings, of("rolebindings", own)}
	case "clusterBindings":
		return []lookupCall{bindings}
	case "clusterRoles":
		return []lookupCall{roles, bindings}
	case "isBound":
		return []lookupCall{bindings, of("rolebindings", call.Args[0]), of("rolebindings", celeval.Arg{})}
	case "whoCan":
		if namespace := call.Args[2]; !namespace.Constant || namespace.Text != "" {
			return []lookupCall{roles, bindings, of("roles", namespace), of("rolebindings", namespace)}
		}
		return []lookupCall{roles, bindings}
	}
	return []lookupCall{roles, of("roles", own)}
}

// rbacReads is what a call on rbac reads of a role or a binding, where the judged object is of a kind.
func rbacReads(kind string) *fields.Set {
	own, isRBAC := map[string]string{
		"Role": "rules", "ClusterRole": "rules aggregationRule", "RoleBinding": "roleRef subjects", "ClusterRoleBinding": "roleRef subjects",
	}[kind]
	if !isRBAC {
		own = "rules aggregationRule roleRef subjects"
	}
	reads := &fields.Set{}
	for path := range strings.FieldsSeq("apiVersion kind metadata.name metadata.namespace metadata.labels " + own) {
		reads.Field(strings.Split(path, ".")...).Whole()
	}
	return reads
}

// rbacCall answers one call.
type rbacCall struct{ rbac.Lookup }

// roleOrBinding is an argument. One of the first two is set, or else the error.
type roleOrBinding struct {
	role    *rbac.Role
	binding *rbac.Binding
	err     error
}

func readRoleOrBinding(object runtime.Object) (read roleOrBinding) {
	typed, err := rbac.AsV1(object)
	switch {
	case err != nil:
		read.err = err
	case strings.HasSuffix(object.GetObjectKind().GroupVersionKind().Kind, "Binding"):
		read.binding, read.err = rbac.NewBinding(typed)
	default:
		read.role, read.err = rbac.NewRole(typed)
	}
	return read
}

func (c rbacCall) argument(value ref.Val) roleOrBinding {
	decoded, err := celeval.Decoded(value)
	content, isObject := decoded.(map[string]any)
	if err != nil || !isObject {
		return roleOrBinding{err: errors.New("rbac needs a role or a binding")}
	}
	// Most calls are on the judged object itself, which is decoded already.
	if reflect.ValueOf(content).Pointer() == reflect.ValueOf(c.Content()).Pointer() {
		return policy.Form(c.Input, func(in *policy.Input) roleOrBinding { return readRoleOrBinding(in.Decoded()) })
	}
	object := &unstructured.Unstructured{Object: content}
	if object.GetKind() == "ClusterRoleBinding" && fields.At[string](content, "roleRef", "kind") == "ClusterRole" {
		// Checks pass these for every workload, and only the role of a binding is ever asked for.
		return roleOrBinding{binding: &rbac.Binding{Role: rbac.Ref{Name: fields.At[string](content, "roleRef", "name")}}}
	}
	return readRoleOrBinding(object)
}

func (c rbacCall) role(value ref.Val) (*rbac.Role, error) {
	read := c.argument(value)
	if read.binding != nil {
		return nil, errors.New("this function of rbac needs a role, and not a binding")
	}
	return read.role, read.err
}

// rules gives a role's own rules, or all those that a binding grants.
func (c rbacCall) rules(value ref.Val) (rbac.Rules, error) {
	switch read := c.argument(value); {
	case read.err != nil:
		return nil, read.err
	case read.binding != nil:
		return c.Rules(read.binding.Role)
	default:
		return c.OwnRules(read.role)
	}
}

func stringsOf(list ref.Val) ([]string, error) {
	native, err := list.ConvertToNative(reflect.TypeFor[[]string]())
	if err != nil {
		return nil, err
	}
	return native.([]string), nil
}

func stringList(texts []string) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, texts) }

// mostRights bounds the pairs of a verb and a resource in one call, as a list may come from an object.
const mostRights = 10000

func (c rbacCall) rights(args []ref.Val) (ref.Val, error) {
	rules, err := c.rules(args[0])
	verbs, verbsErr := stringsOf(args[1])
	resources, resourcesErr := stringsOf(args[2])
	if err := errors.Join(err, verbsErr, resourcesErr); err != nil {
		return nil, err
	}
	if len(verbs)*len(resources) > mostRights {
		return nil, fmt.Errorf("rbac.rights takes at most %d pairs of a verb and a resource", mostRights)
	}
	var rights []string
	for _, name := range resources {
		resource := rbac.ParseResource(name)
		for _, verb := range verbs {
			if len(args) == 3 {
				if rules.Names(verb, resource).All {
					rights = append(rights, verb+" "+name)
				}
			} else if object := args[3].Value().(string); rules.Allows(rbac.Request{Verb: verb, Resource: resource, Name: object}) {
				rights = append(rights, strings.TrimSpace(verb+" "+name+" "+object))
			}
		}
	}
	return stringList(rights), nil
}

func (c rbacCall) allowsAll(args []ref.Val) (ref.Val, error) {
	rules, err := c.rules(args[0])
	return types.Bool(rules.AllowEverything()), err
}

func (c rbacCall) rulesOf(args []ref.Val) (ref.Val, error) {
	rules, err := c.rules(args[0])
	list := []any{}
	for _, rule := range rules {
		list = append(list, map[string]any{
			"verbs": stringList(rule.Verbs), "apiGroups": stringList(rule.APIGroups), "resources": stringList(rule.Resources),
			"resourceNames": stringList(rule.ResourceNames), "nonResourceURLs": stringList(rule.NonResourceURLs),
		})
	}
	return celeval.Value(list), err
}

func (c rbacCall) isDefault(args []ref.Val) (ref.Val, error) {
	role, err := c.role(args[0])
	if err != nil || !role.IsDefault() {
		return types.False, err
	}
	names, err := stringsOf(args[1])
	return types.Bool(slices.Contains(names, strings.TrimPrefix(role.Namespace+"/"+role.Name, "/"))), err
}

func (c rbacCall) holdersOf(value ref.Val) ([]string, error) {
	role, err := c.role(value)
	if err != nil {
		return nil, err
	}
	return c.Holders(role.Ref)
}

func (c rbacCall) holders(args []ref.Val) (ref.Val, error) {
	holders, err := c.holdersOf(args[0])
	return stringList(holders), err
}

func (c rbacCall) explain(args []ref.Val) (ref.Val, error) {
	holders, err := c.holdersOf(args[0])
	rights, rightsErr := stringsOf(args[1])
	heldBy := "it is held by " + firstFew(holders)
	switch {
	case len(holders) == 0 && c.Catalog().HoldsAll:
		heldBy = "nobody holds it"
	case len(holders) == 0:
		heldBy = "nobody holds it in these files"
	}
	var short []string
	for _, right := range rights {
		short = append(short, withoutBuiltinGroup(right))
	}
	return types.String("(" + firstFew(short) + "); " + heldBy), errors.Join(err, rightsErr)
}

// withoutBuiltinGroup shortens "update clusterroles.rbac.authorization.k8s.io" to "update clusterroles".
func withoutBuiltinGroup(right string) string {
	words := strings.SplitN(right, " ", 3)
	if len(words) < 2 {
		return right
	}
	if resource := rbac.ParseResource(words[1]); resource.Resource != "*" && scheme.Scheme.IsGroupRegistered(resource.Group) {
		resource.Group = ""
		words[1] = resource.String()
	}
	return strings.Join(words, " ")
}

func firstFew(texts []string) string {
	const shown = 3
	if len(texts) <= shown {
		return strings.Join(texts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(texts[:shown], ", "), len(texts)-shown)
}

func (c rbacCall) clusterBindings(args []ref.Val) (ref.Val, error) {
	bindings, err := c.ClusterBindingsOf(rbac.Account(args[0].Value().(string), args[1].Value().(string)))
	return celeval.Objects(c.World, bindings), err
}

func (c rbacCall) clusterRoles(args []ref.Val) (ref.Val, error) {
	rights, err := stringsOf(args[2])
	if err != nil {
		return nil, err
	}
	const mostBytes = 1024 // The list is kept for the scan, for each account.
	if len(strings.Join(rights, " ")) > mostBytes || slices.ContainsFunc(rights, func(right string) bool { return strings.Count(right, " ") != 1 }) {
		return nil, fmt.Errorf("rbac.clusterRoles takes up to %d bytes of rights, each written like 'get secrets'", mostBytes)
	}
	names, err := c.ClusterRolesOf(rbac.Account(args[0].Value().(string), args[1].Value().(string)), rights)
	return stringList(names), err
}

func (c rbacCall) isBound(args []ref.Val) (ref.Val, error) {
	isBound, err := c.IsBound(rbac.Account(args[0].Value().(string), args[1].Value().(string)))
	return types.Bool(isBound), err
}

func (c rbacCall) whoCan(args []ref.Val) (ref.Val, error) {
	text := func(i int) string { return args[i].Value().(string) }
	holders, err := c.WhoCan(rbac.Request{Verb: text(0), Resource: rbac.ParseResource(text(1)), Namespace: text(2), Name: text(3)})
	var subjects []string
	for _, holder := range holders {
		subjects = append(subjects, holder.String())
	}
	return stringList(subjects), err
}
