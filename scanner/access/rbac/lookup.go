package rbac

import (
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Lookup resolves RBAC for a policy that judges one object. It asks for as little as each answer
// needs, so that a change to one binding does not have every object judged again.
type Lookup struct{ *policy.Input }

// question is for Roles or RoleBindings in a namespace, or with "" for their cluster-scoped twins.
func question(resource, namespace string) policy.Question {
	if namespace == "" {
		resource = "cluster" + resource
	}
	return policy.Question{Need: snapshot.Need{GroupVersionResource: rbacv1.SchemeGroupVersion.WithResource(resource), Namespace: namespace}}
}

// sharedKey names what is worked out once a scan.
type sharedKey struct {
	what string
	Ref
}

func once[K comparable, T any](l Lookup, key K, compute func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	known := policy.Shared(l.World, key, func() (r result) {
		r.value, r.err = compute()
		return r
	})
	return known.value, known.err
}

func readAll[T any](objects []*snapshot.Object, read func(*snapshot.Object) (*T, error)) ([]*T, error) {
	var all []*T
	for _, object := range objects {
		one, err := read(object)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func (l Lookup) clusterRoles() (*Roles, error) {
	objects, err := l.Ask(question("roles", ""))
	if err != nil {
		return nil, err
	}
	return once(l, sharedKey{what: "ClusterRoles"}, func() (*Roles, error) {
		roles, err := readAll(objects, ReadRole)
		return RolesIn(l.Catalog(), roles), err
	})
}

// Rules gives all that a role grants, and nothing for one that does not exist.
func (l Lookup) Rules(ref Ref) (Rules, error) {
	q := question("roles", ref.Namespace)
	q.Name = ref.Name
	if q.Name == "" {
		return nil, nil
	}
	objects, err := l.Ask(q)
	if err != nil {
		return nil, err
	}
	var role *Role
	if len(objects) > 0 {
		role, err = once(l, sharedKey{"role", ref}, func() (*Role, error) { return ReadRole(objects[0]) })
		if err != nil {
			return nil, err
		}
	}
	if ref.Namespace == "" && (role == nil || len(role.Aggregates) > 0) {
		roles, err := l.clusterRoles()
		if err != nil {
			return nil, err
		}
		role = roles.Get(ref)
	}
	if role == nil {
		return nil, nil
	}
	return role.Rules, nil
}

// OwnRules is Roles.OwnRules.
func (l Lookup) OwnRules(role *Role) (Rules, error) {
	if len(role.Aggregates) == 0 {
		return role.Rules, nil
	}
	roles, err := l.clusterRoles()
	if err != nil {
		return nil, err
	}
	return roles.OwnRules(role), nil
}

// Holders lists, sorted, who is bound to a role or to one that gathers it. One who holds a
// ClusterRole in only one namespace reads "User ada in shop".
func (l Lookup) Holders(ref Ref) ([]string, error) {
	refs := []Ref{ref}
	questions := []policy.Question{question("rolebindings", ref.Namespace)}
	if ref.Namespace == "" {
		roles, err := l.clusterRoles()
		if err != nil {
			return nil, err
		}
		refs = append(refs, roles.Wholes(ref)...)
		everywhere := questions[0]
		everywhere.Resource = "rolebindings"
		questions = append(questions, everywhere)
	}
	var objects []*snapshot.Object
	for _, q := range questions {
		for _, ref := range refs {
			q.Index = byRole{}
			q.Key = ref.AsRole().String()
			found, err := l.Ask(q)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return once(l, sharedKey{"holders", ref}, func() ([]string, error) {
		bindings, err := readAll(objects, ReadBinding)
		var holders []string
		for _, binding := range bindings {
			for _, subject := range binding.Subjects {
				holder := subject.String()
				if binding.Namespace != ref.Namespace {
					holder += " in " + binding.Namespace
				}
				holders = append(holders, holder)
			}
		}
		slices.Sort(holders)
		return slices.Compact(holders), err
	})
}

// ClusterBindingsOf lists the ClusterRoleBindings that name a subject, or a group that it is always in.
func (l Lookup) ClusterBindingsOf(subject Subject) ([]*snapshot.Object, error) {
	var objects []*snapshot.Object
	for _, holder := range append(subject.Groups(), subject.Identity()) {
		found, err := l.clusterBindingsNaming(holder)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	slices.SortStableFunc(objects, snapshot.Compare)
	return slices.Compact(objects), nil
}

func (l Lookup) clusterBindingsNaming(holder Subject) ([]*snapshot.Object, error) {
	q := question("rolebindings", "")
	q.Index = byIdentity{}
	q.Key = holder.String()
	return l.Ask(q)
}

// ClusterRolesOf names, sorted, the ClusterRoles that a subject holds in every namespace and that
// allow any of some rights, each written like "get secrets". It works out each group's only once.
func (l Lookup) ClusterRolesOf(subject Subject, rights []string) ([]string, error) {
	type key struct{ holder string }
	var names []string
	for _, holder := range append(subject.Groups(), subject.Identity()) {
		objects, err := l.clusterBindingsNaming(holder)
		if err != nil {
			return nil, err
		}
		if len(objects) == 0 {
			continue
		}
		held, err := once(l, key{holder.String()}, func() (*heldRoles, error) {
			bindings, err := readAll(objects, ReadBinding)
			return &heldRoles{bindings: bindings, allowing: map[string][]string{}}, err
		})
		if err != nil {
			return nil, err
		}
		allowing, err := l.allowing(held, rights)
		if err != nil {
			return nil, err
		}
		names = append(names, allowing...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// dependOnRolesOf has a verdict rest on the roles of some bindings, or where those are many, on all ClusterRoles at once.
func (l Lookup) dependOnRolesOf(bindings []*Binding) error {
	const many = 16
	if len(bindings) > many {
		_, err := l.clusterRoles()
		return err
	}
	for _, binding := range bindings {
		if _, err := l.Rules(binding.Role); err != nil {
			return err
		}
	}
	return nil
}

// heldRoles is one subject's ClusterRoleBindings, and the answers for the first few lists of rights.
type heldRoles struct {
	bindings []*Binding
	mutex    sync.Mutex
	allowing map[string][]string
}

func (l Lookup) allowing(held *heldRoles, rights []string) ([]string, error) {
	const mostAnswers = 8
	if err := l.dependOnRolesOf(held.bindings); err != nil {
		return nil, err
	}
	held.mutex.Lock()
	defer held.mutex.Unlock()
	question := strings.Join(rights, "\n")
	names, isKnown := held.allowing[question]
	if isKnown {
		return names, nil
	}
	for _, binding := range held.bindings {
		rules, err := l.Rules(binding.Role)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(rights, func(right string) bool {
			verb, resource, _ := strings.Cut(right, " ")
			return rules.Names(verb, ParseResource(resource)).All
		}) {
			names = append(names, binding.Role.Name)
		}
	}
	if len(held.allowing) < mostAnswers {
		held.allowing[question] = names
	}
	return names, nil
}

// IsBound reports whether a binding names a service account: as itself, as a user, or through its
// namespace's group. It looks in other namespaces last, as few accounts are bound only there.
func (l Lookup) IsBound(account Subject) (bool, error) {
	everywhere := question("rolebindings", account.Namespace)
	everywhere.Namespace = ""
	ofNamespace := Subject{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + account.Namespace}
	for _, q := range []policy.Question{question("rolebindings", account.Namespace), question("rolebindings", ""), everywhere} {
		for _, holder := range []Subject{account.Identity(), ofNamespace} {
			q.Index = byIdentity{}
			q.Key = holder.String()
			found, err := l.Ask(q)
			if err != nil || len(found) > 0 {
				return len(found) > 0, err
			}
		}
	}
	return false, nil
}

// WhoCan is Resolver.WhoCan.
func (l Lookup) WhoCan(request Request) ([]Holder, error) {
	var roleObjects, bindingObjects []*snapshot.Object
	for _, namespace := range slices.Compact([]string{"", request.Namespace}) {
		roles, err := l.Ask(question("roles", namespace))
		if err != nil {
			return nil, err
		}
		bindings, err := l.Ask(question("rolebindings", namespace))
		if err != nil {
			return nil, err
		}
		roleObjects = append(roleObjects, roles...)
		bindingObjects = append(bindingObjects, bindings...)
	}
	resolver, err := once(l, sharedKey{"resolver", Ref{Namespace: request.Namespace}}, func() (*Resolver, error) {
		roles, err := readAll(roleObjects, decodedOnce(l, ReadRole))
		if err != nil {
			return nil, err
		}
		bindings, err := readAll(bindingObjects, decodedOnce(l, ReadBinding))
		return NewResolver(RolesIn(l.Catalog(), roles), bindings), err
	})
	if err != nil {
		return nil, err
	}
	return resolver.WhoCan(request), nil
}

type decodedKey struct{ object *snapshot.Object }

// decodedOnce lets the resolvers of all namespaces share the cluster-scoped objects.
func decodedOnce[T any](l Lookup, read func(*snapshot.Object) (*T, error)) func(*snapshot.Object) (*T, error) {
	return func(object *snapshot.Object) (*T, error) {
		return once(l, decodedKey{object}, func() (*T, error) { return read(object) })
	}
}

// byRole files bindings under the role that they name.
type byRole struct{}

func (byRole) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	return file(objects, func(binding *Binding) []string { return []string{binding.Role.AsRole().String()} })
}

// byIdentity files bindings under each identity that they name.
type byIdentity struct{}

func (byIdentity) Build(objects []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	return file(objects, func(binding *Binding) []string {
		var keys []string
		for _, subject := range binding.Subjects {
			keys = append(keys, subject.Identity().String())
		}
		return keys
	})
}

func file(objects []*snapshot.Object, keysOf func(*Binding) []string) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, object := range objects {
		binding, err := ReadBinding(object)
		if err != nil {
			return nil, err
		}
		for _, key := range keysOf(binding) {
			filed[key] = append(filed[key], object)
		}
	}
	return filed, nil
}
