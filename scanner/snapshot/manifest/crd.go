package manifest

import (
	"encoding/json"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// customSchema is what a CRD says of one version of its kind.
type customSchema struct {
	structural *structuralschema.Structural
	schema     func() (*snapshot.Schema, error)
}

// IsCRD reports whether a document is a CustomResourceDefinition.
func IsCRD(d *document.Document) bool {
	return d.GroupVersionKind == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
}

// define takes the names, scope and schemas of a kind from its CRD.
func (s *Source) define(d *document.Document) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := d.Decode(&crd); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
		t := s.types.add(kind)
		t.Resource, t.Namespaced = crd.Spec.Names.Plural, crd.Spec.Scope != apiextensionsv1.ClusterScoped
		t.SameInAllVersions = crd.Spec.Conversion == nil || crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			continue
		}
		structural, err := defaults.Structural(version.Schema.OpenAPIV3Schema)
		if err != nil {
			return fmt.Errorf("the schema of version %s: %w", version.Name, err)
		}
		s.schemas[kind] = customSchema{structural, sync.OnceValues(func() (*snapshot.Schema, error) {
			converter, err := converterFor(kind, structural)
			return &snapshot.Schema{Converter: converter, Custom: structural}, err
		})}
	}
	return nil
}

// converterFor adds to a CRD's schema the fields that every object has.
func converterFor(kind schema.GroupVersionKind, structural *structuralschema.Structural) (managedfields.TypeConverter, error) {
	root := structural.ToKubeOpenAPI()
	var metadata spec.Schema
	if err := json.Unmarshal([]byte(`{"type":"object","x-kubernetes-preserve-unknown-fields":true,"properties":{
		"finalizers":{"type":"array","items":{"type":"string"},"x-kubernetes-list-type":"set"}}}`), &metadata); err != nil {
		return nil, err
	}
	root.SetProperty("apiVersion", *spec.StringProperty()).SetProperty("kind", *spec.StringProperty()).SetProperty("metadata", metadata)
	root.AddExtension("x-kubernetes-group-version-kind", []any{map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}})
	return managedfields.NewTypeConverter(map[string]*spec.Schema{kind.Kind: root}, false)
}
