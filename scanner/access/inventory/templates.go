package inventory

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// template is a Pod, or the pods that a controller describes. Its spec is nil where it describes none.
type template struct {
	spec   *Spec
	labels labels.Set
	// others are the further templates of a custom workload that has several.
	others []template
}

// podSecurity judges pods as one namespace's admission would.
type podSecurity struct {
	evaluator checks.Evaluator
	enforced  api.LevelVersion
	// newest is the version that "latest" means on this server.
	newest api.Version
}

func (p podSecurity) admits(level api.LevelVersion, pod *corev1.PodTemplateSpec) bool {
	if p.newest.Older(level.Version) {
		level.Version = p.newest
	}
	return !slices.ContainsFunc(p.evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec), func(r checks.CheckResult) bool { return !r.Allowed })
}

// readTemplate decodes a workload. An owned Pod is placed as its siblings are, and not where it runs now.
func readTemplate(object *snapshot.Object, owned bool, security podSecurity) (template, error) {
	decoded, err := object.Decode()
	if err != nil {
		return template{}, err
	}
	if custom, ok := decoded.(*unstructured.Unstructured); ok && object.Type.IsCustomWorkload() {
		return customTemplate(object.Type.CustomPods(custom.Object), security), nil
	}
	pod, err := templateOf(object.Type, decoded)
	if err != nil || pod == nil {
		return template{}, err
	}
	if object.Type.IsPod() && owned && object.Scheduled {
		pod.Spec.NodeName = ""
	}
	if _, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]; isStatic && object.Type.IsPod() {
		pod.Spec.AutomountServiceAccountToken = new(false) // The API server adds no token to a kubelet's own pod.
	}
	claimPrefixes := map[string]string{}
	if set, ok := decoded.(*appsv1.StatefulSet); ok {
		for _, claim := range set.Spec.VolumeClaimTemplates {
			claimPrefixes[claim.Name] = claim.Name + "-" + set.Name + "-"
		}
	}
	return newTemplate(pod, claimPrefixes, security), nil
}

// customTemplate passes over a malformed template. No controller can make pods of it, and the gap
// that it would leave in all paths is not a tenant's to cause.
func customTemplate(pods []snapshot.CustomPod, security podSecurity) (first template) {
	for _, pod := range pods {
		switch {
		case pod.Err != nil:
		case first.spec == nil:
			first = newTemplate(pod.Template, nil, security)
		default:
			first.others = append(first.others, newTemplate(pod.Template, nil, security))
		}
	}
	return first
}

func newTemplate(pod *corev1.PodTemplateSpec, claimPrefixes map[string]string, security podSecurity) template {
	spec := newSpec(&pod.Spec, claimPrefixes)
	spec.MeetsBaseline = security.admits(api.LevelVersion{Level: api.LevelBaseline, Version: security.enforced.Version}, pod)
	switch security.enforced.Level {
	case api.LevelPrivileged:
		spec.MeetsEnforced = true
	case api.LevelBaseline:
		spec.MeetsEnforced = spec.MeetsBaseline
	default:
		spec.MeetsEnforced = security.admits(security.enforced, pod)
	}
	return template{spec: spec.seal(), labels: pod.Labels}
}

func templateOf(t *snapshot.Type, decoded runtime.Object) (*corev1.PodTemplateSpec, error) {
	switch o := decoded.(type) {
	case *corev1.Pod:
		return &corev1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}, nil
	case *appsv1.Deployment:
		return &o.Spec.Template, nil
	case *appsv1.ReplicaSet:
		return &o.Spec.Template, nil
	case *batchv1.Job:
		return &o.Spec.Template, nil
	}
	// The kinds above are many, and are spared this slower way, which serves every kind and version.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(decoded)
	if err != nil {
		return nil, err
	}
	keys, _ := t.PodPath()
	nested, _, err := unstructured.NestedFieldNoCopy(content, keys...)
	fields, found := nested.(map[string]any)
	if err != nil || !found {
		return nil, err
	}
	pod := &corev1.PodTemplateSpec{}
	return pod, decode.Content(fields, pod)
}
