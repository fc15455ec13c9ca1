package rbac

import "slices"

// Resolver joins bindings to roles.
type Resolver struct {
	*Roles
	bindings []*Binding
	// byIdentity has the bindings that name each identity.
	byIdentity map[Subject][]*Binding
	identities []Subject
}

// NewResolver keeps the order of the bindings in all its answers.
func NewResolver(roles *Roles, bindings []*Binding) *Resolver {
	r := &Resolver{Roles: roles, bindings: bindings, byIdentity: map[Subject][]*Binding{}}
	for _, binding := range bindings {
		for _, subject := range binding.Subjects {
			identity := subject.Identity()
			known := r.byIdentity[identity]
			if len(known) == 0 {
				r.identities = append(r.identities, identity)
			}
			if len(known) == 0 || known[len(known)-1] != binding {
				r.byIdentity[identity] = append(known, binding)
			}
		}
	}
	slices.SortFunc(r.identities, Subject.Compare)
	return r
}

// Identities lists, in order, everyone whom a binding names.
func (r *Resolver) Identities() []Subject { return r.identities }

// BindingsOf lists the bindings that name an identity itself, and not one of its groups.
func (r *Resolver) BindingsOf(subject Subject) []*Binding { return r.byIdentity[subject.Identity()] }

// Allows reports whether a subject may make a request, itself or through the groups that it is always in.
func (r *Resolver) Allows(subject Subject, request Request) bool {
	return subject.IsMasters() || slices.ContainsFunc(append(subject.Groups(), subject), func(holder Subject) bool {
		return slices.ContainsFunc(r.BindingsOf(holder), func(b *Binding) bool { return r.grants(b, request) })
	})
}

func (r *Resolver) grants(binding *Binding, request Request) bool {
	if binding.Namespace != "" && (binding.Namespace != request.Namespace || request.URL != "") {
		return false
	}
	role := r.Get(binding.Role)
	return role != nil && role.Rules.Allows(request)
}

// Holder is a subject, as bindings name it, and the bindings that allow it a request.
type Holder struct {
	Subject
	Via []*Binding
}

// WhoCan lists, in order, the subjects of all bindings that allow a request.
func (r *Resolver) WhoCan(request Request) []Holder {
	via := map[Subject][]*Binding{}
	for _, binding := range r.bindings {
		if r.grants(binding, request) {
			for _, subject := range binding.Subjects {
				via[subject] = append(via[subject], binding)
			}
		}
	}
	var holders []Holder
	for subject, bindings := range via {
		holders = append(holders, Holder{subject, slices.Compact(bindings)})
	}
	slices.SortFunc(holders, func(a, b Holder) int { return a.Compare(b.Subject) })
	return holders
}
