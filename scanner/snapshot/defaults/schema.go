package defaults

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
)

// Structural prepares an OpenAPI schema for ApplySchema.
func Structural(props *apiextensionsv1.JSONSchemaProps) (*structuralschema.Structural, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, &internal, nil); err != nil {
		return nil, err
	}
	return structuralschema.NewStructural(&internal)
}

// ApplySchema fills in the defaults that a schema names. A nil schema names none.
func ApplySchema(content any, structural *structuralschema.Structural) {
	if structural != nil {
		defaulting.PruneNonNullableNullsWithoutDefaults(content, structural)
		defaulting.Default(content, structural)
	}
}
