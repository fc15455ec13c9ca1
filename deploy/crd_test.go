package deploy_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/policy/native"
)

func crd(plural string) []byte { return must(os.ReadFile(chart + "/crds/" + plural + ".yaml")) }

// The API server drops a field that the schema lacks, and a dropped criterion would widen a match.
func TestSchemasHaveTheFieldsOfTheSpecs(t *testing.T) {
	for plural, spec := range map[string]any{"auditpolicies": native.PolicySpec{}, "auditexceptions": native.ExceptionSpec{}} {
		var definition apiextensionsv1.CustomResourceDefinition
		if err := yaml.UnmarshalStrict(crd(plural), &definition); err != nil {
			t.Fatal(err)
		}
		compare(t, plural+": spec", definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], reflect.TypeOf(spec))
	}
}

func compare(t *testing.T, path string, schema apiextensionsv1.JSONSchemaProps, goType reflect.Type) {
	t.Helper()
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	types := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}
	switch {
	case schema.Type != types[goType.Kind()]:
		t.Errorf("%s is %q in the schema and %s in Go", path, schema.Type, goType)
	case goType.Kind() == reflect.Slice:
		compare(t, path+"[]", *schema.Items.Schema, goType.Elem())
	case goType.Kind() == reflect.Struct:
		unmatched := maps.Clone(schema.Properties)
		for name, fieldType := range jsonFields(goType) {
			compare(t, path+"."+name, schema.Properties[name], fieldType)
			delete(unmatched, name)
		}
		if len(unmatched) > 0 {
			t.Errorf("%s has %v only in the schema", path, slices.Sorted(maps.Keys(unmatched)))
		}
	}
}

func jsonFields(goType reflect.Type) map[string]reflect.Type {
	found := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous {
			maps.Copy(found, jsonFields(field.Type))
		} else {
			found[name] = field.Type
		}
	}
	return found
}

func TestServerValidatesNativeKinds(t *testing.T) {
	plane := shared.Get(t)
	plane.MustApply(t, string(crd("auditpolicies"))+"---\n"+string(crd("auditexceptions")))
	files := slices.Concat(must(filepath.Glob("../scanner/policy/builtin/*/*.yaml")), must(filepath.Glob("../examples/exceptions/*.yaml")))
	if len(files) < 40 {
		t.Fatalf("found only %d files", len(files))
	}
	for _, file := range files {
		text := string(must(os.ReadFile(file)))
		plane.MustApply(t, text)
		plane.MustDelete(t, text)
	}
	const rule, reason = "rules: [{name: a, expression: 'true'}]", "policies: [a], reason: b"
	for object, want := range map[string]string{
		"AuditPolicy, spec: {severity: hihg, " + rule + "}":                              "spec.severity",
		"AuditPolicy, spec: {match: {kind: []}, " + rule + "}":                           "spec.match.kind",
		"AuditPolicy, spec: {rules: [{name: a, path: b}]}":                               "either expression",
		"AuditException, spec: {" + reason + "}":                                         "either expires",
		"AuditException, spec: {" + reason + ", expires: '30.06.2027'}":                  "spec.expires",
		"AuditException, spec: {" + reason + ", expires: '2027-06-30', permanent: true}": "either expires",
	} {
		err := plane.Apply(t.Context(), "---\n{apiVersion: kubeassay.io/v1alpha1, metadata: {name: bad}, kind: "+object+"}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error about %q, got %v", object, want, err)
		}
	}
}
