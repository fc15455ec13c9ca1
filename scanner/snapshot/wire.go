package snapshot

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// The protobuf numbers of the fields that are read without decoding an object. Kubernetes never changes one.
const (
	metadataField = 1
	specField     = 2
	statusField   = 3

	nameField              = 1
	uidField               = 5
	resourceVersionField   = 6
	creationTimestampField = 8
	managedFieldsField     = 17

	volumesField        = 1
	containersField     = 2
	nodeNameField       = 10
	hostnameField       = 16
	affinityField       = 18
	initContainersField = 20
	volumeMountsField   = 9
	volumeSourceField   = 2
	projectedField      = 26
	nodeAffinityField   = 1

	replicasField = 1

	phaseField                      = 1
	containerStatusesField          = 8
	initContainerStatusesField      = 10
	ephemeralContainerStatusesField = 13
	imageIDField                    = 7
)

// wireField is one field of a protobuf message. Whole has its tag too.
type wireField struct {
	number       protowire.Number
	whole, value []byte
}

// head is the field's tag and length.
func (f wireField) head() []byte { return f.whole[:len(f.whole)-len(f.value)] }

// wireFields gives a malformed rest as one field with the number 0.
func wireFields(message []byte) iter.Seq[wireField] {
	return func(yield func(wireField) bool) {
		for len(message) > 0 {
			number, kind, length := protowire.ConsumeField(message)
			if length < 0 {
				yield(wireField{whole: message})
				return
			}
			field := wireField{number: number, whole: message[:length], value: message[protowire.SizeTag(number):length]}
			if kind == protowire.BytesType {
				field.value, _ = protowire.ConsumeBytes(field.value)
			}
			if !yield(field) {
				return
			}
			message = message[length:]
		}
	}
}

// wireValue follows a path of field numbers. It is nil where the message lacks that field.
func wireValue(message []byte, path ...protowire.Number) []byte {
	if len(path) == 0 {
		return message
	}
	for field := range wireFields(message) {
		if field.number == path[0] {
			return wireValue(field.value, path[1:]...)
		}
	}
	return nil
}
