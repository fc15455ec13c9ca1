package valid

import (
	"errors"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// CustomChange holds a patched custom resource to the schema of its definition.
func CustomChange(schema *structuralschema.Structural, before, after map[string]any) error {
	faults := schemaFaults(schema, after)
	if len(faults) > 0 {
		faults = without(faults, schemaFaults(schema, before))
	}
	return first(faults)
}

func schemaFaults(schema *structuralschema.Structural, content map[string]any) []string {
	var f faults
	content = runtime.DeepCopyJSON(content)
	for _, path := range pruning.PruneWithOptions(content, schema, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		f.add("%s is not a field in the resource's definition", path)
	}
	defaults.ApplySchema(content, schema)
	for _, err := range validate.NewSchemaValidator(schema.ToKubeOpenAPI(), nil, "", strfmt.Default).Validate(content).Errors {
		field := "the object" // The library's own text can quote the value.
		if invalid, ok := errors.AsType[*openapierrors.Validation](err); ok {
			field = invalid.Name
		}
		f.add("%s would not meet the schema in the resource's definition", field)
	}
	return f
}
