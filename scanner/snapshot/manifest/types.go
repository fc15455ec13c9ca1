package manifest

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// clusterScoped names the built-in kinds that have no namespace. A test checks it against a server.
const clusterScoped = ` APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus
 CSIDriver CSINode CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress
 MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume
 PriorityClass PriorityLevelConfiguration ResourcePoolStatusRequest ResourceSlice RuntimeClass ServiceCIDR StorageClass
 StorageVersion StorageVersionMigration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
 ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass `

// typeTable is what stands in for discovery where there is no server.
type typeTable map[schema.GroupKind]*snapshot.Type

func builtinTypes() typeTable {
	types := typeTable{}
	known := scheme.Scheme.AllKnownTypes()
	kinds := []schema.GroupVersionKind{
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	}
	for kind, goType := range known {
		_, listed := known[kind.GroupVersion().WithKind(kind.Kind+"List")]
		if listed && reflect.PointerTo(goType).Implements(reflect.TypeFor[metav1.Object]()) {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		types.add(kind).Namespaced = !strings.Contains(clusterScoped, " "+kind.Kind+" ") && !strings.Contains(clusterScoped, " "+kind.Kind+"\n")
	}
	for kind, short := range map[string]string{
		"Pod": "po", "Service": "svc", "Namespace": "ns", "ConfigMap": "cm", "ServiceAccount": "sa", "Deployment.apps": "deploy",
		"StatefulSet.apps": "sts", "DaemonSet.apps": "ds", "ReplicaSet.apps": "rs", "CronJob.batch": "cj",
		"Ingress.networking.k8s.io": "ing", "NetworkPolicy.networking.k8s.io": "netpol",
	} {
		types[schema.ParseGroupKind(kind)].ShortNames = []string{short}
	}
	return types
}

// add notes a version of a kind, guessing the plural of a kind that is new.
func (types typeTable) add(kind schema.GroupVersionKind) *snapshot.Type {
	t := types[kind.GroupKind()]
	if t == nil {
		t = &snapshot.Type{GroupResource: schema.GroupResource{Group: kind.Group, Resource: plural(kind.Kind)}, Kind: kind.Kind}
		types[kind.GroupKind()] = t
	}
	if !slices.Contains(t.Versions, kind.Version) {
		t.Versions = append(t.Versions, kind.Version)
		slices.SortFunc(t.Versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	}
	return t
}

// meant returns the built-in type that a kind is a slip for, such as v1 Deployment or pod, or nil.
func (types typeTable) meant(kind schema.GroupKind) *snapshot.Type {
	if strings.Contains(kind.Group, ".") { // It may be a custom resource's group.
		return nil
	}
	var best *snapshot.Type
	for _, t := range types {
		if strings.EqualFold(t.Kind, kind.Kind) && (best == nil || version.CompareKubeAwareVersionStrings(t.Versions[0], best.Versions[0]) > 0) {
			best = t
		}
	}
	return best
}

// plural is right for every built-in kind, and a guess for a custom one whose CRD is not given.
func plural(kind string) string {
	name := strings.ToLower(kind)
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	switch {
	case endsIn("endpoints"):
		return name
	case endsIn("s", "x", "z", "ch", "sh"):
		return name + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}
