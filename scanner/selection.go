package scanner

import (
	"slices"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// objectsOf returns the objects of a need that can be judged: none where the view is not current.
func objectsOf(snap *snapshot.Snapshot, t *snapshot.Type, need snapshot.Need) []*snapshot.Object {
	table := snap.Table(need)
	switch {
	case table == nil || table.Err != nil:
		return nil
	case !t.IsNamespace() || need.Namespace == "":
		return table.In(need.Namespace)
	}
	if namespace := table.Get("", need.Namespace); namespace != nil {
		return []*snapshot.Object{namespace}
	}
	return nil
}

// toJudge chooses the objects of a batch that the scan judges, in the order of their names. It
// leaves out what has finished and has an owner, apart from the newest pod of each owner: that is
// all there is to show what the owner's next pod will be like.
func (s *scan) toJudge(b *batch) []*snapshot.Object {
	var objects []*snapshot.Object
	for _, need := range b.needs {
		if need.Namespace != "" && b.needs[0].Namespace == "" { // Its whole objects take the place of their metadata.
			objects = slices.DeleteFunc(objects, func(object *snapshot.Object) bool { return object.Namespace == need.Namespace })
		}
		objects = append(objects, objectsOf(s.snap, b.typ, need)...)
		if table := s.snap.Table(need); table != nil && b.typ.IsPod() && len(table.Departed) > 0 {
			departed := snapshot.Table{Objects: table.Departed}
			for _, pod := range departed.In(need.Namespace) {
				// A creation time has whole seconds, so a pod from the last scan's own second may have been missed.
				if pod.Created >= s.cluster.LastScanAt.Unix() {
					objects = append(objects, pod)
				}
			}
			slices.SortStableFunc(objects, snapshot.Compare)
		}
	}
	if len(b.needs) > 1 && b.needs[0].Namespace == "" {
		slices.SortStableFunc(objects, snapshot.Compare)
	}
	newest := s.newestFinished(objects)
	return slices.DeleteFunc(objects, func(object *snapshot.Object) bool {
		if !object.Idle {
			return false
		}
		top := s.owners.top(object).key
		s.idle[top] = true
		return top != keyOf(object) && newest[top] != object
	})
}

// newestFinished finds each owner's newest finished object, where no running one is as new.
func (s *scan) newestFinished(objects []*snapshot.Object) map[objectKey]*snapshot.Object {
	newest := map[objectKey]*snapshot.Object{}
	namespaces := map[string]bool{}
	for _, object := range objects {
		if !object.Idle {
			continue
		}
		// A finished Job has a template above it, unless it heads a series.
		top := s.owners.top(object)
		if known := newest[top.key]; (object.Type.IsPod() || top.head == object) && (known == nil || object.NewerThan(known)) {
			newest[top.key] = object
			namespaces[object.Namespace] = true
		}
	}
	if len(newest) == 0 {
		return nil
	}
	topOf := s.owners.walk()
	for _, object := range objects {
		if object.Idle || !namespaces[object.Namespace] {
			continue
		}
		top := topOf(object).key
		if finished := newest[top]; finished != nil && object.Created >= finished.Created {
			delete(newest, top)
		}
	}
	return newest
}
