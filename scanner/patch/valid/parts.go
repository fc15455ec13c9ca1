package valid

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/fields"
)

func controllerFaults(spec node) []string {
	var f faults
	if !selects(spec.child("selector"), spec.child("template", "metadata", "labels")) {
		f.add("the selector would not match the template's labels")
	}
	if cmp.Or(spec.text("template", "spec", "restartPolicy"), "Always") != "Always" {
		f.add("the template's restartPolicy must be Always")
	}
	if spec.has("template", "spec", "activeDeadlineSeconds") {
		f.add("only the pods of a Job can have activeDeadlineSeconds")
	}
	if spec.has("strategy", "rollingUpdate") && spec.text("strategy", "type") == "Recreate" {
		f.add("the strategy Recreate can have no rollingUpdate")
	}
	return f
}

// selects takes a label selector, or the plain labels that a ReplicationController has for one.
func selects(given, podLabels node) bool {
	if !given.has("matchExpressions") {
		if given.has("matchLabels") {
			given = given.child("matchLabels")
		}
		for key := range given {
			if given.text(key) != podLabels.text(key) {
				return false
			}
		}
		return true
	}
	var typed metav1.LabelSelector
	if decode.Content(given, &typed) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	return err == nil && selector.Matches(labels.Set(fields.Texts(map[string]any(podLabels))))
}

func jobFaults(spec node) []string {
	if policy := spec.text("template", "spec", "restartPolicy"); policy != "Never" && policy != "OnFailure" {
		return []string{"a Job's restartPolicy must be Never or OnFailure"}
	}
	return nil
}

func serviceFaults(spec node, inCluster bool) []string {
	var f faults
	kind := spec.text("type")
	ports := spec.list("ports")
	external := kind == "NodePort" || kind == "LoadBalancer"
	f.addRepeats("ports", ports, "name")
	for _, port := range ports {
		if len(ports) > 1 && !port.has("name") {
			f.add("each of several ports needs a name")
		}
	}
	if kind != "LoadBalancer" && spec.has("loadBalancerSourceRanges") {
		f.add("only a LoadBalancer Service can have loadBalancerSourceRanges")
	}
	if spec.text("clusterIP") == "None" && external {
		f.add("a headless Service cannot be a NodePort or LoadBalancer")
	}
	if kind == "ExternalName" && !spec.has("externalName") {
		f.add("an ExternalName Service needs externalName")
	}
	if inCluster { // The API server drops what follows when the type changes.
		return f
	}
	if !external && slices.ContainsFunc(ports, func(port node) bool { return port.number("nodePort") != 0 }) {
		f.add("only a NodePort or LoadBalancer Service can have a nodePort")
	}
	if !external && spec.has("externalTrafficPolicy") && !spec.has("externalIPs") {
		f.add("only a Service that is reached from outside can have an externalTrafficPolicy")
	}
	if kind != "LoadBalancer" && spec.count("loadBalancerClass", "allocateLoadBalancerNodePorts", "healthCheckNodePort") > 0 {
		f.add("only a LoadBalancer Service can have settings for a load balancer")
	}
	return f
}

// partFaults has the rules within the smaller parts of an object.
func partFaults(structName string, n node) []string {
	var f faults
	switch structName {
	case "Container":
		f.addRepeats("ports", n.list("ports"), "name")
		f.addRepeats("mounts", n.list("volumeMounts"), "mountPath")
		if n.number("livenessProbe", "successThreshold") > 1 || n.number("startupProbe", "successThreshold") > 1 {
			f.add("the successThreshold of a liveness or startup probe must be 1")
		}
	case "ResourceRequirements":
		return resourceFaults(n)
	case "EnvVar":
		if n.count("value", "valueFrom") > 1 {
			f.add("the variable %q cannot have both value and valueFrom", n.text("name"))
		}
	case "EnvVarSource", "EnvFromSource", "Probe", "LifecycleHandler":
		if n.count("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef", "configMapRef", "secretRef",
			"exec", "httpGet", "tcpSocket", "grpc", "sleep") != 1 {
			f.add("each %s needs exactly one source or action", structName)
		}
	case "Volume":
		sources := 0
		for key := range n {
			if key != "name" && n.has(key) {
				sources++
			}
		}
		if sources > 1 {
			f.add("the volume %q cannot have more than one source", n.text("name"))
		}
	case "VolumeMount":
		if n.count("subPath", "subPathExpr") > 1 {
			f.add("a mount cannot have both subPath and subPathExpr")
		}
		if cmp.Or(n.text("recursiveReadOnly"), "Disabled") != "Disabled" && (!n.isTrue("readOnly") || cmp.Or(n.text("mountPropagation"), "None") != "None") {
			f.add("recursiveReadOnly needs readOnly, and no mount propagation")
		}
	case "SeccompProfile", "AppArmorProfile":
		if n.has("localhostProfile") != (n.text("type") == "Localhost") {
			f.add("a profile has localhostProfile if its type is Localhost, and only then")
		}
	case "PodDisruptionBudgetSpec":
		if n.count("minAvailable", "maxUnavailable") > 1 {
			f.add("a budget cannot have both minAvailable and maxUnavailable")
		}
	case "StatefulSetUpdateStrategy":
		if n.has("rollingUpdate") && n.text("type") == "OnDelete" {
			f.add("the strategy OnDelete can have no rollingUpdate")
		}
	case "PolicyRule":
		if !n.has("verbs") || n.has("nonResourceURLs") == (n.count("apiGroups", "resources") == 2) {
			f.add("a role's rule needs verbs, and either apiGroups and resources or nonResourceURLs")
		}
	case "Toleration":
		if n.text("operator") == "Exists" && n.has("value") || n.text("operator") != "Exists" && !n.has("key") {
			f.add("a toleration needs a key, or the operator Exists; and Exists takes no value")
		}
		if n.has("tolerationSeconds") && n.text("effect") != "NoExecute" {
			f.add("tolerationSeconds needs the effect NoExecute")
		}
	case "LabelSelectorRequirement", "NodeSelectorRequirement":
		if n.has("values") == (n.text("operator") == "Exists" || n.text("operator") == "DoesNotExist") {
			f.add("a selector's values must suit its operator")
		}
	}
	return f
}

func resourceFaults(n node) []string {
	var f faults
	for name, requested := range n.child("requests") {
		request, requestErr := decode.Quantity(fmt.Sprint(requested))
		limit, limitErr := decode.Quantity(fmt.Sprint(n.at("limits", name)))
		cannotOvercommit := strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/") || strings.HasPrefix(name, "hugepages-")
		switch {
		case requestErr != nil:
		case cannotOvercommit && (limitErr != nil || request.Cmp(limit) != 0):
			f.add("the request for %s must equal its limit", name)
		case limitErr == nil && request.Cmp(limit) > 0:
			f.add("the request for %s would be above its limit", name)
		}
	}
	return f
}
