package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// unit is objects that are applied together: those of one build, or of one plain file.
type unit struct {
	// rivals make an object of the same name, and so cannot be applied to the same cluster.
	rivals map[*unit]bool
	placed bool
}

// Parts keeps rival builds apart, so that staging's Namespace or Role says nothing of production's pods.
func (s *Source) Parts() []snapshot.Source { return s.parts }

func buildOf(object *snapshot.Object) string {
	if object.Origin.Rendering == nil {
		return ""
	}
	return object.Origin.Rendering.Build
}

// divide names the variants of each object that several builds make, and sorts the builds into parts.
func (s *Source) divide() {
	objects := s.Objects()
	var units []*unit
	byName := map[[2]string]*unit{}
	unitOf := func(object *snapshot.Object) *unit {
		name := [2]string{buildOf(object), ""}
		if name[0] == "" {
			name[1] = object.Origin.File
		}
		if byName[name] == nil {
			byName[name] = &unit{rivals: map[*unit]bool{}}
			units = append(units, byName[name])
		}
		return byName[name]
	}
	if !slices.ContainsFunc(objects, func(object *snapshot.Object) bool { return buildOf(object) != "" }) {
		return
	}
	hasRivals := false
	for i, a := range objects {
		own := unitOf(a)
		for _, b := range objects[i+1:] {
			if a.Type != b.Type || snapshot.Compare(a, b) != 0 {
				break
			}
			if buildOf(a) != buildOf(b) && !isShared(a, b) {
				own.rivals[unitOf(b)] = true
				unitOf(b).rivals[own] = true
				a.Origin.Variant = buildOf(a)
				b.Origin.Variant = buildOf(b)
				hasRivals = true
			}
		}
	}
	for hasRivals && slices.ContainsFunc(units, func(u *unit) bool { return !u.placed }) {
		members := nextPart(units)
		s.parts = append(s.parts, s.partWith(func(object *snapshot.Object) (isMember, isRepeat bool) {
			return members[unitOf(object)], unitOf(object).placed
		}))
		for member := range members {
			member.placed = true
		}
	}
}

// isShared reports whether two builds declare the same Namespace or CRD, as neighbours in one cluster do.
func isShared(a, b *snapshot.Object) bool {
	return (a.Type.IsNamespace() || a.Type.Kind == "CustomResourceDefinition") && a.Origin.JSON.Equal(b.Origin.JSON)
}

// nextPart takes as many units as can be applied together, first those that no part has yet.
func nextPart(units []*unit) map[*unit]bool {
	members := map[*unit]bool{}
	barred := map[*unit]bool{}
	for _, placed := range []bool{false, true} {
		for _, u := range units {
			if u.placed != placed || barred[u] {
				continue
			}
			members[u] = true
			for rival := range u.rivals {
				barred[rival] = true
			}
		}
	}
	return members
}

func (s *Source) partWith(holds func(*snapshot.Object) (isMember, isRepeat bool)) *Source {
	part := *s
	part.parts = nil
	part.tables = map[schema.GroupResource]*snapshot.Table{}
	part.prototype.Repeats = map[*snapshot.Object]bool{}
	for resource, table := range s.tables {
		var objects []*snapshot.Object
		for _, object := range table.Objects {
			isMember, isRepeat := holds(object)
			if isMember {
				objects = append(objects, object)
			}
			if isMember && isRepeat {
				part.prototype.Repeats[object] = true
			}
		}
		part.tables[resource] = table // The same pointer lets verdicts carry over from part to part.
		if len(objects) < len(table.Objects) {
			part.tables[resource] = snapshot.NewTable(objects, nil)
		}
	}
	return &part
}
