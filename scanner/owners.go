package scanner

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// owner is what findings are reported on.
type owner struct {
	key        objectKey
	apiVersion string
	// object is the owner with all its content. It is nil where that was not read, and for a series.
	object *snapshot.Object
	// head is the object at the top of the references, with at least its metadata. It is nil for an
	// owner that is only a claim in a reference, which any tenant can write.
	head *snapshot.Object
	// series is set where the owner stands for all objects whose generated names have one prefix.
	series bool
}

func (o owner) resource() finding.Resource { return o.key.resource(o.apiVersion) }

// controllerID identifies a controller. It holds the namespace, since a reference can quote any UID.
type controllerID struct {
	namespace string
	uid       types.UID
}

func controllerOf(object *snapshot.Object) controllerID {
	return controllerID{object.Namespace, object.Controller.UID}
}

// owners follows controller references.
type owners struct {
	*index
	disabled bool
	// earlier has the last scan's top owners, by each controller below them.
	earlier map[controllerID]owner
}

// top follows a workload's controller references as far as they hold.
func (o *owners) top(object *snapshot.Object) owner {
	if o.disabled || !object.Type.IsWorkload() || object.Request() != nil {
		return itself(object)
	}
	const longestChain = 16 // References can form a loop.
	at := object
	for range longestChain {
		if at.Controller == nil {
			return o.headOfChain(at)
		}
		key := o.referenced(at)
		if snapshot.Dependents(key.groupKind()) == nil { // A Node or a Namespace runs no pods of its own.
			return o.headOfChain(at)
		}
		next := o.findByUID(key, at.Controller.UID)
		if next == nil {
			return o.unconfirmed(at, key)
		}
		at = next
		// Owners of other kinds are read only as far as a workload names them, so going on from one
		// would make a finding's identity depend on the policy set.
		if !at.Type.IsWorkload() {
			return o.headOfChain(at)
		}
	}
	return itself(object)
}

// referenced is the identity of an object's controller, if its reference is true.
func (o *owners) referenced(object *snapshot.Object) objectKey {
	kind := schema.FromAPIVersionAndKind(object.Controller.APIVersion, object.Controller.Kind)
	key := objectKey{kind.Group, kind.Kind, object.Namespace, object.Controller.Name}
	if t := o.catalog.Kind(kind.Group, kind.Kind); t != nil && !t.Namespaced {
		key.namespace = ""
	}
	return key
}

func itself(object *snapshot.Object) owner {
	return owner{key: keyOf(object), apiVersion: object.Resource().APIVersion, object: object, head: object}
}

// headOfChain is the owner for an object that has no controller to follow.
func (o *owners) headOfChain(head *snapshot.Object) owner {
	top := itself(head)
	if !o.isWhole(top.key) {
		top.object = nil
	}
	// A Deployment is edited and rolled out, whatever gave it its name.
	if head.Series() != "" && (head.Type.IsUsuallyOwned() || !head.Type.IsWorkload()) {
		top.key.name = head.Series()
		top.object = nil
		top.series = true
	}
	return top
}

// unconfirmed is the owner for an object whose reference leads to nothing that has its UID.
func (o *owners) unconfirmed(object *snapshot.Object, key objectKey) owner {
	_, groupIsDown := o.catalog.FailedGroups[key.group]
	if o.catalog.HoldsReferenced && o.catalog.Kind(key.group, key.kind) == nil && !groupIsDown {
		return o.headOfChain(object)
	}
	if object.Terminating {
		if top, known := o.departedOwner(object, key); known {
			return top
		}
	}
	table := o.table(key)
	provedAbsent := o.catalog.HoldsReferenced && table != nil && table.Err == nil
	if o.find(key) != nil || provedAbsent && !object.Terminating {
		return itself(object)
	}
	// The claim cannot be checked, so it leads no further than the object's own namespace.
	key.namespace = object.Namespace
	top := owner{key: key, apiVersion: object.Controller.APIVersion}
	if prefix, generated := generatedPrefix(key.name); generated && o.catalog.HoldsReferenced && !isBuiltIn(object.Controller) && runsOnce(object) {
		top.key.name = prefix
		top.series = true
	}
	return top
}

// generatedPrefix gives the generateName behind a name that ends as the API server's made-up ones do.
func generatedPrefix(name string) (string, bool) {
	cut := strings.LastIndex(name, "-") + 1
	return name[:cut], cut > 1 && finding.IsGeneratedSuffix(name[cut:])
}

// runsOnce tells a workflow's step from a database's pod, whose owner's name may look made up by chance.
func runsOnce(object *snapshot.Object) bool {
	if !object.Type.IsPod() {
		return object.Type.Kind == "Job"
	}
	content, err := object.Content()
	restartPolicy, _, _ := unstructured.NestedString(content, "spec", "restartPolicy")
	return err == nil && (restartPolicy == "Never" || restartPolicy == "OnFailure")
}

func isBuiltIn(reference *metav1.OwnerReference) bool {
	return reference.APIVersion == "apps/v1" || reference.APIVersion == "batch/v1"
}

// departedOwner finds the top owner of a terminating object whose controller is already gone, so
// that the object keeps its team and exception, and opens no finding of its own.
func (o *owners) departedOwner(object *snapshot.Object, controller objectKey) (owner, bool) {
	if top, known := o.earlier[controllerOf(object)]; known {
		if current := o.find(top.key); current != nil && top.head != nil && !top.series {
			return o.headOfChain(current), true
		}
		top.object = nil
		return top, true
	}
	key, named := ownerByName(object, controller)
	// A Deployment makes a lost ReplicaSet again under the same name. One that is older than the
	// pod and has another UID shows the reference to be false.
	if namesake := o.find(controller); !named || namesake != nil && namesake.Created <= object.Created {
		return owner{}, false
	}
	if current := o.find(key); current != nil {
		return o.top(current), true
	}
	return owner{key: key, apiVersion: object.Controller.APIVersion}, true
}

// ownerByName gives the Deployment or CronJob that a ReplicaSet or Job is named after.
func ownerByName(pod *snapshot.Object, controller objectKey) (objectKey, bool) {
	dash := strings.LastIndex(controller.name, "-")
	if dash < 1 {
		return controller, false
	}
	suffix := controller.name[dash+1:]
	key := controller
	key.name = controller.name[:dash]
	switch controller.groupKind().String() {
	case "ReplicaSet.apps":
		key.kind = "Deployment"
		return key, suffix == pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	case "Job.batch":
		const digitsOfAMinute = 8 // A CronJob's Jobs end in their minute since 1970.
		key.kind = "CronJob"
		return key, len(suffix) == digitsOfAMinute && strings.Trim(suffix, "0123456789") == ""
	}
	return controller, false
}

// siblings reports whether two objects have the same controller, and so usually the same top owner.
func siblings(a, b *snapshot.Object) bool {
	return a != nil && a.Controller != nil && b.Controller != nil && sameReference(a.Controller, b.Controller) &&
		a.Namespace == b.Namespace && a.Terminating == b.Terminating && b.Request() == nil
}

func sameReference(a, b *metav1.OwnerReference) bool {
	return a == b || a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion
}

// walk gives the top owners of a table's objects in turn, and looks up each run of siblings once.
func (o *owners) walk() func(*snapshot.Object) owner {
	var before *snapshot.Object
	var top owner
	return func(object *snapshot.Object) owner {
		if !siblings(before, object) || top.head == before {
			top = o.top(object)
		}
		before = object
		return top
	}
}

// customOwnerNeeds asks for the metadata of the custom kinds that workloads name as controllers, or
// that findings are open on, so that references to them can be checked.
func (o *owners) customOwnerNeeds(options *Options, openKinds []schema.GroupKind) (needs []snapshot.Need) {
	kinds := map[schema.GroupKind]bool{}
	for _, kind := range openKinds {
		kinds[kind] = true
	}
	o.eachWorkload(func(object *snapshot.Object) {
		if reference := object.Controller; reference != nil && !isBuiltIn(reference) {
			kinds[schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()] = true
		}
	})
	for _, t := range o.catalog.Types {
		if !kinds[t.GroupKind()] || t.IsWorkload() || snapshot.Dependents(t.GroupKind()) == nil {
			continue
		}
		scopes := []snapshot.Need{t.Need(t.Versions[0], "")}
		if t.Namespaced {
			scopes = inScope(t, t.Versions[0], options.Namespaces)
		}
		for _, need := range scopes {
			if o.table(objectKey{group: t.Group, kind: t.Kind, namespace: need.Namespace}) == nil {
				need.MetadataOnly = true
				needs = append(needs, need)
			}
		}
	}
	return needs
}
