package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// entry is a document to be judged, and the request that it came in, if any.
type entry struct {
	*document.Document
	request *admissionv1.AdmissionRequest
}

// entries unwraps AdmissionReviews, and passes over tools' configuration files, which have a kind
// but no name.
func (s *Source) entries(documents []*document.Document) []entry {
	entries := make([]entry, 0, len(documents))
	for _, d := range documents {
		switch {
		case d.Group == admissionv1.GroupName && d.Kind == "AdmissionReview":
			if e, err := reviewed(d); err != nil {
				s.gap(d.Location, err)
			} else {
				entries = append(entries, e)
			}
		case d.MadeByHelm() && d.IsTestHook():
			s.prototype.Skipped++
			s.warn(d.Location, fmt.Sprintf("the %s is passed over, as it is a test hook of Helm", d.Kind))
		case !s.options.AsWritten && s.types[d.GroupKind()] == nil && s.types.meant(d.GroupKind()) != nil:
			t := s.types.meant(d.GroupKind())
			s.gap(d.Location, fmt.Errorf("%s has no kind %s; Kubernetes has %s in %s", d.GroupVersion(), d.Kind, t.Kind, t.WithVersion(t.Versions[0]).GroupVersion()))
		case !s.options.AsWritten && s.types[d.GroupKind()] == nil && d.Name != "" && slices.Contains([]string{"", "apps", "batch"}, d.Group):
			s.gap(d.Location, fmt.Errorf("%s has no kind %s", d.GroupVersion(), d.Kind))
		case d.Name != "":
			entries = append(entries, entry{Document: d})
		case s.types[d.GroupKind()] != nil:
			s.gap(d.Location, fmt.Errorf("the %s has no metadata.name", d.Kind))
		default:
			s.prototype.Skipped++
		}
	}
	return entries
}

// reviewed gives the object of a request: the old one where it is being deleted.
func reviewed(d *document.Document) (entry, error) {
	var review admissionv1.AdmissionReview
	if err := d.Decode(&review); err != nil {
		return entry{}, fmt.Errorf("AdmissionReview: %w", err)
	}
	request := review.Request
	if request == nil || request.Object.Raw == nil && request.OldObject.Raw == nil {
		return entry{}, errors.New("the AdmissionReview has no request with an object")
	}
	object := request.Object.Raw
	if object == nil {
		object = request.OldObject.Raw
	}
	inner := &document.Document{Location: d.Location, JSON: document.PackJSON(object)}
	var head metav1.PartialObjectMetadata
	if err := inner.Decode(&head); err != nil {
		return entry{}, fmt.Errorf("AdmissionReview: %w", err)
	}
	inner.GroupVersionKind = cmp.Or(head.GroupVersionKind(), schema.GroupVersionKind(request.Kind))
	if inner.Kind == "" {
		return entry{}, errors.New("the AdmissionReview names no kind")
	}
	inner.Namespace, inner.Name = cmp.Or(head.Namespace, request.Namespace), cmp.Or(head.Name, request.Name, head.GenerateName)
	request.Operation = cmp.Or(request.Operation, admissionv1.Create)
	return entry{inner, request}, nil
}

type madeObject struct {
	object   *snapshot.Object
	warnings []string
	err      error
}

func (s *Source) object(e entry) madeObject {
	t := s.types[e.GroupKind()]
	decoded, unknown, err := s.decode(e.Document)
	if err != nil {
		return madeObject{err: err}
	}
	var made madeObject
	for _, field := range unknown {
		made.warnings = append(made.warnings, fmt.Sprintf("%s %s: %v", e.Kind, e.Name, field))
	}
	namespace := ""
	if t.Namespaced {
		namespace = cmp.Or(e.Namespace, e.DefaultNamespace(), metav1.NamespaceDefault)
	}
	if metadata, err := meta.Accessor(decoded); err == nil && (t.Namespaced || !s.options.AsWritten) {
		metadata.SetNamespace(namespace)
	}
	made.object, made.err = snapshot.NewObject(t, e.Version, decoded)
	if made.err == nil {
		made.object.Namespace, made.object.Name = namespace, e.Name
		made.object.Scheduled = made.object.Scheduled && !s.options.AsWritten && e.request == nil
		made.object.Origin = &snapshot.Origin{Location: e.Location, JSON: e.JSON, Request: e.request, Rendering: e.Rendering}
	}
	return made
}

// decode also returns what to warn of, such as the fields that the kind does not have.
func (s *Source) decode(d *document.Document) (runtime.Object, []error, error) {
	typed, err := scheme.Scheme.New(d.GroupVersionKind)
	if _, hasMetadata := typed.(metav1.Object); err == nil && hasMetadata {
		unknown, err := decode.JSON(withoutSOPS(d), typed)
		if _, isSecret := typed.(*corev1.Secret); isSecret && err != nil {
			err = errors.New("a field has the wrong type, or data is not base64") // The cause may quote a value.
		}
		if !s.options.AsWritten {
			defaults.Apply(typed)
			return typed, unknown, err
		}
		if err != nil { // It can still be judged as it stands.
			unknown = append(unknown, err)
		}
		generic, err := s.decodeGeneric(d)
		return generic, unknown, err
	}
	generic, err := s.decodeGeneric(d)
	if err == nil && !s.options.AsWritten {
		// Labels of the wrong type would otherwise read as none, and slip past selectors.
		err = d.Decode(&metav1.PartialObjectMetadata{})
		defaults.ApplySchema(generic.Object, s.schemas[d.GroupVersionKind].structural)
	}
	return generic, nil, err
}

func (s *Source) decodeGeneric(d *document.Document) (*unstructured.Unstructured, error) {
	generic := &unstructured.Unstructured{}
	err := d.Decode(&generic.Object)
	generic.SetGroupVersionKind(d.GroupVersionKind)
	return generic, err
}
