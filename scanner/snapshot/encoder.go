package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/storage/names"
)

// NewObject encodes a typed or unstructured object, after removing its managed fields.
func NewObject(t *Type, version string, decoded runtime.Object) (*Object, error) {
	o, encoded, err := describe(t, version, decoded)
	if err != nil {
		return nil, err
	}
	o.packed = bytes.Clone(s2.Encode(nil, encoded))
	return o, nil
}

// Encoder makes the objects of one resource, which have much in common, in far less memory than
// NewObject would. It is for one goroutine at a time.
type Encoder struct {
	Type    *Type
	Version string

	packer   packer
	previous *Object
	stripped []byte
}

// Encode is NewObject.
func (e *Encoder) Encode(decoded runtime.Object) (*Object, error) {
	o, encoded, err := describe(e.Type, e.Version, decoded)
	if err != nil {
		return nil, err
	}
	return e.pack(o, encoded), nil
}

// EncodeProtobuf takes an object as the API server sent it, and decodes only its metadata.
func (e *Encoder) EncodeProtobuf(encoded []byte) (*Object, error) {
	o, stripped, err := describeProtobuf(e.Type, e.Version, encoded, e.stripped[:0])
	if err != nil {
		return nil, err
	}
	e.stripped = stripped
	return e.pack(o, stripped), nil
}

func (e *Encoder) pack(o *Object, encoded []byte) *Object {
	e.packer.pack(o, encoded)
	if e.previous != nil {
		o.shareWith(e.previous)
	}
	e.previous = o
	return o
}

// describe gives an object that lacks its content, and that content as protobuf or JSON.
func describe(t *Type, version string, decoded runtime.Object) (*Object, []byte, error) {
	if typed, ok := decoded.(message); ok {
		encoded, err := typed.Marshal()
		if err != nil {
			return nil, nil, err
		}
		return describeProtobuf(t, version, encoded, make([]byte, 0, len(encoded)))
	}
	metadata, err := meta.Accessor(decoded)
	if err != nil {
		return nil, nil, err
	}
	o := fromMetadata(t, version, metadata)
	o.isJSON = true
	if t.hasStatusToRead() {
		// Where this fails, Kubernetes would not run the workload, and its policies report that.
		if typed, err := Typed(decoded); err == nil {
			encoded, _, _ := Marshal(typed)
			o.readStatus(encoded, wireValue(encoded, metadataField))
		}
	}
	metadata.SetManagedFields(nil)
	encoded, err := json.Marshal(decoded)
	return o, encoded, err
}

// describeProtobuf appends the object without its managed fields to a buffer.
func describeProtobuf(t *Type, version string, encoded, buffer []byte) (*Object, []byte, error) {
	kept, managed, rest := cutManagedFields(encoded)
	var metadata metav1.ObjectMeta
	if err := metadata.Unmarshal(kept); err != nil {
		return nil, nil, err
	}
	if keepsManagers(t, metav1.GetControllerOfNoCopy(&metadata)) {
		if err := metadata.Unmarshal(managed); err != nil {
			return nil, nil, err
		}
	}
	buffer = protowire.AppendTag(buffer, metadataField, protowire.BytesType)
	buffer = append(protowire.AppendBytes(buffer, kept), rest...)
	o := fromMetadata(t, version, &metadata)
	o.readStatus(buffer, managed)
	o.digestReplica(buffer)
	return o, buffer, nil
}

// cutManagedFields divides an object's protobuf into the fields of its metadata, with the managed
// ones apart, and all that follows. Kubernetes writes the metadata first, and its managed fields last.
func cutManagedFields(encoded []byte) (kept, managed, rest []byte) {
	metadata := wireValue(encoded, metadataField)
	_, _, length := protowire.ConsumeField(encoded)
	end := 0
	for field := range wireFields(metadata) {
		if field.number == managedFieldsField {
			break
		}
		end += len(field.whole)
	}
	return metadata[:end], metadata[end:], encoded[max(length, 0):]
}

// keepsManagers is false for what a workload's controller made.
func keepsManagers(t *Type, controller *metav1.OwnerReference) bool {
	return controller == nil || !t.IsUsuallyOwned()
}

func fromMetadata(t *Type, version string, metadata metav1.Object) *Object {
	o := &Object{
		Type: t, Version: version, Namespace: metadata.GetNamespace(), Name: cmp.Or(metadata.GetName(), metadata.GetGenerateName()),
		UID: metadata.GetUID(), Labels: metadata.GetLabels(),
		Controller: metav1.GetControllerOf(metadata), Unnamed: metadata.GetName() == "", Terminating: metadata.GetDeletionTimestamp() != nil,
	}
	o.seriesLength = uint8(len(seriesOf(metadata, o.Controller)))
	o.Revision, _ = strconv.ParseUint(metadata.GetResourceVersion(), 10, 64) // Without one, such objects count as equally new.
	if created := metadata.GetCreationTimestamp(); !created.IsZero() {
		o.Created = created.Unix()
	}
	if keepsManagers(t, o.Controller) {
		o.Managers = managersOf(metadata.GetManagedFields())
	}
	return o
}

// Marshal encodes a struct as protobuf, and an unstructured object as JSON.
func Marshal(decoded runtime.Object) (encoded []byte, isJSON bool, err error) {
	if typed, ok := decoded.(message); ok {
		encoded, err = typed.Marshal()
		return encoded, false, err
	}
	encoded, err = json.Marshal(decoded)
	return encoded, true, err
}

// Unmarshal makes an object of what Marshal gave, and keeps those bytes. It decodes only the metadata,
// so the caller fills in what follows from the status.
func Unmarshal(t *Type, version string, encoded []byte, isJSON bool) (*Object, error) {
	metadata, err := metadataOf(encoded, isJSON)
	if err != nil {
		return nil, err
	}
	o := fromMetadata(t, version, metadata)
	o.packed = encoded
	o.isUncompressed = true
	o.isJSON = isJSON
	return o, nil
}

// seriesOf works out Object.Series. An object without a UID is a manifest, whose name is its author's.
func seriesOf(metadata metav1.Object, controller *metav1.OwnerReference) string {
	name := metadata.GetName()
	if metadata.GetUID() == "" || len(name) > validation.DNS1123SubdomainMaxLength {
		return ""
	}
	if controller != nil && controller.Kind == "Node" && strings.HasSuffix(name, "-"+controller.Name) {
		return strings.TrimSuffix(name, controller.Name)
	}
	prefix := metadata.GetGenerateName()
	prefix = prefix[:min(len(prefix), names.MaxGeneratedNameLength)]
	if strings.HasPrefix(name, prefix) {
		return prefix
	}
	return ""
}

// shareWith drops a new object's copies of what it has in common with another, as replicas do.
func (o *Object) shareWith(other *Object) {
	if o.Namespace == other.Namespace {
		o.Namespace = other.Namespace
	}
	if maps.Equal(o.Labels, other.Labels) {
		o.Labels = other.Labels
	} else {
		for key, value := range other.Labels {
			if own, found := o.Labels[key]; found && own == value {
				o.Labels[key] = value // This takes the other's key as well.
			}
		}
	}
	if slices.Equal(o.Digests, other.Digests) {
		o.Digests = other.Digests
	}
	if reflect.DeepEqual(o.Controller, other.Controller) {
		o.Controller = other.Controller
	}
}
