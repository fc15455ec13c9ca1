package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Reader makes the inventories of one snapshot after another, and decodes only what has changed.
// The zero value is ready. It is for one goroutine at a time.
type Reader struct {
	namespaces      list[Namespace]
	nodes           list[Node]
	accounts        list[Account]
	roles           list[rbac.Role]
	bindings        list[rbac.Binding]
	tokenSecrets    list[TokenSecret]
	volumes         list[Volume]
	claims          list[Claim]
	services        list[Service]
	ingresses       list[Ingress]
	gateways        list[Gateway]
	routes          list[Route]
	referenceGrants list[ReferenceGrant]
	networkPolicies list[netpolicy.Policy]
	ingressClasses  list[IngressClass]
	classParams     list[IngressClassParams]
	workloads       workloadReader
}

// Read also returns what could not be read. The inventory then holds the rest.
func (r *Reader) Read(world *policy.World) (*Inventory, []finding.Gap) {
	s := newSource(world.Snapshot, Concerns)
	i := &Inventory{
		Catalog:         s.Catalog,
		Nodes:           r.nodes.read(s, kindsOf("", "Node"), readNode),
		Accounts:        r.accounts.read(s, kindsOf("", "ServiceAccount"), readAccount),
		Roles:           r.roles.read(s, roleKinds(), rbac.ReadRole),
		Bindings:        r.bindings.read(s, bindingKinds(), rbac.ReadBinding),
		TokenSecrets:    r.tokenSecrets.read(s, kindsOf("", "Secret"), readTokenSecret),
		Volumes:         r.volumes.read(s, kindsOf("", "PersistentVolume"), readVolume),
		Claims:          r.claims.read(s, kindsOf("", "PersistentVolumeClaim"), readClaim),
		Services:        r.services.read(s, kindsOf("", "Service"), readService),
		Ingresses:       r.ingresses.read(s, ingressKinds(), ReadIngress),
		Gateways:        r.gateways.read(s, gatewayKinds(), readGateway),
		Routes:          r.routes.read(s, routeKinds(), ReadRoute),
		ReferenceGrants: r.referenceGrants.read(s, kindsOf(GatewayGroup, "ReferenceGrant"), readReferenceGrant),
		NetworkPolicies: r.networkPolicies.read(s, networkPolicyKinds(s.Catalog), netpolicy.Read),

		IngressClasses:     r.ingressClasses.read(s, ingressClassKinds(), ReadIngressClass),
		IngressClassParams: r.classParams.read(s, classParamsKinds(), ReadIngressClassParams),
	}
	for need, table := range s.Tables {
		if need.String() == "secrets" {
			i.SecretsRead = table.Err == nil
			i.FreeSecrets = freeSecrets(table.Objects, i.Roles)
		}
	}
	declared := r.namespaces.read(s, kindsOf("", "Namespace"), readNamespace)
	i.Namespaces = r.workloads.read(s, world.TopOwner, declared, i)
	s.gaps = append(s.gaps, s.withheldGaps(i.Roles)...)
	return i, s.sortedGaps()
}

// ReadRBAC reads only roles and bindings, from what RBACLookups asked for.
func (r *Reader) ReadRBAC(snap *snapshot.Snapshot) (*rbac.Resolver, []finding.Gap) {
	s := newSource(snap, func(group string) bool { return group == rbacv1.GroupName })
	roles := r.roles.read(s, roleKinds(), rbac.ReadRole)
	bindings := r.bindings.read(s, bindingKinds(), rbac.ReadBinding)
	return rbac.NewResolver(rbac.RolesIn(s.Catalog, roles), bindings), s.sortedGaps()
}

// source is a snapshot, and what has been found missing in it.
type source struct {
	*snapshot.Snapshot
	gaps []finding.Gap
}

func newSource(snap *snapshot.Snapshot, concerns func(group string) bool) *source {
	s := &source{Snapshot: snap}
	for group, reason := range snap.Catalog.FailedGroups {
		if concerns(group) {
			s.gaps = append(s.gaps, finding.Gap{Subject: "API group " + group, Reason: reason})
		}
	}
	return s
}

func (s *source) sortedGaps() []finding.Gap {
	slices.SortFunc(s.gaps, func(a, b finding.Gap) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.CompactFunc(s.gaps, func(a, b finding.Gap) bool { return a.Subject == b.Subject })
}

// objects gives all of a type, or else those of the single namespaces that could be read.
func (s *source) objects(t *snapshot.Type) []*snapshot.Object {
	everywhere := t.Need(t.Versions[0], "")
	if objects, current := s.current(t, everywhere); current {
		return objects
	}
	var objects []*snapshot.Object
	for _, need := range slices.SortedFunc(maps.Keys(s.Tables), func(a, b snapshot.Need) int { return cmp.Compare(a.Namespace, b.Namespace) }) {
		if need.GroupVersionResource == everywhere.GroupVersionResource && need != everywhere {
			some, _ := s.current(t, need)
			objects = append(objects, some...)
		}
	}
	return objects
}

func (s *source) current(t *snapshot.Type, need snapshot.Need) ([]*snapshot.Object, bool) {
	table := s.Tables[need]
	switch {
	case table == nil:
		return nil, false
	case table.Err == nil:
		return table.Objects, true
	case !t.IsSecret() || !errors.Is(table.Err, snapshot.ErrExcluded): // That Secrets are not read is a stated limit.
		s.gaps = append(s.gaps, finding.Gap{Subject: need.String(), Reason: table.Err.Error()})
	}
	return nil, false
}

func undecodable(object *snapshot.Object, err error) finding.Gap {
	return finding.Gap{Subject: object.Resource().String(), Reason: "it cannot be decoded: " + err.Error()}
}

// list is the facts of some objects, kept for the next snapshot.
type list[T any] struct {
	objects []*snapshot.Object
	// of has the fact of each object, or nil for one that has none. facts leaves those out.
	of    []*T
	facts []*T
	gaps  []finding.Gap
}

func (l *list[T]) read(s *source, from kinds, extract func(*snapshot.Object) (*T, error)) []*T {
	var objects []*snapshot.Object
	for _, t := range from.in(s.Catalog) {
		objects = append(objects, s.objects(t)...)
	}
	if !slices.Equal(objects, l.objects) {
		l.update(objects, extract)
	}
	s.gaps = append(s.gaps, l.gaps...)
	return l.facts
}

func (l *list[T]) update(objects []*snapshot.Object, extract func(*snapshot.Object) (*T, error)) {
	known := make(map[*snapshot.Object]*T, len(l.objects))
	if len(l.gaps) == 0 {
		for i, object := range l.objects {
			known[object] = l.of[i]
		}
	}
	*l = list[T]{objects: objects, of: make([]*T, len(objects))}
	failures := make([]error, len(objects))
	parallel.For(len(objects), func(i int) {
		fact, found := known[objects[i]]
		if !found {
			fact, failures[i] = extract(objects[i])
		}
		l.of[i] = fact
	})
	for i, fact := range l.of {
		if failures[i] != nil {
			l.gaps = append(l.gaps, undecodable(objects[i], failures[i]))
		} else if fact != nil {
			l.facts = append(l.facts, fact)
		}
	}
}
