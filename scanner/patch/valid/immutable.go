package valid

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
)

func immutableFaults(kind schema.GroupKind, before, after map[string]any) []string {
	var f faults
	for field := range strings.FieldsSeq(immutableFields(kind, before)) {
		path := strings.Split(field, ".")
		if !reflect.DeepEqual(fields.At[any](before, path...), fields.At[any](after, path...)) {
			f.add("%s of a %s cannot be changed in place", field, kind.Kind)
		}
	}
	return f
}

func immutableFields(kind schema.GroupKind, object map[string]any) string {
	switch kind.String() {
	case "Deployment.apps", "ReplicaSet.apps", "DaemonSet.apps":
		return "spec.selector"
	case "StatefulSet.apps":
		return "spec.selector spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy"
	case "Service":
		return "spec.clusterIP spec.loadBalancerClass"
	case "PersistentVolumeClaim":
		return "spec.accessModes spec.storageClassName spec.volumeMode spec.selector spec.dataSource spec.dataSourceRef"
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return "roleRef"
	case "StorageClass.storage.k8s.io":
		return "provisioner parameters reclaimPolicy volumeBindingMode"
	case "PriorityClass.scheduling.k8s.io":
		return "value preemptionPolicy"
	case "ConfigMap", "Secret":
		if object["immutable"] == true {
			return "type immutable data binaryData"
		}
		return "type"
	}
	return ""
}
