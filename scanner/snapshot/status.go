package snapshot

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// hasStatusToRead is true for the kinds of which readStatus says something.
func (t *Type) hasStatusToRead() bool {
	return t.IsPod() || t.Group == "apps" && t.Kind == "ReplicaSet" || t.Group == "batch" && t.Kind == "Job"
}

// readStatus works out Idle, Scheduled and Digests from an object and its managed fields, as protobuf.
func (o *Object) readStatus(encoded, managedFields []byte) {
	if !o.Type.hasStatusToRead() {
		return
	}
	status := wireValue(encoded, statusField)
	switch o.Type.Kind {
	case "Pod":
		phase := corev1.PodPhase(wireValue(status, phaseField))
		o.Idle = phase == corev1.PodSucceeded || phase == corev1.PodFailed
		// A binding leaves no managed field. A pod without a UID was never stored, so its node name is its author's.
		node := wireValue(encoded, specField, nodeNameField)
		o.Scheduled = len(node) > 0 && o.UID != "" && !bytes.Contains(managedFields, []byte(`"f:nodeName"`))
		o.Digests = digestsOf(status)
	case "ReplicaSet":
		o.Idle = bytes.Equal(wireValue(encoded, specField, replicasField), protowire.AppendVarint(nil, 0))
	case "Job":
		var job batchv1.JobStatus
		o.Idle = job.Unmarshal(status) == nil && slices.ContainsFunc(job.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
		})
	}
}

// digestsOf reads image ids, which end in a digest whatever the runtime puts before it.
func digestsOf(podStatus []byte) []ContainerDigest {
	var digests []ContainerDigest
	for field := range wireFields(podStatus) {
		switch field.number {
		case containerStatusesField, initContainerStatusesField, ephemeralContainerStatusesField:
			id := wireValue(field.value, imageIDField)
			if digest := id[bytes.LastIndexAny(id, "@/")+1:]; len(digest) > 0 {
				digests = append(digests, ContainerDigest{string(wireValue(field.value, nameField)), string(digest)})
			}
		}
	}
	return digests
}
