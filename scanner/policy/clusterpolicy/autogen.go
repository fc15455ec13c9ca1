package clusterpolicy

import (
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const autogenAnnotation = "pod-policies.kyverno.io/autogen-controllers"

// generated is a copy of a pod rule for the controllers whose templates lie at one place.
type generated struct {
	name        string
	controllers []string
	spec        ruleSpec
}

// autogenControllers lists the controllers for which a policy's pod rules are copied. One rule that
// would mean something else there switches the copies off for all.
func autogenControllers(specs []ruleSpec, annotations map[string]string) []snapshot.Workload {
	controllers := slices.DeleteFunc(snapshot.Workloads(), func(w snapshot.Workload) bool { return w.Makes.Empty() })
	isWorkload := func(kind string) bool {
		return kind == "Pod" || slices.ContainsFunc(controllers, func(w snapshot.Workload) bool { return w.Kind == kind })
	}
	needed := false
	for _, spec := range specs {
		if len(spec.Generate) > 0 || hasJSONPatches(spec.Mutate) {
			return nil
		}
		for _, filter := range slices.Concat(spec.Match.written(), spec.Exclude.written()) {
			r := filter.Resources
			if r.Name != "" || len(r.Names) > 0 || r.Selector != nil || r.Annotations != nil || len(r.Kinds) > 1 && namesPod(r.Kinds) {
				return nil
			}
			needed = needed || slices.ContainsFunc(r.Kinds, isWorkload)
		}
	}
	chosen, isChosen := annotations[autogenAnnotation]
	return slices.DeleteFunc(controllers, func(w snapshot.Workload) bool {
		return !needed || isChosen && chosen != "all" && !slices.Contains(strings.Split(chosen, ","), w.Kind)
	})
}

func hasJSONPatches(mutate any) bool {
	return fields.At[string](mutate, "patchesJson6902") != "" || slices.ContainsFunc(fields.At[[]any](mutate, "foreach"), hasJSONPatches)
}

// written lists all of a block's filters, also those that another outranks.
func (m matchSpec) written() []filterSpec {
	return slices.Concat(m.Any, m.All, []filterSpec{m.filterSpec})
}

func (m matchSpec) kinds() []string {
	var kinds []string
	for _, filter := range m.written() {
		kinds = append(kinds, filter.Resources.Kinds...)
	}
	return kinds
}

func namesPod(kinds []string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return parseKind(kind).kind == "Pod" })
}

func generatedName(workloadKind, name string) string {
	const longest = 63
	if workloadKind == "CronJob" {
		name = "cronjob-" + name
	}
	name = "autogen-" + name
	return name[:min(len(name), longest)]
}

// isStoredCopy recognises a copy that an old Kyverno wrote into the policy. It is made afresh.
func isStoredCopy(spec ruleSpec, specs []ruleSpec, controllers []snapshot.Workload) bool {
	return strings.HasPrefix(spec.Name, "autogen-") && slices.ContainsFunc(specs, func(original ruleSpec) bool {
		return isForPods(original) && slices.ContainsFunc(controllers, func(w snapshot.Workload) bool { return spec.Name == generatedName(w.Kind, original.Name) })
	})
}

func isForPods(spec ruleSpec) bool {
	excluded := spec.Exclude.kinds()
	return !strings.HasPrefix(spec.Name, "autogen-") && namesPod(spec.Match.kinds()) && (len(excluded) == 0 || namesPod(excluded))
}

// autogen copies a rule, which is also given as JSON, for controllers.
func autogen(spec ruleSpec, encoded []byte, controllers []snapshot.Workload) []generated {
	if !isForPods(spec) {
		return nil
	}
	var copies []generated
	for _, cronJobs := range []bool{false, true} {
		var made generated
		var kinds, podPath []string
		for _, w := range controllers {
			if (w.Kind == "CronJob") == cronJobs {
				made.name = generatedName(w.Kind, spec.Name)
				made.controllers = append(made.controllers, w.Kind)
				kinds = append(kinds, strings.TrimPrefix(w.Group+"/v1/"+w.Kind, "/"))
				podPath = w.PodPath
			}
		}
		if len(kinds) == 0 {
			continue
		}
		made.spec = aimAt(podPath, encoded, spec.Validate.CEL != nil)
		made.spec.Match.replacePods(kinds, cronJobs)
		made.spec.Exclude.replacePods(kinds, cronJobs)
		copies = append(copies, made)
	}
	return copies
}

// aimAt makes a rule read a pod template. It replaces text, as Kyverno does, so that the verdicts are
// Kyverno's also where that misses a spelling, or moves metadata.namespace to where there is none.
func aimAt(podPath []string, encoded []byte, isCEL bool) ruleSpec {
	template := strings.Join(podPath, ".")
	var replacements []string
	for _, object := range []string{"object.", "oldObject."} {
		if !isCEL {
			object = "request." + object
		}
		replacements = append(replacements, object+"spec", object+template+".spec", object+"metadata", object+template+".metadata")
	}
	var spec ruleSpec
	_ = utiljson.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(string(encoded))), &spec) // It has been decoded before.
	validate := spec.Validate
	// A template has no name or namespace for a message to give. One text is the start of both.
	validate.Message = strings.ReplaceAll(validate.Message, "."+template+".metadata.name", ".metadata.name")
	validate.under = podPath
	return spec
}

// replacePods puts controllers in the place of pods. Kyverno's copy for CronJobs has them in every filter.
func (m *matchSpec) replacePods(kinds []string, everywhere bool) {
	for _, filters := range [][]filterSpec{m.Any, m.All} {
		for i := range filters {
			if everywhere || namesPod(filters[i].Resources.Kinds) {
				filters[i].Resources.Kinds = kinds
			}
		}
	}
	if len(m.Resources.Kinds) > 0 {
		m.Resources.Kinds = kinds
	}
}
