package valid

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// requiredFields names the fields that a struct cannot do without.
func requiredFields(structName string) []string {
	switch structName {
	case "PodSpec":
		return []string{"containers"}
	case "Container":
		return []string{"name", "image"}
	case "ContainerPort":
		return []string{"containerPort"}
	case "EnvVar", "Volume", "Sysctl", "PodOS", "HTTPHeader", "PodDNSConfigOption":
		return []string{"name"}
	case "VolumeMount":
		return []string{"name", "mountPath"}
	case "SeccompProfile", "AppArmorProfile":
		return []string{"type"}
	case "HTTPGetAction", "TCPSocketAction", "GRPCAction", "ServicePort":
		return []string{"port"}
	case "ExecAction":
		return []string{"command"}
	case "HostPathVolumeSource":
		return []string{"path"}
	case "SecretVolumeSource":
		return []string{"secretName"}
	case "PersistentVolumeClaimVolumeSource":
		return []string{"claimName"}
	case "SecretKeySelector", "ConfigMapKeySelector":
		return []string{"name", "key"}
	case "TopologySpreadConstraint":
		return []string{"maxSkew", "topologyKey", "whenUnsatisfiable"}
	case "PodAffinityTerm":
		return []string{"topologyKey"}
	}
	return nil
}

// choices lists the values of a field that has only a few.
func choices(field string) string {
	switch field {
	case "Container.imagePullPolicy":
		return "Always IfNotPresent Never"
	case "Container.terminationMessagePolicy":
		return "File FallbackToLogsOnError"
	case "PodSpec.restartPolicy", "Container.restartPolicy":
		return "Always OnFailure Never"
	case "PodSpec.dnsPolicy":
		return "ClusterFirst ClusterFirstWithHostNet Default None"
	case "PodSpec.preemptionPolicy":
		return "Never PreemptLowerPriority"
	case "PodOS.name":
		return "linux windows"
	case "ContainerPort.protocol", "ServicePort.protocol", "NetworkPolicyPort.protocol":
		return "TCP UDP SCTP"
	case "SeccompProfile.type", "AppArmorProfile.type":
		return "RuntimeDefault Localhost Unconfined"
	case "SecurityContext.procMount":
		return "Default Unmasked"
	case "PodSecurityContext.fsGroupChangePolicy":
		return "Always OnRootMismatch"
	case "PodSecurityContext.supplementalGroupsPolicy":
		return "Merge Strict"
	case "VolumeMount.mountPropagation":
		return "None HostToContainer Bidirectional"
	case "VolumeMount.recursiveReadOnly":
		return "Disabled IfPossible Enabled"
	case "HTTPGetAction.scheme":
		return "HTTP HTTPS"
	case "Toleration.operator":
		return "Exists Equal Lt Gt"
	case "Toleration.effect":
		return "NoSchedule PreferNoSchedule NoExecute"
	case "LabelSelectorRequirement.operator":
		return "In NotIn Exists DoesNotExist"
	case "NodeSelectorRequirement.operator":
		return "In NotIn Exists DoesNotExist Gt Lt"
	case "TopologySpreadConstraint.whenUnsatisfiable":
		return "DoNotSchedule ScheduleAnyway"
	case "DeploymentStrategy.type":
		return "Recreate RollingUpdate"
	case "DaemonSetUpdateStrategy.type":
		return "OnDelete RollingUpdate"
	case "CronJobSpec.concurrencyPolicy":
		return "Allow Forbid Replace"
	case "ServiceSpec.type":
		return "ClusterIP NodePort LoadBalancer ExternalName"
	case "ServiceSpec.externalTrafficPolicy", "ServiceSpec.internalTrafficPolicy":
		return "Cluster Local"
	case "NetworkPolicySpec.policyTypes":
		return "Ingress Egress"
	}
	return ""
}

// valueRule gives the test for a field's value, or for each value of a list or map. It may be nil.
func valueRule(field string) func(any) bool {
	if allowed := choices(field); allowed != "" {
		return func(value any) bool {
			return value == "" || slices.Contains(strings.Fields(allowed), fmt.Sprint(value))
		}
	}
	switch field {
	case "ObjectMeta.labels", "PodSpec.nodeSelector", "LabelSelector.matchLabels", "ServiceSpec.selector":
		return formatted(validation.IsValidLabelValue)
	case "Container.name", "Volume.name", "PodSpec.hostname", "PodSpec.subdomain", "ServicePort.name":
		return formatted(validation.IsDNS1123Label)
	case "PodSpec.serviceAccountName", "PodSpec.priorityClassName", "PodSpec.runtimeClassName", "PodSpec.nodeName":
		return formatted(validation.IsDNS1123Subdomain)
	case "ContainerPort.name":
		return formatted(validation.IsValidPortName)
	case "EnvVar.name":
		return formatted(validation.IsRelaxedEnvVarName)
	case "Toleration.key", "LabelSelectorRequirement.key", "NodeSelectorRequirement.key", "PodAffinityTerm.topologyKey":
		return formatted(validation.IsQualifiedName)
	case "Container.image":
		return func(value any) bool { return value == strings.TrimSpace(fmt.Sprint(value)) }
	case "VolumeMount.subPath":
		return func(value any) bool {
			return !path.IsAbs(fmt.Sprint(value)) && !slices.Contains(strings.Split(fmt.Sprint(value), "/"), "..")
		}
	case "ResourceRequirements.limits", "ResourceRequirements.requests":
		return func(value any) bool { return !strings.HasPrefix(fmt.Sprint(value), "-") }
	case "ContainerPort.containerPort", "ServicePort.port", "HTTPGetAction.port", "TCPSocketAction.port", "GRPCAction.port":
		return between(1, math.MaxUint16)
	case "ContainerPort.hostPort":
		return between(0, math.MaxUint16)
	case "PodSpec.activeDeadlineSeconds", "TopologySpreadConstraint.maxSkew":
		return between(1, math.MaxInt32)
	}
	switch _, key, _ := strings.Cut(field, "."); key {
	case "runAsUser", "runAsGroup", "fsGroup", "supplementalGroups", "replicas", "revisionHistoryLimit", "minReadySeconds", "backoffLimit",
		"ttlSecondsAfterFinished", "initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold":
		return between(0, math.MaxInt32)
	}
	return nil
}

// keyRule gives the test for the keys of a map. It may be nil.
func keyRule(field string) func(any) bool {
	switch field {
	case "ObjectMeta.labels", "PodSpec.nodeSelector", "LabelSelector.matchLabels", "ServiceSpec.selector":
		return formatted(validation.IsQualifiedName)
	case "ObjectMeta.annotations":
		return formatted(func(key string) []string { return validation.IsQualifiedName(strings.ToLower(key)) })
	case "ConfigMap.data", "ConfigMap.binaryData":
		return formatted(validation.IsConfigMapKey)
	case "ResourceRequirements.limits", "ResourceRequirements.requests":
		return func(key any) bool {
			name := fmt.Sprint(key)
			return name == "cpu" || name == "memory" || name == "ephemeral-storage" || strings.HasPrefix(name, "hugepages-") || strings.Contains(name, "/")
		}
	}
	return nil
}

// formatted passes empty text, which is for requiredFields to judge.
func formatted(problems func(string) []string) func(any) bool {
	return func(value any) bool { return value == "" || len(problems(fmt.Sprint(value))) == 0 }
}

// between passes what is no number, such as a port's name.
func between(least, most int64) func(any) bool {
	return func(value any) bool {
		number, isNumber := value.(int64)
		return !isNumber || least <= number && number <= most
	}
}
