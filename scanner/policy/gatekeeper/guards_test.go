package gatekeeper_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

func celTemplate(variables, expression string) string {
	return Join(Object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "c", fmt.Sprintf(`spec: {crd: {spec: {names: {kind: C}}}, targets: [{target: admission.k8s.gatekeeper.sh,
		code: [{engine: K8sNativeValidation, source: {variables: [%s], %s}}]}]}`, variables, Validations(expression))),
		Object("constraints.gatekeeper.sh/v1beta1", "C", "c", ""))
}

const guardHelpers = `
writes := {"CREATE", "UPDATE"}
verbs := {"CREATE": true, "DELETE": false}
operation(review) = op { op := review.operation }
is_write(op) { writes[op] }
is_audit(review) { review.operation == "" }
exempt { input.review.object.metadata.labels.exempt }
exempt { not writes[input.review.operation] }
labelled { input.review.object.metadata.labels.exempt }
labelled { input.review.operation == "DELETE" }
default creating = false
creating { input.review.object.data; upper(input.review.operation) == "CREATE" }
mode = "write" { writes[input.review.operation]; input.review.object.data } else = "read"
offenders[key] { writes[input.review.operation]; input.review.object.data[key] }
switched_off { input.parameters.disabled; input.review.operation != "DELETE" }
`

// guarded writes a template twice, since the keyword not, where it is imported, compiles to something else.
func guarded(guard string) []string {
	imports := []string{"import future.keywords\n", "import future.keywords.every\n"}
	if strings.Contains(guard, " or ") {
		imports = []string{"import future.keywords.in\nimport future.keywords.or\n"}
	}
	var templates []string
	for _, imported := range imports {
		templates = append(templates, Rego("c", imported+rule(guard+"; input.review.object.data")+guardHelpers,
			"parameters: {operations: [CREATE], also: ['', UPDATE], disabled: false}"))
	}
	return templates
}

func creation() string {
	return `{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {operation: CREATE, object: ` + ConfigMap("a", "k: v") + `}}`
}

func TestATestOfTheOperationIsRecognisedHoweverItIsSpelt(t *testing.T) {
	for _, guard := range []string{
		`writes[input.review.operation]`,
		`verbs[input.review.operation]`,
		`input.review.operation in ["CREATE", "UPDATE"]`,
		`some op in writes; op == input.review.operation`,
		`op := input.review.operation; any([op == "CREATE", op == "UPDATE"])`,
		`count(writes & {input.review.operation}) > 0`,
		`count([op | op := writes[_]; op == input.review.operation]) == 1`,
		`not input.review.operation != "CREATE"`,
		`input.review.operation != ""`,
		`regex.match("^(CREATE|UPDATE)$", input.review.operation)`,
		`startswith(lower(sprintf("%v", [input.review.operation])), "cre")`,
		`review := input.review; writes[review.operation]`,
		`is_write(operation(input.review))`,
		`writes[object.get(input.review, "operation", "CREATE")]`,
		`writes[object.get(input, ["review", "operation"], "CREATE")]`,
		`input.review.operation == input.parameters.operations[_]`,
		`not is_audit(input.review)`,
		`not exempt`,
		`creating`,
		`creating or offenders["k"]`,
		`mode == "write"`,
		`offenders[_]`,
		`count(offenders) > 0`,
		`count({key | input.review.object.data[key]; is_write(input.review.operation)}) > 0`,
	} {
		for _, template := range guarded(guard) {
			result := Scan(t, template, ConfigMap("a", "k: v"))
			if got := Policy(t, result, "c"); got.State != finding.NotAuditable || !strings.Contains(got.Reason, "an operation") {
				t.Errorf("with %s it is %s: %s", guard, got.State, got.Reason)
			}
			Want(t, Scan(t, template, creation()), "c ConfigMap default/a")
		}
	}
}

func TestATestThatAnAuditCanPassLeavesTheTemplateAuditable(t *testing.T) {
	for _, guard := range []string{
		`input.review.operation != "DELETE"`,
		`not writes[input.review.operation]`,
		`input.review.operation in ["CREATE", ""]`,
		`input.review.operation == input.parameters.also[_]`,
		`is_audit(input.review)`,
		`not labelled`,
		`not creating`,
		`creating or input.review.object.data.k == "v"`,
		`mode == "read"`,
		`count(offenders) == 0`,
		`op := ["", "CREATE"][_]; not is_write(op); op == input.review.operation`,
		`any([input.review.operation == "CREATE", input.review.object.data.k == "v"])`,
		`every op in writes { op != input.review.operation }`,
		`time.now_ns() > 0; input.review.oldObject == null`,
	} {
		for _, template := range guarded(guard) {
			t.Run(guard, func(t *testing.T) { Want(t, Scan(t, template, ConfigMap("a", "k: v")), "c ConfigMap default/a") })
		}
	}
	if got := Policy(t, Scan(t, guarded("switched_off")[0], ConfigMap("a", "k: v")), "c"); got.State != finding.Evaluated || len(got.Rules) != 1 {
		t.Errorf("a rule that its parameters switch off is %s: %s", got.State, got.Reason)
	}
}

func TestATestOfTheOperationIsRecognisedInCEL(t *testing.T) {
	const variables = `{name: writes, expression: "['CREATE', 'UPDATE']"}`
	for guard, want := range map[string]finding.State{
		"request.operation in variables.writes":                finding.NotAuditable,
		"request.operation in {'CREATE': true}":                finding.NotAuditable,
		"variables.writes.exists(op, op == request.operation)": finding.NotAuditable,
		"!['CREATE'].all(op, request.operation != op)":         finding.NotAuditable,
		"request.operation.matches('^CREATE|UPDATE$')":         finding.NotAuditable,
		"request.operation.startsWith('CRE')":                  finding.NotAuditable,
		"['', 'CREATE'].exists(op, op == request.operation)":   finding.Evaluated,
		"variables.writes.all(op, op != request.operation)":    finding.Evaluated,
		"object.data.exists(key, key != request.operation)":    finding.Evaluated,
	} {
		result := Scan(t, celTemplate(variables, "!("+guard+") || !has(object.data)"), ConfigMap("a", "k: v"))
		if got := Policy(t, result, "c").State; got != want || (len(result.Findings) == 1) != (want == finding.Evaluated) {
			t.Errorf("with %s it is %s, with %d findings", guard, got, len(result.Findings))
		}
	}
}
