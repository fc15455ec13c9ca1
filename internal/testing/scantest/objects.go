package scantest

import (
	"fmt"
	"strings"
)

// Object writes an object in flow style. The name is "namespace/name" or "name", and may go on with
// more metadata after a comma. The rest is its other fields.
func Object(apiVersion, kind, name, rest string) string {
	name, more, _ := strings.Cut(name, ",")
	namespace := ""
	if before, after, found := strings.Cut(name, "/"); found {
		namespace, name = "namespace: "+before+", ", after
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%sname: %s, %s}, %s}", apiVersion, kind, namespace, name, more, rest)
}

// Pod writes a Pod whose one container has more fields.
func Pod(name, container string) string {
	return Object("v1", "Pod", name, "spec: {containers: [{name: app, image: 'app:1', "+container+"}]}")
}

// Workload writes an apps/v1 workload whose one container has more fields.
func Workload(kind, name, container string) string {
	return Object("apps/v1", kind, name,
		"spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'app:1', "+container+"}]}}}")
}

// ConfigMap writes a ConfigMap with the given entries.
func ConfigMap(name, data string) string { return Object("v1", "ConfigMap", name, "data: {"+data+"}") }

// Namespace writes a Namespace with the given labels.
func Namespace(name, labels string) string {
	return Object("v1", "Namespace", name+", labels: {"+labels+"}", "")
}

// OwnedBy is metadata for a controller whose UID is its name.
func OwnedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf(", ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: true}]", apiVersion, kind, name)
}

// Privileged is a container's field that fails the baseline level, and only one check of it.
const Privileged = "securityContext: {privileged: true}"

// Rules is matchConstraints for creating a v1 resource of a group.
func Rules(group, resources string) string {
	return fmt.Sprintf("matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], operations: [CREATE], resources: [%s]}]}", group, resources)
}

// Validating writes a ValidatingAdmissionPolicy with the given fields of its spec, and validations.
func Validating(name, spec string, expressions ...string) string {
	return Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", name, "spec: {"+spec+", "+Validations(expressions...)+"}")
}

// Validations is the field of that name. An expression may go on with "||>" and a message expression.
func Validations(expressions ...string) string {
	var items []string
	for _, expression := range expressions {
		expression, message, _ := strings.Cut(expression, "||>")
		items = append(items, fmt.Sprintf("{expression: %q, messageExpression: %q}", expression, message))
	}
	return "validations: [" + strings.Join(items, ", ") + "]"
}

// Binding writes a binding that denies, with more fields of its spec.
func Binding(name, policy, spec string) string {
	return Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", name, "spec: {policyName: "+policy+", validationActions: [Deny], "+spec+"}")
}

// Native writes an AuditPolicy or an AuditException.
func Native(kind, name, spec string) string {
	return Object("kubeassay.io/v1alpha1", kind, name, "spec: {"+spec+"}")
}

// Rego writes a Gatekeeper template with the given rules, and one constraint of it with more fields
// of its spec. The name is in lower case.
func Rego(name, rules, spec string) string {
	kind := strings.ToUpper(name[:1]) + name[1:]
	return Join(Object("templates.gatekeeper.sh/v1", "ConstraintTemplate", name, fmt.Sprintf(
		"spec: {crd: {spec: {names: {kind: %s}}}, targets: [{target: admission.k8s.gatekeeper.sh, rego: %q}]}", kind, "package p\n"+rules)),
		Object("constraints.gatekeeper.sh/v1beta1", kind, name, "spec: {"+spec+"}"))
}

// CRD writes the definition of a kind whose objects may hold anything.
func CRD(group, version, kind, plural, scope string) string {
	return Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, fmt.Sprintf(
		`spec: {group: %s, scope: %s, names: {kind: %s, plural: %s}, versions: [{name: %s, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`, group, scope, kind, plural, version))
}
