package intake

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// ownerKey identifies a top owner, whatever its version.
type ownerKey struct{ group, kind, namespace, name string }

func keyOf(r finding.Resource) ownerKey { return ownerKey{r.Group(), r.Kind, r.Namespace, r.Name} }

func keyOfFinding(open finding.Open) ownerKey {
	return ownerKey{open.Group, open.Kind, open.Namespace, open.Name}
}

// workload is a top owner, and all that rolls up into it.
type workload struct {
	resource finding.Resource
	members  []*snapshot.Object
}

// workloads is all that runs in the scanned namespaces.
type workloads struct {
	// ordered is in the order of the tables, and so the same for the same objects.
	ordered []*workload
	byKey   map[ownerKey]*workload
	// whole is set where every kind could be read.
	whole bool
}

// workloadKinds leaves out PodTemplates, which run nothing.
func workloadKinds() (kinds []schema.GroupKind) {
	for _, w := range snapshot.Workloads() {
		if w.Kind != "PodTemplate" {
			kinds = append(kinds, w.GroupKind)
		}
	}
	return kinds
}

func workloadTypes(catalog *snapshot.Catalog) (types []*snapshot.Type) {
	for _, kind := range workloadKinds() {
		if t := catalog.Kind(kind.Group, kind.Kind); t != nil {
			types = append(types, t)
		}
	}
	return types
}

func workloadsOf(world *policy.World) *workloads {
	type key struct{}
	return policy.Shared(world, key{}, func() *workloads {
		all := &workloads{byKey: map[ownerKey]*workload{}, whole: true}
		for _, t := range workloadTypes(world.Snapshot.Catalog) {
			objects, whole := read(world, policy.Lookup{Type: t, Version: t.Versions[0]})
			all.whole = all.whole && whole
			for _, object := range objects {
				all.add(world.TopOwner(object), object)
			}
		}
		return all
	})
}

func (all *workloads) add(owner finding.Resource, member *snapshot.Object) {
	w := all.byKey[keyOf(owner)]
	if w == nil {
		w = &workload{resource: owner}
		all.byKey[keyOf(owner)] = w
		all.ordered = append(all.ordered, w)
	}
	w.members = append(w.members, member)
}

// current leaves out what has finished or wants no pods. Where that is all there is, the newest
// one stands for what will run next.
func current(members []*snapshot.Object) []*snapshot.Object {
	active := slices.DeleteFunc(slices.Clone(members), func(member *snapshot.Object) bool { return member.Idle })
	if len(active) > 0 || len(members) == 0 {
		return active
	}
	newest := members[0]
	for _, member := range members {
		if member.NewerThan(newest) {
			newest = member
		}
	}
	return []*snapshot.Object{newest}
}

// ofKind lists the current members of one kind.
func (w *workload) ofKind(kind string) []*snapshot.Object {
	return current(slices.DeleteFunc(slices.Clone(w.members), func(member *snapshot.Object) bool { return member.Type.Kind != kind }))
}
