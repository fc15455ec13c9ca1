package native

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const workloadsName = "workloads"

func workloadHelpers() []helper {
	selector := []*cel.Type{cel.DynType}
	return []helper{
		{
			receiver: workloadsName, name: "anySelected", arguments: selector, result: cel.BoolType, call: anySelected,
			lookupReads: templateReads,
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup {
				return inOwnNamespace(inventory.WorkloadTypes(catalog)...)
			},
		},
		{
			receiver: workloadsName, name: "leastReplicas", arguments: selector, result: cel.IntType, call: leastReplicas,
			lookupReads: func() *fields.Set { return templateReads().Add(autoscalerReads()) },
			lookups: func(catalog *snapshot.Catalog) []policy.Lookup {
				return inOwnNamespace(slices.Concat(inventory.WorkloadTypes(catalog), autoscalerTypes(catalog))...)
			},
		},
		{
			receiver: workloadsName, name: "defaultResources", result: cel.ListType(cel.StringType), call: defaultResources,
			lookupReads: limitRangeReads,
			lookups:     func(catalog *snapshot.Catalog) []policy.Lookup { return inOwnNamespace(catalog.Kind("", "LimitRange")) },
		},
	}
}

// template is the pods that a workload makes, or would make if it were scaled up or due.
type template struct {
	object *snapshot.Object
	labels labels.Set
	// replicas is what it asks for, if it is of a kind that does.
	replicas int64
}

// templates are those of one kind in one namespace, filed by label.
type templates struct {
	all     []*template
	byLabel map[string][]*template
	// byName is set for StatefulSets.
	byName map[string][]*template
}

// templateReads is what is read of a workload of any kind.
func templateReads() *fields.Set {
	reads := reading("spec.replicas")("")
	for _, path := range snapshot.TemplatePaths() {
		reads.Field(path...).Field("metadata", "labels").Whole()
	}
	return reads
}

func fileTemplates(objects []*snapshot.Object) *templates {
	filed := &templates{byLabel: map[string][]*template{}}
	t := objects[0].Type
	if t.Kind == "StatefulSet" {
		filed.byName = map[string][]*template{}
	}
	path, _ := t.PodPath()
	labelsPath := slices.Concat(path, []string{"metadata", "labels"})
	reads := templateReads()
	for _, object := range objects {
		// An old ReplicaSet of a Deployment and a finished Job will make no more pods.
		owner := object.Controller
		if owner != nil && (owner.Kind == "Deployment" || owner.Kind == "CronJob") || t.Kind == "Job" && object.Idle {
			continue
		}
		content := contentOf(object, reads)
		sets := []labels.Set{fields.Texts(content, labelsPath...)}
		if t.IsCustomWorkload() {
			sets = customLabels(object, content)
		}
		replicas, isGiven := fields.At[any](content, "spec", "replicas").(int64)
		if !isGiven {
			replicas = 1
		}
		for _, set := range sets {
			one := &template{object, set, replicas}
			filed.all = append(filed.all, one)
			for _, key := range labelKeys(set) {
				filed.byLabel[key] = append(filed.byLabel[key], one)
			}
			if filed.byName != nil {
				filed.byName[object.Name] = append(filed.byName[object.Name], one)
			}
		}
	}
	return filed
}

func customLabels(object *snapshot.Object, content map[string]any) (sets []labels.Set) {
	added := labels.Set{}
	if object.Type.Kind == "DeploymentConfig" {
		added["deploymentconfig"] = object.Name
	}
	for _, pod := range object.Type.CustomPods(content) {
		if pod.Err == nil {
			sets = append(sets, labels.Merge(pod.Template.Labels, added))
		}
	}
	return sets
}

// selected tries only the templates that have the selector's rarest label. A StatefulSet's pods
// also get labels with their names and ordinals, which its template lacks.
func (x *templates) selected(selector labels.Selector) (found []*template) {
	candidates := x.all
	if choices := requiredLabels(selector); len(choices) > 0 {
		candidates = withRarest(choices, x.having)
	}
	ofReplica := labels.Set{}
	for _, key := range []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel} {
		if value, isRequired := selector.RequiresExactMatch(key); isRequired && x.byName != nil {
			ofReplica[key] = value
		}
	}
	name, isByName := ofReplica[appsv1.StatefulSetPodNameLabel]
	for _, candidate := range candidates {
		set := candidate.labels
		if len(ofReplica) > 0 && (!isByName || inventory.IsNumbered(name, candidate.object.Name+"-")) {
			set = labels.Merge(set, ofReplica)
		}
		if selector.Matches(set) {
			found = append(found, candidate)
		}
	}
	return found
}

// having gives the templates whose pods may have one of labelKeys.
func (x *templates) having(label string) []*template {
	key, value, _ := strings.Cut(label, "=")
	switch {
	case x.byName != nil && key == appsv1.StatefulSetPodNameLabel:
		return x.byName[value[:max(strings.LastIndex(value, "-"), 0)]]
	case x.byName != nil && key == appsv1.PodIndexLabel:
		return x.all
	}
	return x.byLabel[label]
}

func selectedTemplates(in *policy.Input, selector labels.Selector) (found []*template, err error) {
	kinds := policy.Shared(in.World, derivedKey[template]{}, func() []*snapshot.Type {
		return slices.DeleteFunc(inventory.WorkloadTypes(in.Catalog()), (*snapshot.Type).IsPod)
	})
	indexes, err := derive(in, kinds, ownNamespace(in), fileTemplates)
	for _, x := range indexes {
		found = append(found, x.selected(selector)...)
	}
	return found, err
}

func ownPods(in *policy.Input) lookup {
	return lookup{Input: in, question: policy.Question{Need: in.Catalog().Kind("", "Pod").Need("", ownNamespace(in))}}
}

func selectorArgument(value ref.Val) (labels.Selector, error) {
	decoded, err := celeval.Decoded(value)
	if err != nil {
		return nil, err
	}
	return parseSelector(decoded)
}

func anySelected(in *policy.Input, args []ref.Val) (ref.Val, error) {
	selector, err := selectorArgument(args[0])
	if err != nil {
		return nil, err
	}
	pods, err := ownPods(in).candidates(selector)
	if err != nil || slices.ContainsFunc(pods, func(pod *snapshot.Object) bool { return selector.Matches(labels.Set(pod.Labels)) }) {
		return types.True, err
	}
	found, err := selectedTemplates(in, selector)
	return types.Bool(len(found) > 0), err
}

// leastReplicas is the number of pods that a selector selects while autoscalers are at their
// minimum. It is 0 where that is not known, as for a DaemonSet's pods or an operator's.
func leastReplicas(in *policy.Input, args []ref.Val) (ref.Val, error) {
	selector, err := selectorArgument(args[0])
	if err != nil {
		return nil, err
	}
	found, err := selectedTemplates(in, selector)
	if err != nil {
		return nil, err
	}
	total, isKnown, err := sumReplicas(in, found)
	if err != nil || !isKnown {
		return types.IntZero, err
	}
	pods, err := ownPods(in).selectedBy(selector)
	for _, pod := range pods {
		switch {
		case pod.Idle:
		case pod.Controller == nil:
			total++
		case !runsPods(in.Catalog(), schema.FromAPIVersionAndKind(pod.Controller.APIVersion, pod.Controller.Kind)):
			return types.IntZero, err
		}
	}
	return types.Int(total), err
}

func runsPods(catalog *snapshot.Catalog, kind schema.GroupVersionKind) bool {
	t := catalog.Kind(kind.Group, kind.Kind)
	return t != nil && t.RunsPods()
}

type kindAndName struct{ kind, name string }

func sumReplicas(in *policy.Input, found []*template) (total int64, isKnown bool, err error) {
	minimums, err := derive(in, autoscalerTypes(in.Catalog()), ownNamespace(in), fileMinimums)
	byName := map[kindAndName]*template{}
	for _, one := range found {
		byName[kindAndName{one.object.Type.Kind, one.object.Name}] = one
	}
	for name, one := range byName {
		owner := one.object.Controller
		switch {
		case owner != nil && byName[kindAndName{owner.Kind, owner.Name}] != nil: // Its owner counts for it.
		case name.kind == "Job" || name.kind == "CronJob" || name.kind == "ScaledJob" || one.replicas == 0:
		case slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout", "DeploymentConfig", "CloneSet"}, name.kind):
			replicas := one.replicas
			for _, filed := range minimums {
				replicas = cmp.Or(filed[name], replicas)
			}
			total += replicas
		default:
			return 0, false, err
		}
	}
	return total, true, err
}

// autoscalerTypes has KEDA's kind only for files. In a cluster, KEDA makes a HorizontalPodAutoscaler of it.
func autoscalerTypes(catalog *snapshot.Catalog) []*snapshot.Type {
	kinds := []*snapshot.Type{catalog.Kind("autoscaling", "HorizontalPodAutoscaler")}
	if !catalog.HoldsReferenced {
		kinds = append(kinds, catalog.Kind("keda.sh", "ScaledObject"))
	}
	return kinds
}

func autoscalerReads() *fields.Set {
	return reading("spec.scaleTargetRef spec.minReplicas spec.minReplicaCount")("")
}

func fileMinimums(autoscalers []*snapshot.Object) map[kindAndName]int64 {
	filed := map[kindAndName]int64{}
	reads := autoscalerReads()
	for _, autoscaler := range autoscalers {
		spec := fields.At[any](contentOf(autoscaler, reads), "spec")
		target := kindAndName{cmp.Or(fields.At[string](spec, "scaleTargetRef", "kind"), "Deployment"), fields.At[string](spec, "scaleTargetRef", "name")}
		filed[target] = max(1, fields.At[int64](spec, "minReplicas"), fields.At[int64](spec, "minReplicaCount"))
	}
	return filed
}

// limitDefaults has entries such as "limits.memory".
type limitDefaults map[string]bool

// defaultResources lists what the namespace's LimitRanges will give a container that lacks it. A pod
// that has been admitted got all that it will get.
func defaultResources(in *policy.Input, _ []ref.Val) (ref.Val, error) {
	if in.Object.Type.IsPod() && (in.Catalog().HoldsReferenced || in.Object.Scheduled) {
		return stringList(nil), nil
	}
	found, err := derive(in, []*snapshot.Type{in.Catalog().Kind("", "LimitRange")}, ownNamespace(in), fileDefaults)
	if len(found) == 0 {
		return stringList(nil), err
	}
	return stringList(slices.Sorted(maps.Keys(found[0]))), nil
}

func limitRangeReads() *fields.Set { return reading("spec.limits")("") }

func fileDefaults(limitRanges []*snapshot.Object) limitDefaults {
	filed := limitDefaults{}
	reads := limitRangeReads()
	for _, limitRange := range limitRanges {
		for _, limit := range fields.At[[]any](contentOf(limitRange, reads), "spec", "limits") {
			if fields.At[string](limit, "type") != string(corev1.LimitTypeContainer) {
				continue
			}
			for field, prefix := range map[string]string{"default": "limits.", "defaultRequest": "requests."} {
				for name, quantity := range fields.At[map[string]any](limit, field) {
					if quantity != "0" {
						filed[prefix+name] = true
					}
				}
			}
		}
	}
	return filed
}
