package scanner

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// objectKey is an object's identity, whatever its version.
type objectKey struct{ group, kind, namespace, name string }

func keyOf(o *snapshot.Object) objectKey {
	return objectKey{o.Type.Group, o.Type.Kind, o.Namespace, o.Name}
}

func (k objectKey) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.group, Kind: k.kind}
}

// owners finds objects by identity among all that was read, and follows controller references.
type owners struct {
	catalog  *snapshot.Catalog
	tables   map[schema.GroupKind][]scopedTable
	disabled bool
	// earlier has the last scan's top owners by the UID of each controller below them.
	earlier map[types.UID]owner
}

type scopedTable struct {
	*snapshot.Table
	namespace string
}

func newOwners(snap *snapshot.Snapshot, disabled bool, earlier map[types.UID]owner) *owners {
	o := &owners{catalog: snap.Catalog, tables: map[schema.GroupKind][]scopedTable{}, disabled: disabled, earlier: earlier}
	// Where a type is read in several versions, its preferred one names the owner.
	rank := func(need snapshot.Need) int {
		return slices.Index(snap.Catalog.Resource(need.GroupResource()).Versions, need.Version)
	}
	for _, need := range slices.SortedFunc(maps.Keys(snap.Tables), func(a, b snapshot.Need) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Namespace, a.Namespace))
	}) {
		kind := snap.Catalog.Resource(need.GroupResource()).GroupKind()
		o.tables[kind] = append(o.tables[kind], scopedTable{snap.Tables[need], need.Namespace})
	}
	return o
}

// table returns what was read of the objects around a key, or nil.
func (o *owners) table(key objectKey) *snapshot.Table {
	scope := key.namespace
	if key.group == "" && key.kind == "Namespace" {
		scope = key.name
	}
	for _, table := range o.tables[key.groupKind()] {
		if table.namespace == "" || table.namespace == scope {
			return table.Table
		}
	}
	return nil
}

// find returns the object as it was last seen, or nil.
func (o *owners) find(key objectKey) *snapshot.Object {
	if table := o.table(key); table != nil {
		return table.Get(key.namespace, key.name)
	}
	return nil
}

// owner is the object that findings are reported on.
type owner struct {
	key objectKey
	// object is nil for an owner that was not read, which apiVersion then completes.
	object     *snapshot.Object
	apiVersion string
}

func (o owner) resource() finding.Resource {
	if o.object != nil {
		return o.object.Resource()
	}
	return finding.Resource{APIVersion: o.apiVersion, Kind: o.key.kind, Namespace: o.key.namespace, Name: o.key.name}
}

// top follows a workload's controller references as far as they hold.
func (o *owners) top(object *snapshot.Object) owner {
	if o.disabled || object.Controller == nil || !object.Type.IsWorkload() || object.Request() != nil {
		return owner{key: keyOf(object), object: object}
	}
	const longestChain = 16 // References can form a loop.
	at := object
	for range longestChain {
		reference := at.Controller
		if reference == nil {
			return owner{key: keyOf(at), object: at}
		}
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
		if dependents(kind.GroupKind()) == nil { // A Node or a Namespace runs no pods of its own.
			return owner{key: keyOf(at), object: at}
		}
		key := objectKey{kind.Group, kind.Kind, at.Namespace, reference.Name}
		if t := o.catalog.Kind(kind.Group, kind.Kind); t != nil && !t.Namespaced {
			key.namespace = ""
		}
		next := o.find(key)
		if earlier, known := o.earlier[reference.UID]; next == nil && at.Terminating && known {
			return earlier // It goes with its owner, and opens no finding of its own on the way.
		}
		if table := o.table(key); next == nil && (table == nil || table.Err != nil || !o.catalog.HoldsReferenced || at.Terminating) {
			return owner{key: key, apiVersion: reference.APIVersion}
		}
		if next == nil || next.UID != reference.UID {
			return owner{key: keyOf(at), object: at}
		}
		// Owners of other kinds are read only where a policy wants them, so going on from one
		// would make a finding's identity depend on the policy set.
		if at = next; !at.Type.IsWorkload() {
			return owner{key: keyOf(at), object: at}
		}
	}
	return owner{key: keyOf(object), object: object}
}

func isUsuallyOwned(t *snapshot.Type) bool {
	return t.IsWorkload() && (t.Kind == "Pod" || t.Kind == "ReplicaSet" || t.Kind == "Job")
}

// dependents lists the kinds whose findings can roll up into an object of a kind.
func dependents(kind schema.GroupKind) []schema.GroupKind {
	pod, job, replicaSet := schema.GroupKind{Kind: "Pod"}, schema.GroupKind{Group: "batch", Kind: "Job"}, schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	switch kind.String() {
	case "Deployment.apps":
		return []schema.GroupKind{pod, replicaSet}
	case "CronJob.batch":
		return []schema.GroupKind{pod, job}
	case "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "ReplicationController":
		return []schema.GroupKind{pod}
	}
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		return nil
	}
	return []schema.GroupKind{
		pod, job, replicaSet, {Kind: "ReplicationController"}, {Group: "batch", Kind: "CronJob"},
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
	}
}
