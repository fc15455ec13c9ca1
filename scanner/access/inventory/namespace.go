package inventory

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// namespaceReader gathers the workloads of one namespace under their top owners.
type namespaceReader struct {
	namespace *Namespace
	// objects has controllers before Pods.
	objects   []*snapshot.Object
	topOwner  func(*snapshot.Object) finding.Resource
	mentioned map[string]bool
	security  podSecurity

	// customOwners can come and go while none of the objects changes.
	customOwners []finding.Resource
	// What was decoded is kept by object, or for a replica by its digest.
	templates map[*snapshot.Object]template
	replicas  map[replicaKey]*Spec
	specs     map[[32]byte]*Spec
	gaps      []finding.Gap
}

// gathered is the pods of one owner that are alike.
type gathered struct {
	Pod
	fromTemplate bool
	// labels has each set by its text. Replicas mostly repeat the previous one.
	labels   map[string]labels.Set
	previous labels.Set
}

type kindAndName struct{ kind, name string }

type podKey struct {
	owner  finding.Resource
	digest [32]byte
}

func (r *namespaceReader) read(last *namespaceReader) {
	defer func() { r.topOwner = nil }() // It holds the whole snapshot, and the reader outlives that.
	if last == nil || last.security.enforced != r.security.enforced {
		last = &namespaceReader{namespace: &Namespace{}}
	}
	for _, object := range r.objects {
		if object.Controller != nil && strings.Contains(object.Controller.APIVersion, ".") {
			r.customOwners = append(r.customOwners, r.topOwner(object))
		}
	}
	if slices.Equal(last.objects, r.objects) && slices.Equal(last.customOwners, r.customOwners) {
		r.namespace.Workloads = last.namespace.Workloads
		r.namespace.Controllers = last.namespace.Controllers
		r.templates = last.templates
		r.replicas = last.replicas
		return
	}
	r.templates = map[*snapshot.Object]template{}
	r.replicas = map[replicaKey]*Spec{}
	r.specs = map[[32]byte]*Spec{}
	pods := map[podKey]*gathered{}
	controllers := map[kindAndName]*Spec{}
	var owner finding.Resource
	for i, object := range r.objects {
		var above *Spec
		if object.Controller != nil {
			above = controllers[kindAndName{object.Controller.Kind, object.Controller.Name}]
		}
		if i > 0 && above != nil && owner.Kind != "Pod" && r.addsNothingTo(r.objects[i-1], object) {
			continue
		}
		owner = r.topOwner(object)
		r.addController(object, owner)
		if object.Idle {
			continue
		}
		t := r.template(object, owner != object.Resource(), above, last)
		switch {
		case t.spec == nil:
			continue
		case !object.Type.IsPod():
			controllers[kindAndName{object.Type.Kind, object.Name}] = t.spec
		case object.Controller != nil:
			t.spec = placedLike(t.spec, object.Controller.Kind, above)
		}
		// Pod Security refuses a template's pods, but does not stop those that exist.
		if t.spec.MeetsEnforced || object.Type.IsPod() {
			r.gather(pods, object, owner, t)
		}
		for _, other := range t.others {
			if other.spec.MeetsEnforced {
				r.gather(pods, object, owner, other)
			}
		}
	}
	r.namespace.Workloads = workloadsOf(pods)
	slices.SortFunc(r.namespace.Controllers, func(a, b Controller) int {
		return cmp.Or(compareOwners(a.Owner, b.Owner), cmp.Compare(a.Resource.Resource, b.Resource.Resource), cmp.Compare(a.Name, b.Name))
	})
	r.namespace.Controllers = slices.Compact(r.namespace.Controllers)
}

// addsNothingTo is for a pod that is placed like its controller's template.
func (r *namespaceReader) addsNothingTo(before, pod *snapshot.Object) bool {
	return pod.IsReplicaOf(before) && !before.Idle && (pod.Node == "") == (before.Node == "") && !r.mentioned[pod.Name]
}

// replicaKey is equal for pods whose specs come out the same, once they are placed like their template.
type replicaKey struct {
	digest uint64
	node   string
}

// template takes the spec of the object's controller, which is nil where that is not known.
func (r *namespaceReader) template(object *snapshot.Object, owned bool, above *Spec, last *namespaceReader) template {
	if digest, found := object.ReplicaDigest(); found && owned {
		key := replicaKey{digest, object.Node}
		if above != nil && object.Node != "" {
			key.node = "(its template's)"
		}
		if r.replicas[key] == nil {
			r.replicas[key] = last.replicas[key]
		}
		if r.replicas[key] == nil {
			r.replicas[key] = r.decodeAs(object, owned).spec
		}
		return template{spec: r.replicas[key], labels: object.Labels}
	}
	t, found := last.templates[object]
	if !found {
		t = r.decodeAs(object, owned)
	}
	r.templates[object] = t
	return t
}

func (r *namespaceReader) decodeAs(object *snapshot.Object, owned bool) template {
	t, err := readTemplate(object, owned, r.security)
	if err != nil {
		r.gaps = append(r.gaps, undecodable(object, err))
	}
	// A Deployment and its ReplicaSets mostly have the same spec, which is then kept once.
	if t.spec != nil {
		r.specs[t.spec.digest] = cmp.Or(r.specs[t.spec.digest], t.spec)
		t.spec = r.specs[t.spec.digest]
	}
	return t
}

// placedLike frees a pod from what ties it to the node that it is on now: the affinity that a
// DaemonSet gives each of its pods, or a node name that its controller's template does not have.
// The template is nil where it is not known.
func placedLike(pod *Spec, controllerKind string, template *Spec) *Spec {
	placement := pod.Placement
	switch {
	case placement.NodeName != "" && template != nil:
		placement = template.Placement
	case placement.Affinity == nil || controllerKind != "DaemonSet":
		return pod
	case template != nil:
		placement.Affinity = template.Placement.Affinity
	default:
		placement.Affinity = nil
	}
	freed := *pod
	freed.Placement = placement
	return freed.seal()
}

func (r *namespaceReader) gather(pods map[podKey]*gathered, object *snapshot.Object, owner finding.Resource, t template) {
	key := podKey{owner, t.spec.digest}
	g := pods[key]
	if g == nil {
		g = &gathered{Pod: Pod{Spec: t.spec, ControlPlane: isControlPlane(object)}, labels: map[string]labels.Set{}}
		pods[key] = g
	}
	if len(g.labels) == 0 || !maps.Equal(g.previous, t.labels) {
		g.previous = t.labels
		g.labels[t.labels.String()] = t.labels
	}
	g.fromTemplate = g.fromTemplate || !object.Type.IsPod()
	if object.Type.IsPod() && r.mentioned[object.Name] {
		g.Names = append(g.Names, object.Name)
	}
	if object.Type.Kind == "StatefulSet" {
		g.StatefulSet = object.Name
		for name := range r.mentioned {
			if IsNumbered(name, object.Name+"-") {
				g.Names = append(g.Names, name)
			}
		}
	}
}

func isControlPlane(object *snapshot.Object) bool {
	isStatic := object.Type.IsPod() && object.Controller != nil && object.Controller.Kind == "Node"
	return isStatic && object.Namespace == "kube-system" && object.Labels["tier"] == "control-plane"
}

// IsNumbered reports whether a name is a prefix and an ordinal, as those of a StatefulSet's pods and claims are.
func IsNumbered(name, prefix string) bool {
	ordinal, found := strings.CutPrefix(name, prefix)
	if !found {
		return false
	}
	_, err := strconv.ParseUint(ordinal, 10, 32)
	return err == nil
}

// mayBeGenerated reports whether a rule's resource covers objects whose names a controller makes up.
func mayBeGenerated(resource string) bool {
	parent, _, _ := strings.Cut(resource, "/")
	return parent == "pods" || parent == "replicasets" || parent == "*"
}

func (r *namespaceReader) addController(object *snapshot.Object, owner finding.Resource) {
	if object.Type.IsPod() || object.Type.Kind == "Job" { // A Job's template cannot be changed.
		return
	}
	controller := Controller{Resource: rbac.Resource{Group: object.Type.Group, Resource: object.Type.Resource}, Name: object.Name, Owner: owner}
	if object.Type.Kind == "ReplicaSet" && owner != object.Resource() && !r.mentioned[object.Name] {
		controller.Name = ""
	}
	r.namespace.Controllers = append(r.namespace.Controllers, controller)
	if object.Type.Kind == "Deployment" { // It has a ReplicaSet, though files do not show it.
		r.namespace.Controllers = append(r.namespace.Controllers, Controller{Resource: rbac.Resource{Group: "apps", Resource: "replicasets"}, Owner: owner})
	}
}

func workloadsOf(pods map[podKey]*gathered) []*Workload {
	keys := slices.SortedFunc(maps.Keys(pods), func(a, b podKey) int {
		if a.owner != b.owner {
			return compareOwners(a.owner, b.owner)
		}
		return cmp.Or(firstIf(pods[a].fromTemplate)-firstIf(pods[b].fromTemplate), bytes.Compare(a.digest[:], b.digest[:]))
	})
	var workloads []*Workload
	for _, key := range keys {
		if len(workloads) == 0 || workloads[len(workloads)-1].Owner != key.owner {
			workloads = append(workloads, &Workload{Owner: key.owner})
		}
		g := pods[key]
		pod := &Pod{Spec: g.Spec, StatefulSet: g.StatefulSet, ControlPlane: g.ControlPlane, Names: slices.Compact(slices.Sorted(slices.Values(g.Names)))}
		for _, text := range slices.Sorted(maps.Keys(g.labels)) {
			pod.Labels = append(pod.Labels, g.labels[text])
		}
		workload := workloads[len(workloads)-1]
		workload.Pods = append(workload.Pods, pod)
	}
	return workloads
}

// compareOwners puts DaemonSets first, which are the likeliest to be wherever a path needs them.
func compareOwners(a, b finding.Resource) int {
	return cmp.Or(firstIf(a.Kind == "DaemonSet")-firstIf(b.Kind == "DaemonSet"),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.APIVersion, b.APIVersion))
}

func firstIf(condition bool) int {
	if condition {
		return 0
	}
	return 1
}
