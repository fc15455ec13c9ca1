package snapshot

import (
	"bytes"
	"hash/maphash"

	"google.golang.org/protobuf/encoding/protowire"
)

// The protobuf numbers of Pod.Spec, and of the fields in it that say where one replica runs.
const (
	podSpecField  = 2
	nodeNameField = 10
	hostnameField = 16
	affinityField = 18
)

// ReplicaDigest hashes a Pod's spec without decoding it, so that one replica can stand for all
// that are alike, and a pod that only claims to be one cannot hide among them. It leaves out the
// node that a scheduler chose, the hostname, the random name of the token's volume, and the
// affinity that ties a DaemonSet's pod to its node. It reports false for any other object, and for
// a Pod that is held as JSON.
func (o *Object) ReplicaDigest(seed maphash.Seed) (uint64, bool) {
	if o.isJSON || !o.Type.IsPod() {
		return 0, false
	}
	encoded, err := o.unpack()
	if err != nil {
		return 0, false
	}
	var spec []byte
	for len(encoded) > 0 && spec == nil {
		number, _, length := protowire.ConsumeField(encoded)
		if length < 0 {
			return 0, false
		}
		if number == podSpecField {
			spec, _ = protowire.ConsumeBytes(encoded[protowire.SizeTag(number):])
		}
		encoded = encoded[length:]
	}
	blankTokenVolumeName(spec)
	ofDaemonSet := o.Controller != nil && o.Controller.Kind == "DaemonSet"
	var hash maphash.Hash
	hash.SetSeed(seed)
	for len(spec) > 0 {
		number, _, length := protowire.ConsumeField(spec)
		if length < 0 {
			return 0, false
		}
		switch {
		case number == hostnameField, number == affinityField && ofDaemonSet:
		case number == nodeNameField && o.Scheduled:
		default:
			_, _ = hash.Write(spec[:length]) // It never fails.
		}
		spec = spec[length:]
	}
	return hash.Sum64(), true
}

// blankTokenVolumeName zeroes the first name like kube-api-access-x7k2q wherever it occurs.
func blankTokenVolumeName(spec []byte) {
	const prefix = "kube-api-access-"
	const length = len(prefix) + 5
	start := bytes.Index(spec, []byte(prefix))
	if start < 0 || start+length > len(spec) {
		return
	}
	name := bytes.Clone(spec[start : start+length])
	for start >= 0 {
		clear(spec[start : start+length])
		spec = spec[start+length:]
		start = bytes.Index(spec, name)
	}
}
