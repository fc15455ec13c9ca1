package native

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// The shorthands rest on these names for a custom workload's template, and the pointer to its spec.
// The pointer is empty for any other object.
const (
	customTemplate = "customPodTemplate"
	customSpecPath = "customPodSpecPath"
)

// byWorkload picks an expression by the keys that lead to the pod in the object's kind.
func byWorkload(custom string, at func(podPath []string) string, otherwise string) string {
	var expressions []string
	kinds := map[string][]string{}
	for _, workload := range snapshot.Workloads() {
		expression := at(workload.PodPath)
		if kinds[expression] == nil {
			expressions = append(expressions, expression)
		}
		kinds[expression] = append(kinds[expression], "'"+workload.Kind+"'")
	}
	var choice strings.Builder
	fmt.Fprintf(&choice, "%s != '' ? %s : ", customSpecPath, custom)
	for _, expression := range expressions {
		fmt.Fprintf(&choice, "object.kind in [%s] ? %s : ", strings.Join(kinds[expression], ", "), expression)
	}
	return choice.String() + otherwise
}

func podTemplateAt(podPath []string) string {
	return strings.Join(slices.Concat([]string{"object"}, podPath), ".")
}

func podSpecPathAt(podPath []string) string {
	return "'/" + strings.Join(slices.Concat(podPath, []string{"spec"}), "/") + "'"
}

func additions() celeval.Additions {
	names := []cel.EnvOption{
		ext.Bindings(), cel.Variable("now", cel.TimestampType), cel.Variable(customTemplate, cel.DynType), cel.Variable(customSpecPath, cel.StringType),
	}
	return celeval.Additions{
		Patches:   true,
		Functions: objectUses(),
		Shorthands: [][2]string{
			{"podTemplate", byWorkload(customTemplate, podTemplateAt, "dyn(null)")},
			{"podSpec", "podTemplate.spec"},
			{"podLabels", "podTemplate.?metadata.?labels.orValue({})"},
			{"podSpecPath", byWorkload(customSpecPath, podSpecPathAt, "''")},
			{"containers", "podSpec.?initContainers.orValue([]) + podSpec.?containers.orValue([]) + podSpec.?ephemeralContainers.orValue([])"},
			{"runningContainers", "podSpec.?initContainers.orValue([]).filter(c, c.?restartPolicy.orValue('') == 'Always') + podSpec.containers"},
		},
		Options: slices.Concat(names, lookupFunctions(), rbacFunctions(), helperFunctions()),
	}
}

// objectUses says which fields the functions that take objects read, and which functions give objects.
func objectUses() map[string]celeval.Function {
	all := map[string]celeval.Function{
		"lookup.get":        {Gives: func(object *fields.Shape) *fields.Shape { return object }},
		"rbac.whoCan":       {},
		"rbac.isBound":      {},
		"rbac.clusterRoles": {},
	}
	for name := range strings.FieldsSeq("lookup.list lookup.where lookup.labelled lookup.selecting rbac.clusterBindings") {
		all[name] = celeval.Function{Gives: fields.CollectionOf}
	}
	for name := range strings.FieldsSeq("rbac.rights rbac.allowsAll rbac.rulesOf rbac.isDefault rbac.holders rbac.explain") {
		all[name] = celeval.Function{Reads: rbacReads}
	}
	for _, h := range helpers() {
		all[strings.TrimPrefix(h.receiver+"."+h.name, ".")] = celeval.Function{Reads: h.reads}
	}
	return all
}

// extras resolves the language's own names. The pod is the zero value but for a custom workload.
func (p *auditPolicy) extras(in *policy.Input, pod snapshot.CustomPod) func(string) ref.Val {
	return func(name string) ref.Val {
		switch name {
		case "lookup":
			return celeval.Opaque[lookup]{Name: lookupType, Held: lookup{Input: in, asker: p}}
		case "rbac":
			return celeval.Opaque[*policy.Input]{Name: rbacType, Held: in}
		case networkName, workloadsName:
			return celeval.Opaque[*policy.Input]{Name: receiverType(name), Held: in}
		case "now":
			return types.Timestamp{Time: in.Now().UTC()}
		case customSpecPath:
			return types.String(patch.Pointer(pod.SpecPath...))
		case customTemplate:
			return templateValue(in, pod)
		}
		return nil
	}
}

// templateValue converts each template of an object once, for all policies.
func templateValue(in *policy.Input, pod snapshot.CustomPod) ref.Val {
	type converted map[any]ref.Val
	if pod.Err != nil {
		return types.WrapErr(pod.Err)
	}
	if pod.Template == nil {
		return types.NullValue
	}
	values := policy.Form(in, func(*policy.Input) converted { return converted{} })
	if values[pod.Template] == nil {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod.Template)
		if err != nil {
			return types.WrapErr(err)
		}
		values[pod.Template] = celeval.Value(content)
	}
	return values[pod.Template]
}
