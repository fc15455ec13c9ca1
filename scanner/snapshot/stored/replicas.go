package stored

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// replica says how one pod stands for all those that are like it.
type replica struct {
	series                                string
	nodeDiffers, terminating, ofDaemonSet bool
	// differing has the keys of the annotations in whose values they differ, each between line ends.
	differing string
}

// standIn gives what is stored in the place of a text, and reports whether replicas differ there.
func (r *replica) standIn(path []string, text string) (string, bool) {
	if r == nil || len(path) == 1 {
		return Placeholder, false
	}
	const tokenVolume = "kube-api-access-"
	key := path[len(path)-1]
	switch {
	case len(path) == 2 && key == "name":
		return r.series + snapshot.AnyReplica, true
	case len(path) == 2:
		return Placeholder, key == "uid" || key == "hostname" || key == "nodeName" && r.nodeDiffers
	case path[1] == "annotations":
		return Placeholder, strings.Contains(r.differing, "\n"+key+"\n")
	case key == "name" && strings.HasPrefix(text, tokenVolume) && finding.IsGeneratedSuffix(text[len(tokenVolume):]):
		return tokenVolume + snapshot.AnyReplica, true
	}
	// A DaemonSet ties each of its pods to one node by name.
	return Placeholder, r.ofDaemonSet && slices.Contains(path, "matchFields") && slices.Contains(path, "values")
}

// likeness is equal for pods that differ only in what a replica withholds.
type likeness struct {
	pod uint64
	// annotations hashes the values that are left out of pod.
	annotations uint64
}

func likenessOf(pod *snapshot.Object, seed maphash.Seed) likeness {
	spec, isComparable := pod.ReplicaDigest()
	metadata, err := pod.Metadata()
	if !isComparable || err != nil {
		return likeness{pod: maphash.Comparable(seed, pod)} // It is like no other.
	}
	var same, rest maphash.Hash
	same.SetSeed(seed)
	rest.SetSeed(seed)
	for _, key := range slices.Sorted(maps.Keys(metadata.Annotations)) {
		if isProfileAnnotation(key) { // Pod Security reads these.
			continue
		}
		maphash.WriteComparable(&rest, metadata.Annotations[key])
		metadata.Annotations[key] = ""
	}
	metadata.Name = ""
	metadata.UID = ""
	metadata.ResourceVersion = ""
	metadata.CreationTimestamp.Reset()
	metadata.DeletionTimestamp = nil
	encoded, _ := metadata.Marshal() // It has just been decoded.
	_, _ = same.Write(encoded)       // It never fails.
	maphash.WriteComparable(&same, spec)
	maphash.WriteComparable(&same, [...]bool{pod.Idle, pod.Terminating, pod.Scheduled, pod.Node != ""})
	// Paths place a pod by its controller's template, and need its own node only where there may be none.
	if group, _, _ := strings.Cut(pod.Controller.APIVersion, "/"); group != "apps" && group != "batch" || pod.Terminating {
		same.WriteString(pod.Node)
	}
	return likeness{same.Sum64(), rest.Sum64()}
}

// haveOneLikeness is a quick test that spares most replicas being decoded. It may be false for pods that are alike.
func haveOneLikeness(a, b *snapshot.Object) bool {
	return a.IsReplicaOf(b) && a.Idle == b.Idle && a.Node == b.Node
}

// replicaSet is pods that are stored as one.
type replicaSet struct {
	pods  []*snapshot.Object
	owner Owner
	// annotationsDiffer is set where they do not all have the same annotations.
	annotationsDiffer bool
}

// subject says what to store of the set. The time at which a pod was made matters only beside a
// finished pod of its owner, or once it is going. Storing it otherwise would make a change of every restart.
func (s *replicaSet) subject(besideFinished bool) subject {
	newest := slices.MaxFunc(s.pods, newer)
	sub := subject{object: newest, isReplica: true, keepsAge: besideFinished || newest.Terminating}
	sub.replica = replica{
		series: newest.Series(), terminating: newest.Terminating, ofDaemonSet: newest.Controller.Kind == "DaemonSet",
		nodeDiffers: newest.Scheduled || slices.ContainsFunc(s.pods, func(pod *snapshot.Object) bool { return pod.Node != newest.Node }),
	}
	if s.annotationsDiffer {
		sub.replica.differing = differingAnnotations(s.pods)
	}
	return sub
}

func newer(a, b *snapshot.Object) int {
	if a.NewerThan(b) {
		return 1
	}
	return -1
}

func differingAnnotations(pods []*snapshot.Object) string {
	first := map[string]string{}
	differing := map[string]bool{}
	for _, pod := range pods {
		metadata, _ := pod.Metadata() // It has been decoded before.
		for key, value := range metadata.Annotations {
			if earlier, seen := first[key]; !seen {
				first[key] = value
			} else if earlier != value {
				differing[key] = true
			}
		}
	}
	return "\n" + strings.Join(slices.Sorted(maps.Keys(differing)), "\n") + "\n"
}
