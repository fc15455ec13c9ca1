package admission

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// paramRef is a binding's choice of parameters.
type paramRef struct {
	admissionv1.ParamRef
	selector labels.Selector // nil where it goes by name
}

func newParamRef(given *admissionv1.ParamRef) (*paramRef, error) {
	if given == nil {
		return nil, nil
	}
	ref := &paramRef{ParamRef: *given}
	if (ref.Name == "") == (ref.Selector == nil) {
		return nil, document.Fieldf("spec.paramRef", "it needs exactly one of name and selector")
	}
	if a := ref.ParameterNotFoundAction; a != nil && *a != admissionv1.AllowAction && *a != admissionv1.DenyAction {
		return nil, document.Fieldf("spec.paramRef.parameterNotFoundAction", "%q is neither Allow nor Deny", *a)
	}
	if ref.Selector != nil {
		var err error
		ref.selector, err = metav1.LabelSelectorAsSelector(ref.Selector)
		if err != nil {
			return nil, &document.FieldError{Path: "spec.paramRef.selector", Err: err}
		}
	}
	return ref, nil
}

func (r *paramRef) picks(name string, set map[string]string) bool {
	return r.Name == name || r.selector != nil && r.selector.Matches(labels.Set(set))
}

// paramSource finds parameters: among those given beside the policy, and in the snapshot. A given
// one stands in for a stored one of the same name.
type paramSource struct {
	kind  schema.GroupVersionKind
	given []givenParam
}

type givenParam struct {
	*document.Document
	content map[string]any
}

type storedParam struct {
	content map[string]any
	err     error
}

// asStored gives the parameter the defaults that a server would, where its type is known.
func (p givenParam) asStored(in *policy.Input, t *snapshot.Type) (map[string]any, error) {
	if t == nil || !in.Catalog().AppliesDefaults {
		return p.content, nil
	}
	if !in.Catalog().HasStruct(t, p.Version) {
		if _, err := in.Schema(p.GroupVersionKind); err != nil {
			return nil, err
		}
	}
	stored := policy.Shared(in.World, p.Document, func() (stored storedParam) {
		given := (&unstructured.Unstructured{Object: p.content}).DeepCopy()
		if t.Namespaced {
			given.SetNamespace(cmp.Or(p.Namespace, metav1.NamespaceDefault))
		}
		stored.content, stored.err = in.World.RestoreContent(&snapshot.Object{Type: t, Version: p.Version}, given.Object)
		return stored
	})
	return stored.content, stored.err
}

func newParamSource(kind *admissionv1.ParamKind, documents []*document.Document) (*paramSource, error) {
	if kind == nil {
		return nil, nil
	}
	s := &paramSource{kind: schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)}
	if s.kind.Version == "" || s.kind.Kind == "" {
		return nil, document.Fieldf("spec.paramKind", "it needs an apiVersion and a kind")
	}
	for _, d := range documents {
		param := givenParam{Document: d}
		if err := d.Decode(&param.content); err != nil {
			return nil, policy.InDocument(d, err)
		}
		s.given = append(s.given, param)
	}
	return s, nil
}

func (s *paramSource) lookups(catalog *snapshot.Catalog, ref *paramRef) []policy.Lookup {
	t := catalog.Kind(s.kind.Group, s.kind.Kind)
	if t == nil {
		return nil
	}
	return []policy.Lookup{{Type: t, Version: t.VersionOrPreferred(s.kind.Version), Namespace: ref.Namespace, Local: ref.Namespace == ""}}
}

// find returns a parameter for each run of the policy: one nil where it takes none.
func (s *paramSource) find(in *policy.Input, ref *paramRef) ([]map[string]any, error) {
	if s == nil || ref == nil {
		return []map[string]any{nil}, nil
	}
	t := in.Catalog().Kind(s.kind.Group, s.kind.Kind)
	namespace, err := s.namespace(in, t, ref)
	if err != nil {
		return nil, err
	}
	found, err := s.gather(in, t, ref, namespace)
	// Files need not hold a custom kind. To the server, one that it lacks is an error under Allow too.
	if err == nil && t == nil && len(s.given) == 0 && (in.Catalog().HoldsReferenced || scheme.Scheme.IsGroupRegistered(s.kind.Group)) {
		err = fmt.Errorf("the paramKind %s of %s is not served", s.kind.Kind, s.kind.GroupVersion())
	}
	if err != nil || len(found) > 0 || ref.ParameterNotFoundAction != nil && *ref.ParameterNotFoundAction == admissionv1.AllowAction {
		return found, err
	}
	wanted := cmp.Or(ref.Name, "that the binding selects")
	if namespace != "" {
		wanted += " in namespace " + namespace
	}
	return nil, fmt.Errorf("there is no parameter %s %s, and parameterNotFoundAction is Deny", s.kind.Kind, wanted)
}

// namespace is where the parameters for an object lie: nowhere, for a cluster-scoped kind.
func (s *paramSource) namespace(in *policy.Input, t *snapshot.Type, ref *paramRef) (string, error) {
	namespaced := ref.Namespace != "" || slices.ContainsFunc(s.given, func(p givenParam) bool { return p.Namespace != "" })
	if t != nil {
		namespaced = t.Namespaced
	}
	switch {
	case !namespaced && ref.Namespace != "":
		return "", errors.New("the binding names a namespace for a parameter kind that has none")
	case !namespaced:
		return "", nil
	case ref.Namespace == "" && in.RequestNamespace() == "":
		return "", errors.New("the binding names no namespace for its parameter, and the object has none")
	}
	return cmp.Or(ref.Namespace, in.RequestNamespace()), nil
}

func (s *paramSource) gather(in *policy.Input, t *snapshot.Type, ref *paramRef, namespace string) ([]map[string]any, error) {
	var found []map[string]any
	var shadowed []string
	for _, p := range s.given {
		if namespace == "" || cmp.Or(p.Namespace, metav1.NamespaceDefault) == namespace {
			shadowed = append(shadowed, p.Name)
			if ref.picks(p.Name, fields.Texts(p.content, "metadata", "labels")) {
				in.NoteSecret(p.Group == "" && p.Kind == "Secret")
				content, err := p.asStored(in, t)
				if err != nil {
					return nil, fmt.Errorf("the parameter %s %s is invalid: %w", p.Kind, p.Name, err)
				}
				found = append(found, content)
			}
		}
	}
	if len(found) > 0 && ref.selector == nil {
		return found, nil
	}
	// The verdict depends on the kind not being served, so the lookup is recorded all the same.
	question := policy.Question{Need: snapshot.Need{GroupVersionResource: s.kind.GroupVersion().WithResource(s.kind.Kind), Namespace: namespace}, Name: ref.Name}
	if t != nil {
		question.GroupVersionResource = t.WithVersion(s.kind.Version)
	}
	stored, err := in.Ask(question)
	for _, object := range stored {
		if ref.picks(object.Name, object.Labels) && !slices.Contains(shadowed, object.Name) {
			content, err := in.World.Content(object)
			if err != nil {
				return nil, err
			}
			found = append(found, content)
		}
	}
	return found, err
}
