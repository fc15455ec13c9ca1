package stored

import (
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Seen is what a scan read, and what it made of it.
type Seen struct {
	Snapshot *snapshot.Snapshot
	// Owners gives a function that finds the top owners of a table's objects, one after another.
	Owners func() func(*snapshot.Object) Owner
	// Namespaces, TeamLabels and Named are the scan's options. Named has the resources that the
	// user wants stored whole.
	Namespaces, TeamLabels, Named []string
}

// Owner is the object that findings and images are reported on.
type Owner struct {
	Resource finding.Resource
	Team     string
	// IsAbove is set where it is another object than the one that was asked about.
	IsAbove bool
}

// Contents is what the database keeps of one scan. It never changes.
type Contents struct {
	Catalog Catalog
	Records []Record
	Images  []Image
}

// Keeper makes the contents of one scanner's scans, and encodes only what has changed. The zero
// value is ready. It is for one goroutine at a time.
type Keeper struct {
	seed       maphash.Seed
	compressor *zstd.Encoder
	likenesses map[*snapshot.Object]likeness
	encoded    map[subject]*encoded
	last       *Contents
	// snapshot is what last was made of.
	snapshot *snapshot.Snapshot
}

type encoded struct {
	record     Record
	containers []container
	err        error
}

// entry is one or more objects that get one record.
type entry struct {
	subject
	objects []*snapshot.Object
	owner   Owner
	*encoded
}

// Keep returns the same pointer as last time if nothing that is stored has changed.
func (k *Keeper) Keep(seen Seen) (*Contents, error) {
	if k.compressor == nil {
		k.seed = maphash.MakeSeed()
		k.compressor = newCompressor()
	}
	if k.snapshot != nil && sameSnapshot(k.snapshot, seen.Snapshot) {
		return k.last, nil
	}
	entries := k.entries(seen)
	k.encode(entries)
	contents := &Contents{Catalog: catalogOf(seen.Snapshot), Records: make([]Record, 0, len(entries)), Images: imagesOf(entries)}
	contents.Catalog.Namespaces = seen.Namespaces
	contents.Catalog.TeamLabels = seen.TeamLabels
	position := make(map[[16]byte]int, len(entries))
	for _, e := range entries {
		if e.err != nil {
			return nil, fmt.Errorf("%s cannot be stored: %w", e.object.Resource(), e.err)
		}
		// Pods that differ only in what is withheld come out the same.
		if _, found := position[e.record.Digest]; !found {
			position[e.record.Digest] = len(contents.Records)
			contents.Records = append(contents.Records, e.record)
		}
		contents.Records[position[e.record.Digest]].Replicas += int32(len(e.objects))
	}
	if !contents.equal(k.last) {
		k.last = contents
	}
	k.snapshot = seen.Snapshot
	return k.last, nil
}

func sameSnapshot(a, b *snapshot.Snapshot) bool {
	sameTable := func(a, b *snapshot.Table) bool {
		return a == b || slices.Equal(a.Objects, b.Objects) && slices.Equal(a.Departed, b.Departed) && fmt.Sprint(a.Err) == fmt.Sprint(b.Err)
	}
	return a.Catalog == b.Catalog && slices.Equal(a.Gaps, b.Gaps) && maps.EqualFunc(a.Tables, b.Tables, sameTable)
}

func (c *Contents) equal(other *Contents) bool {
	sameRecord := func(a, b Record) bool { return a.Digest == b.Digest && a.Replicas == b.Replicas }
	return other != nil && slices.EqualFunc(c.Records, other.Records, sameRecord) &&
		slices.Equal(c.Images, other.Images) && reflect.DeepEqual(c.Catalog, other.Catalog)
}

// entries lists what to store, in an order that is the same at every scan.
func (k *Keeper) entries(seen Seen) []*entry {
	snap := seen.Snapshot
	needs := map[schema.GroupVersionResource][]snapshot.Need{}
	for need := range snap.Tables {
		needs[need.GroupVersionResource] = append(needs[need.GroupVersionResource], need)
	}
	earlier := k.likenesses
	k.likenesses = make(map[*snapshot.Object]likeness, len(earlier))
	var entries []*entry
	for _, t := range snap.Catalog.Types {
		for _, version := range t.Versions {
			lists := needs[t.WithVersion(version)]
			if len(lists) == 0 || isNeverStored(t) {
				continue
			}
			mayBeWhole := isKnown(t) || slices.ContainsFunc(seen.Named, t.AnswersTo)
			allWhole := !slices.ContainsFunc(lists, func(need snapshot.Need) bool { return need.MetadataOnly })
			present, departed := union(snap, lists)
			for i, objects := range [][]*snapshot.Object{present, departed} {
				for _, e := range k.group(objects, seen, earlier) {
					e.version = version
					wasReadWhole := allWhole || snap.Table(t.Need(version, e.object.Namespace)) != nil
					e.whole = mayBeWhole && wasReadWhole && e.object.Request() == nil
					e.departed = i == 1
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

// union gives each object once, where a resource was read both in a namespace and everywhere.
func union(snap *snapshot.Snapshot, needs []snapshot.Need) (present, departed []*snapshot.Object) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(need snapshot.Need) bool {
		return need.MetadataOnly && snap.Table(snapshot.Need{GroupVersionResource: need.GroupVersionResource, Namespace: need.Namespace}) != nil
	})
	slices.SortFunc(needs, func(a, b snapshot.Need) int { return strings.Compare(a.Namespace, b.Namespace) })
	var everywhere *snapshot.Table
	if needs[0].Namespace == "" {
		everywhere = snap.Tables[needs[0]]
		needs = slices.DeleteFunc(slices.Clone(needs), func(need snapshot.Need) bool { return need.Namespace == "" })
	}
	for _, need := range needs {
		present = append(present, snap.Tables[need].Objects...)
		departed = append(departed, snap.Tables[need].Departed...)
	}
	if everywhere == nil {
		return present, departed
	}
	if len(needs) == 0 {
		return everywhere.Objects, everywhere.Departed
	}
	// A namespace's own list is the one that the scan judged.
	elsewhere := func(objects []*snapshot.Object) []*snapshot.Object {
		return slices.DeleteFunc(slices.Clone(objects), func(o *snapshot.Object) bool {
			return slices.ContainsFunc(needs, func(need snapshot.Need) bool {
				return need.Namespace == o.Namespace || o.Type.IsNamespace() && need.Namespace == o.Name
			})
		})
	}
	return append(present, elsewhere(everywhere.Objects)...), append(departed, elsewhere(everywhere.Departed)...)
}

// group gives an entry for each set of replicas among the objects of one type, and for each other object.
func (k *Keeper) group(objects []*snapshot.Object, seen Seen, earlier map[*snapshot.Object]likeness) []*entry {
	var entries []*entry
	var replicas []*snapshot.Object
	var owners []Owner
	ownerOf := seen.Owners()
	hasFinished := map[finding.Resource]bool{}
	for i, object := range objects {
		var owner Owner
		if object.Type.IsWorkload() || object.Type.IsCustomWorkload() {
			owner = ownerOf(object)
		}
		if object.Idle {
			hasFinished[owner.Resource] = true
		}
		if object.Type.IsPod() && owner.IsAbove && object.Series() != "" {
			replicas = append(replicas, object)
			owners = append(owners, owner)
		} else {
			entries = append(entries, &entry{subject: subject{object: object, keepsAge: true}, objects: objects[i : i+1], owner: owner})
		}
	}
	for _, set := range k.replicaSets(replicas, owners, earlier) {
		entries = append(entries, &entry{subject: set.subject(hasFinished[set.owner.Resource]), objects: set.pods, owner: set.owner})
	}
	keepRevisions(entries)
	return entries
}

// keepRevisions finds the finished objects that were made for one owner in one second, and are not alike.
func keepRevisions(entries []*entry) {
	type moment struct {
		owner   finding.Resource
		created int64
	}
	ties := map[moment][]*entry{}
	for _, e := range entries {
		if e.object.Idle {
			key := moment{e.owner.Resource, e.object.Created}
			ties[key] = append(ties[key], e)
		}
	}
	for _, tied := range ties {
		first, isPod := tied[0].object.ReplicaDigest()
		differ := slices.ContainsFunc(tied[1:], func(e *entry) bool {
			digest, _ := e.object.ReplicaDigest()
			return !isPod || digest != first
		})
		for _, e := range tied {
			e.keepsRevision = differ
		}
	}
}

func (k *Keeper) replicaSets(pods []*snapshot.Object, owners []Owner, earlier map[*snapshot.Object]likeness) []*replicaSet {
	likenesses := make([]likeness, len(pods))
	isLikePrevious := func(i int) bool { return i > 0 && haveOneLikeness(pods[i], pods[i-1]) }
	parallel.For(len(pods), func(i int) {
		if isLikePrevious(i) {
			return
		}
		known, found := earlier[pods[i]]
		if !found {
			known = likenessOf(pods[i], k.seed)
		}
		likenesses[i] = known
	})
	var sets []*replicaSet
	byLikeness := map[uint64]*replicaSet{}
	for i, pod := range pods {
		if isLikePrevious(i) {
			likenesses[i] = likenesses[i-1]
		}
		k.likenesses[pod] = likenesses[i]
		set := byLikeness[likenesses[i].pod]
		if set == nil {
			set = &replicaSet{owner: owners[i]}
			byLikeness[likenesses[i].pod] = set
			sets = append(sets, set)
		}
		set.pods = append(set.pods, pod)
		set.annotationsDiffer = set.annotationsDiffer || likenesses[i].annotations != k.likenesses[set.pods[0]].annotations
	}
	return sets
}

func (k *Keeper) encode(entries []*entry) {
	reads := containerReads()
	parallel.For(len(entries), func(i int) {
		e := entries[i]
		e.encoded = k.encoded[e.subject]
		if e.encoded == nil {
			e.encoded = &encoded{}
			e.record, e.containers, e.err = e.subject.encode(k.compressor, reads)
		}
	})
	k.encoded = make(map[subject]*encoded, len(entries))
	for _, e := range entries {
		k.encoded[e.subject] = e.encoded
	}
}
