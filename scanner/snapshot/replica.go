package snapshot

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/kubeassay/assay/scanner/fields"
)

// digestSeed is random, so that nobody can craft a pod that hashes like a compliant one. It is never changed.
var digestSeed = maphash.MakeSeed()

// ReplicaDigest is a hash of a Pod's spec, so that one replica can stand for all that are alike, and
// a pod that only claims to be one cannot hide among them. It leaves out the
// node, the hostname, the random name of the token's volume, and the affinity that ties a
// DaemonSet's pod to its node. It reports false for any other object, and for a Pod that is held as JSON.
func (o *Object) ReplicaDigest() (uint64, bool) { return o.specDigest, o.specDigest != 0 }

// IsReplicaOf reports whether two Pods differ only where TellsReplicasApart looks.
func (o *Object) IsReplicaOf(other *Object) bool {
	return o.specDigest != 0 && o.specDigest == other.specDigest && o.metadataDigest == other.metadataDigest &&
		o.Scheduled == other.Scheduled && o.Unnamed == other.Unnamed && o.Request() == nil && other.Request() == nil
}

// TellsReplicasApart reports whether reads reach what differs between the pods of one workload.
func TellsReplicasApart(reads *fields.Set) bool {
	const item = fields.AnyItem
	return slices.ContainsFunc([][]string{
		{"metadata", "name"}, {"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "creationTimestamp"}, {"status"},
		{"spec", "nodeName"}, {"spec", "hostname"}, {"spec", "affinity", "nodeAffinity"}, {"spec", "volumes", item, "name"},
		{"spec", "containers", item, "volumeMounts", item, "name"}, {"spec", "initContainers", item, "volumeMounts", item, "name"},
	}, func(path []string) bool { return reads.Reaches(path...) })
}

// digestReplica hashes a Pod's protobuf, which has no managed fields.
func (o *Object) digestReplica(encoded []byte) {
	if !o.Type.IsPod() {
		return
	}
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	for field := range wireFields(wireValue(encoded, metadataField)) {
		switch field.number {
		case nameField, uidField, resourceVersionField, creationTimestampField:
		default:
			write(&hash, field.whole)
		}
	}
	o.metadataDigest = hash.Sum64()
	hash.Reset()
	spec := wireValue(encoded, specField)
	token := tokenVolumeName(spec)
	ofDaemonSet := o.Controller != nil && o.Controller.Kind == "DaemonSet"
	for field := range wireFields(spec) {
		switch {
		case field.number == hostnameField:
		case field.number == nodeNameField:
			if !o.Scheduled {
				o.Node = string(field.value)
			}
		case field.number == affinityField && ofDaemonSet:
			writeAffinityWithoutNode(&hash, field.value)
		case field.number == volumesField:
			writeNamed(&hash, field, token)
		case field.number == containersField, field.number == initContainersField:
			writeContainer(&hash, field, token)
		default:
			write(&hash, field.whole)
		}
	}
	o.specDigest = hash.Sum64()
}

func write(hash *maphash.Hash, data []byte) { _, _ = hash.Write(data) } // It never fails.

// tokenVolumeName finds the projected volume with a name like kube-api-access-x7k2q.
func tokenVolumeName(spec []byte) []byte {
	const prefix = "kube-api-access-"
	for field := range wireFields(spec) {
		if field.number != volumesField {
			break // They come first.
		}
		name := wireValue(field.value, nameField)
		if len(name) == len(prefix)+5 && bytes.HasPrefix(name, []byte(prefix)) && wireValue(field.value, volumeSourceField, projectedField) != nil {
			return name
		}
	}
	return nil
}

func writeAffinityWithoutNode(hash *maphash.Hash, affinity []byte) {
	maphash.WriteComparable(hash, affinityField)
	for field := range wireFields(affinity) {
		if field.number != nodeAffinityField {
			write(hash, field.whole)
		}
	}
}

func writeContainer(hash *maphash.Hash, container wireField, token []byte) {
	write(hash, container.head())
	for field := range wireFields(container.value) {
		if field.number == volumeMountsField {
			writeNamed(hash, field, token)
		} else {
			write(hash, field.whole)
		}
	}
}

// writeNamed hashes a volume or a mount, and leaves out its name if that is the token's.
func writeNamed(hash *maphash.Hash, named wireField, token []byte) {
	write(hash, named.head())
	for field := range wireFields(named.value) {
		if field.number != nameField || token == nil || !bytes.Equal(field.value, token) {
			write(hash, field.whole)
		}
	}
}
