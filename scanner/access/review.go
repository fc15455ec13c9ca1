package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
)

// Holding is a dangerous right that a subject holds, and the bindings that give it.
type Holding struct {
	Subject finding.Resource `json:"subject"`
	Right   string           `json:"right"`
	// Namespace is empty for a right that holds in the whole cluster.
	Namespace string `json:"namespace,omitempty"`
	// Only is set where the right is for named objects alone.
	Only []string `json:"only,omitempty"`
	Via  []Via    `json:"via"`
	// Kubernetes is set for the identities that Kubernetes' own components use.
	Kubernetes bool `json:"kubernetes,omitempty"`
}

// Via is a binding and its role.
type Via struct {
	Binding finding.Resource `json:"binding"`
	Role    finding.Resource `json:"role"`
}

// ViaBinding names a binding and its role.
func ViaBinding(binding *rbac.Binding) Via { return Via{binding.AsBinding(), binding.Role.AsRole()} }

// Everything is the right of a role that allows all. Its holder is listed with no other right of that role.
const Everything = "everything"

// dangerousRights names the rights that steps of a path need, as an access review lists them.
func dangerousRights() map[string][]right {
	return map[string][]right{
		"read-secrets":         {readSecrets},
		"write-secrets":        {createSecrets, deleteSecrets},
		"run-workloads":        {createWorkloads, writeControllers, writePods},
		"enter-pods":           {execInPods, attachToPods, addEphemeralContainers},
		"create-tokens":        {requestTokens},
		"impersonate":          {impersonateAccounts, impersonateUsers, impersonateGroups},
		"change-rbac":          {createRoleBindings, writeRoleBindings, createRoles, writeRoles, createClusterRoleBindings, writeClusterRoleBindings, writeClusterRoles},
		"escalate-or-bind":     {bindRoles, bindClusterRoles, escalateRoles, escalateClusterRoles},
		"relabel-namespaces":   {writeNamespaces},
		"approve-certificates": {approveForSigners},
		"node-proxy":           {proxyToNodes},
		"change-webhooks":      {changeMutatingWebhooks, changeValidatingWebhooks},
		"create-volumes":       {createVolumes},
	}
}

// Reviewer lists the holdings of one snapshot after another, and works each role out once. The zero value is ready.
type Reviewer struct {
	minor   int
	defined *[rightCount]definition
	given   map[scopedRole][]Holding
}

type scopedRole struct {
	role        *rbac.Role
	clusterWide bool
}

// Holdings lists who holds what, by subject, namespace and right. Kubernetes' own identities come last.
func (r *Reviewer) Holdings(resolver *rbac.Resolver, minor int) []Holding {
	if r.defined == nil || r.minor != minor {
		*r = Reviewer{minor: minor, defined: new(definitions(minor)), given: map[scopedRole][]Holding{}}
	}
	var all []Holding
	for _, subject := range resolver.Identities() {
		start := len(all)
		for _, binding := range resolver.BindingsOf(subject) {
			for _, h := range r.givenBy(resolver.Get(binding.Role), binding.Namespace) {
				h.Subject = subject.Resource()
				h.Kubernetes = subject.IsKubernetes()
				h.Namespace = binding.Namespace
				i := slices.IndexFunc(all[start:], func(other Holding) bool { return compareHoldings(h, other) == 0 })
				if i < 0 {
					i = len(all) - start
					all = append(all, h)
				}
				all[start+i].Via = append(all[start+i].Via, ViaBinding(binding))
			}
		}
	}
	slices.SortFunc(all, compareHoldings)
	return all
}

// givenBy lists the rights that a binding of a role gives. A role that does not exist gives none.
func (r *Reviewer) givenBy(role *rbac.Role, namespace string) []Holding {
	key := scopedRole{role, namespace == ""}
	if given, known := r.given[key]; known || role == nil {
		return given
	}
	g := grant{powersOf(role, r.defined), scope(namespace)}
	var given []Holding
	for name, rights := range dangerousRights() {
		var permits []permit
		for _, right := range rights {
			permits = append(permits, g.permitsFor(right)...)
		}
		if len(permits) > 0 {
			given = append(given, Holding{Right: name, Only: onlyNames(permits)})
		}
	}
	if g.everything {
		given = []Holding{{Right: Everything}}
	}
	r.given[key] = given
	return given
}

// onlyNames is nil where some permit is for every object.
func onlyNames(permits []permit) []string {
	var names []string
	for _, p := range permits {
		if p.names.All {
			return nil
		}
		names = finding.Union(names, p.names.Only)
	}
	return names
}

func compareHoldings(a, b Holding) int {
	if a.Kubernetes != b.Kubernetes {
		if a.Kubernetes {
			return 1
		}
		return -1
	}
	return cmp.Or(strings.Compare(a.Subject.Kind, b.Subject.Kind), strings.Compare(a.Subject.Namespace, b.Subject.Namespace),
		strings.Compare(a.Subject.Name, b.Subject.Name), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Right, b.Right), slices.Compare(a.Only, b.Only))
}

// Beyond lists the holdings that others lack, both as Holdings gives them. One that only comes through another binding is no change.
func Beyond(holdings, others []Holding) []Holding {
	var beyond []Holding
	for _, h := range holdings {
		if _, found := slices.BinarySearchFunc(others, h, compareHoldings); !found {
			beyond = append(beyond, h)
		}
	}
	return beyond
}
