package upgrade

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// lastPlanned is the last release whose removals are all announced. A beta version is served for
// three releases after it is deprecated.
const lastPlanned = snapshot.LibraryMinor + 3

// removal is the end of one version of one kind.
type removal struct {
	// minor is the first release that does not serve it.
	minor int
	// successor is empty where the kind itself is gone.
	successor schema.GroupVersion
}

// removals follows Kubernetes' deprecated API migration guide and, for later releases, the lifecycles
// of its API types. A test compares it with those.
func removals() map[schema.GroupVersionKind]removal {
	all := map[schema.GroupVersionKind]removal{}
	add := func(minor int, apiVersion, successor, kinds string) {
		for kind := range strings.FieldsSeq(kinds) {
			all[schema.FromAPIVersionAndKind(apiVersion, kind)] = removal{minor, schema.FromAPIVersionAndKind(successor, kind).GroupVersion()}
		}
	}
	// toV1 is for kinds that went on to v1 of their own group.
	toV1 := func(minor int, apiVersion, kinds string) {
		group, _, _ := strings.Cut(apiVersion, "/")
		add(minor, apiVersion, group+"/v1", kinds)
	}
	const (
		flowControl = "FlowSchema PriorityLevelConfiguration"
		validating  = "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"
		mutating    = "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"
		devices     = "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"
	)
	toV1(16, "apps/v1beta1", "ControllerRevision Deployment StatefulSet")
	toV1(16, "apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet")
	add(16, "extensions/v1beta1", "apps/v1", "DaemonSet Deployment ReplicaSet")
	add(16, "extensions/v1beta1", "networking.k8s.io/v1", "NetworkPolicy")
	add(16, "extensions/v1beta1", "", "PodSecurityPolicy")
	toV1(22, "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration")
	toV1(22, "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition")
	toV1(22, "apiregistration.k8s.io/v1beta1", "APIService")
	toV1(22, "certificates.k8s.io/v1beta1", "CertificateSigningRequest")
	toV1(22, "coordination.k8s.io/v1beta1", "Lease")
	add(22, "extensions/v1beta1", "networking.k8s.io/v1", "Ingress")
	toV1(22, "networking.k8s.io/v1beta1", "Ingress IngressClass")
	toV1(22, "rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding")
	toV1(22, "scheduling.k8s.io/v1beta1", "PriorityClass")
	toV1(22, "storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment")
	toV1(24, "storage.k8s.io/v1alpha1", "CSIStorageCapacity VolumeAttachment")
	add(25, "autoscaling/v2beta1", "autoscaling/v2", "HorizontalPodAutoscaler")
	toV1(25, "batch/v1beta1", "CronJob")
	toV1(25, "discovery.k8s.io/v1beta1", "EndpointSlice")
	toV1(25, "events.k8s.io/v1beta1", "Event")
	toV1(25, "node.k8s.io/v1beta1", "RuntimeClass")
	toV1(25, "policy/v1beta1", "PodDisruptionBudget")
	add(25, "policy/v1beta1", "", "PodSecurityPolicy")
	add(26, "autoscaling/v2beta2", "autoscaling/v2", "HorizontalPodAutoscaler")
	toV1(26, "flowcontrol.apiserver.k8s.io/v1beta1", flowControl)
	toV1(27, "storage.k8s.io/v1beta1", "CSIStorageCapacity")
	toV1(29, "flowcontrol.apiserver.k8s.io/v1beta2", flowControl)
	toV1(32, "admissionregistration.k8s.io/v1alpha1", validating)
	toV1(32, "flowcontrol.apiserver.k8s.io/v1beta3", flowControl)
	toV1(34, "admissionregistration.k8s.io/v1beta1", validating)
	toV1(35, "storage.k8s.io/v1alpha1", "VolumeAttributesClass")
	toV1(37, "certificates.k8s.io/v1alpha1", "ClusterTrustBundle")
	toV1(37, "networking.k8s.io/v1beta1", "IPAddress ServiceCIDR")
	toV1(37, "storage.k8s.io/v1beta1", "VolumeAttributesClass")
	toV1(38, "admissionregistration.k8s.io/v1alpha1", mutating)
	toV1(38, "resource.k8s.io/v1beta1", devices)
	toV1(39, "resource.k8s.io/v1alpha3", "DeviceTaintRule")
	toV1(39, "resource.k8s.io/v1beta2", devices)
	toV1(40, "admissionregistration.k8s.io/v1beta1", mutating)
	toV1(40, "certificates.k8s.io/v1beta1", "ClusterTrustBundle PodCertificateRequest")
	toV1(40, "storagemigration.k8s.io/v1beta1", "StorageVersionMigration")
	return all
}
