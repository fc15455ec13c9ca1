package rbac

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Roles is a set of roles, with aggregation resolved.
type Roles struct {
	// resolved has each role with all the rules that it grants.
	resolved map[Ref]*Role
	// clusterRoles are as they were given, by name.
	clusterRoles []*Role
	// wholes has, for a ClusterRole, those that gather it.
	wholes map[Ref][]Ref
}

// NewRoles resolves roles. Of several with one name the last counts, as if they were applied in turn.
func NewRoles(roles []*Role) *Roles {
	r := &Roles{resolved: make(map[Ref]*Role, len(roles)), wholes: map[Ref][]Ref{}}
	for _, role := range roles {
		r.resolved[role.Ref] = role
	}
	for ref, role := range r.resolved {
		if ref.Namespace == "" {
			r.clusterRoles = append(r.clusterRoles, role)
		}
	}
	slices.SortFunc(r.clusterRoles, func(a, b *Role) int { return cmp.Compare(a.Name, b.Name) })
	for _, role := range r.clusterRoles {
		if len(role.Aggregates) == 0 {
			continue
		}
		// A cluster's controller has copied the parts' rules, and a file shows none. Either way the
		// role grants what it holds now and what it is about to.
		whole := *role
		whole.Rules = slices.Clone(role.Rules)
		for _, part := range r.Parts(role) {
			whole.Rules = append(whole.Rules, part.Rules...)
			r.wholes[part.Ref] = append(r.wholes[part.Ref], role.Ref)
		}
		r.resolved[role.Ref] = &whole
	}
	return r
}

// Get returns a role with all that it grants, or nil.
func (r *Roles) Get(ref Ref) *Role { return r.resolved[ref] }

// Wholes lists the ClusterRoles that gather the rules of one, however indirectly.
func (r *Roles) Wholes(part Ref) []Ref { return r.wholes[part] }

// Parts lists the ClusterRoles whose rules a role gathers, however indirectly, as they were given.
func (r *Roles) Parts(role *Role) []*Role {
	found := []*Role{role}
	seen := map[Ref]bool{role.Ref: true}
	for i := 0; i < len(found); i++ {
		for k := range found[i].Aggregates {
			selector, err := metav1.LabelSelectorAsSelector(&found[i].Aggregates[k])
			if err != nil {
				continue // The API server refuses such a role.
			}
			for _, candidate := range r.clusterRoles {
				if !seen[candidate.Ref] && selector.Matches(labels.Set(candidate.Labels)) {
					seen[candidate.Ref] = true
					found = append(found, candidate)
				}
			}
		}
	}
	return found[1:]
}

// OwnRules gives what a role grants, less what it gathers from parts that answer for it themselves,
// so that a right is reported once. Kubernetes' default roles are excused for their rights, so
// those count for whichever other role gathers them.
func (r *Roles) OwnRules(role *Role) Rules {
	rules := slices.Clone(role.Rules)
	var elsewhere, excused Rules
	for _, part := range r.Parts(role) {
		answersItself := !part.IsDefault() || isUserFacing(role) && isUserFacing(part)
		switch {
		case slices.Contains(r.Wholes(role.Ref), part.Ref): // Two roles that gather each other must not leave a right to one another.
			rules = append(rules, part.Rules...)
		case answersItself:
			elsewhere = append(elsewhere, part.Rules...)
		case len(part.Aggregates) == 0:
			excused = append(excused, part.Rules...)
		}
	}
	rules = slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(elsewhere, func(other rbacv1.PolicyRule) bool { return reflect.DeepEqual(rule, other) })
	})
	return append(rules, excused...)
}

func isUserFacing(role *Role) bool {
	return slices.Contains([]string{"admin", "edit", "view"}, strings.TrimPrefix(role.Name, "system:aggregate-to-"))
}
