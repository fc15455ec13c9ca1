package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

// Object is one state of one object. It never changes, so an equal pointer means equal content.
// It stays encoded, which takes a fraction of the memory, until a policy needs it.
type Object struct {
	Type            *Type
	Version         string
	Namespace, Name string
	UID             types.UID
	Labels          map[string]string
	// Controller is the owner that manages this object, if any.
	Controller *metav1.OwnerReference
	// Idle is set for a finished Pod or Job, and for a ReplicaSet that wants no pods.
	Idle bool
	// Terminating is set for an object that is being deleted.
	Terminating bool
	// Scheduled is set for a Pod whose spec.nodeName came from a scheduler and not from its author.
	Scheduled bool
	// Unnamed is set where Name is only the object's generateName.
	Unnamed bool
	// Unread is set for an owner that is known only from a reference to it.
	Unread bool
	// seriesLength is the length of Series.
	seriesLength uint8
	isJSON       bool
	// isUncompressed is set for a stored object, which stands for all its replicas and is read only once.
	isUncompressed bool
	// Created is the creation time in Unix seconds, or 0 for an object that was never stored.
	Created int64
	// Revision is the resource version, which orders the objects that were made in one second.
	Revision uint64
	// Node is the node that a Pod's author chose for it.
	Node string
	// Digests has what a Pod's status says of the images that its containers run.
	Digests []ContainerDigest
	// Managers are the clients that wrote it. They are not kept for what a workload's controller made.
	Managers []Manager
	// Withheld has the places whose content the database was not given. Texts there are placeholders.
	Withheld []fields.Place
	// Summary is set for an object that was read with a Summarizer.
	Summary any
	// Origin is set for an object from a file.
	Origin *Origin

	// packed is the object as protobuf or JSON, compressed against the dictionary if there is one.
	packed     []byte
	dictionary *dictionary
	// Pods that agree on both digests are replicas.
	specDigest, metadataDigest uint64
}

// Origin is how an object stood in a file.
type Origin struct {
	finding.Location
	// JSON is the object as given, before defaults.
	JSON document.JSON
	// Request is set where the object came in an AdmissionReview.
	Request *admissionv1.AdmissionRequest
	// Rendering is set where Kustomize or Helm made the object.
	Rendering *document.Rendering
	// Variant names that build, if others make an object of the same name.
	Variant string
}

// ContainerDigest is the digest of the image that a container runs, as in "sha256:...".
type ContainerDigest struct{ Container, Digest string }

// DigestOf is empty for a container that has not started, and for anything but a Pod.
func (o *Object) DigestOf(container string) string {
	for _, known := range o.Digests {
		if known.Container == container {
			return known.Digest
		}
	}
	return ""
}

// message is what the generated API types implement.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// GroupVersionKind gives the object's apiVersion and kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return o.Type.GroupKind().WithVersion(o.Version)
}

// Resource names the object for a finding.
func (o *Object) Resource() finding.Resource {
	apiVersion, kind := o.GroupVersionKind().ToAPIVersionAndKind()
	return finding.Resource{APIVersion: apiVersion, Kind: kind, Namespace: o.Namespace, Name: o.Name}
}

// Request returns the AdmissionReview request that brought the object, or nil for one at rest.
func (o *Object) Request() *admissionv1.AdmissionRequest {
	if o.Origin == nil {
		return nil
	}
	return o.Origin.Request
}

// Decode returns a new copy of the object: a struct where that loses nothing, else unstructured.
func (o *Object) Decode() (runtime.Object, error) {
	encoded, err := o.unpack()
	if err != nil {
		return nil, err
	}
	if o.isJSON {
		decoded := &unstructured.Unstructured{}
		return decoded, utiljson.Unmarshal(encoded, &decoded.Object)
	}
	decoded, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if err := decoded.(message).Unmarshal(encoded); err != nil {
		return nil, err
	}
	decoded.GetObjectKind().SetGroupVersionKind(o.GroupVersionKind())
	if set, ok := decoded.(*appsv1.StatefulSet); ok { // Protobuf drops the kind that these have in JSON.
		for i := range set.Spec.VolumeClaimTemplates {
			set.Spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		}
	}
	return decoded, nil
}

// Content returns a new copy of the whole object as maps and lists.
func (o *Object) Content() (map[string]any, error) {
	decoded, err := o.Decode()
	if err != nil {
		return nil, err
	}
	return ContentOf(decoded, fields.Everything())
}

// ContentOf gives a decoded object as maps and lists that hold at least what is read.
func ContentOf(decoded runtime.Object, reads *fields.Set) (map[string]any, error) {
	if generic, ok := decoded.(*unstructured.Unstructured); ok {
		return generic.Object, nil
	}
	return reads.Project(decoded)
}

// Typed gives a decoded object of a built-in kind as its struct.
func Typed(decoded runtime.Object) (runtime.Object, error) {
	generic, ok := decoded.(*unstructured.Unstructured)
	if !ok {
		return decoded, nil
	}
	typed, err := scheme.Scheme.New(generic.GroupVersionKind())
	if err != nil {
		return nil, fmt.Errorf("%s %s is not a kind that Kubernetes has", generic.GetAPIVersion(), generic.GetKind())
	}
	return typed, decode.Content(generic.Object, typed)
}

// Equal reports whether two objects from one Encoder hold the same.
func (o *Object) Equal(other *Object) bool {
	if other == nil || o.Revision != other.Revision {
		return false
	}
	if o.dictionary == other.dictionary {
		return bytes.Equal(o.packed, other.packed)
	}
	own, err := o.unpack()
	theirs, otherErr := other.unpack()
	return err == nil && otherErr == nil && bytes.Equal(own, theirs)
}

// Series is the start of its name that the object shares with others that are made afresh in its
// place: its generateName, or a static pod's name without the node's. It is empty for any other.
func (o *Object) Series() string { return o.Name[:o.seriesLength] }

// NewerThan reports whether the object was made after another of its kind.
func (o *Object) NewerThan(other *Object) bool {
	return cmp.Or(cmp.Compare(o.Created, other.Created), cmp.Compare(o.Revision, other.Revision)) > 0
}

// Departed returns the object's last state, marked as having ended.
func (o *Object) Departed() *Object {
	departed := *o
	departed.Idle = true
	departed.Terminating = true
	return &departed
}

// Compare orders objects by namespace and name.
func Compare(a, b *Object) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}
