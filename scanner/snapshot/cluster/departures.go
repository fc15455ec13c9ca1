package cluster

import (
	"maps"
	"slices"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// mostDepartures bounds what is kept for one namespace, so that a busy one costs no other anything.
const mostDepartures = 200

// departures holds the objects that were deleted since the last scan and that the next one needs:
// pods that no scan has seen, and the short-lived owners of pods.
type departures struct {
	// scanned is the table that the last scan was given.
	scanned     *snapshot.Table
	byNamespace map[string][]*snapshot.Object
}

func (d *departures) add(object *snapshot.Object) {
	if object == nil || d.scanned == nil || !object.Type.IsUsuallyOwned() {
		return
	}
	if seen := d.scanned.Get(object.Namespace, object.Name); object.Type.IsPod() && seen != nil && seen.UID == object.UID {
		return
	}
	if d.byNamespace == nil {
		d.byNamespace = map[string][]*snapshot.Object{}
	}
	kept := d.byNamespace[object.Namespace]
	// Only an owner's newest pod is judged, so its earlier ones need no room.
	if i := slices.IndexFunc(kept, func(other *snapshot.Object) bool { return replicas(object, other) }); i >= 0 {
		if !object.NewerThan(kept[i]) {
			return
		}
		kept = slices.Delete(kept, i, i+1)
	}
	if len(kept) == mostDepartures {
		kept = slices.Delete(kept, 0, 1)
	}
	d.byNamespace[object.Namespace] = append(kept, object.Departed())
}

func replicas(a, b *snapshot.Object) bool {
	if !a.Type.IsPod() {
		return false
	}
	if a.Controller != nil && b.Controller != nil {
		return a.Controller.UID == b.Controller.UID && a.Series() == b.Series()
	}
	return a.Controller == b.Controller && a.Series() != "" && a.Series() == b.Series()
}

// take hands over the departures for a scan of a table.
func (d *departures) take(scanned *snapshot.Table) []*snapshot.Object {
	objects := slices.Concat(slices.Collect(maps.Values(d.byNamespace))...)
	d.scanned = scanned
	d.byNamespace = nil
	slices.SortStableFunc(objects, snapshot.Compare)
	return objects
}
