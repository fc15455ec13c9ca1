package exposure

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsPublicLoadBalancer reports whether a Service of type LoadBalancer is open to the internet. All
// that assay knows of the clouds' load balancers is in this file.
func IsPublicLoadBalancer(class string, sourceRanges []string, annotations map[string]string) bool {
	if annotated := strings.TrimSpace(annotations[corev1.AnnotationLoadBalancerSourceRangesKey]); len(sourceRanges) == 0 && annotated != "" {
		sourceRanges = strings.Split(annotated, ",")
	}
	holdsAll := func(cidr string) bool { return strings.HasSuffix(strings.TrimSpace(cidr), "/0") }
	if len(sourceRanges) > 0 && !slices.ContainsFunc(sourceRanges, holdsAll) {
		return false
	}
	return !isInternal(class, annotations)
}

func isInternal(class string, annotations map[string]string) bool {
	const beta = "service.beta.kubernetes.io/"
	// AWS lets the scheme override its older mark.
	if scheme := annotations[beta+"aws-load-balancer-scheme"]; scheme != "" {
		return scheme == "internal"
	}
	for key, value := range annotations {
		isMark := strings.HasSuffix(key, "-load-balancer-internal") || strings.HasSuffix(key, "-internal-load-balancer")
		if isMark && value == "true" {
			return true
		}
	}
	// The AWS Load Balancer Controller makes an internal one unless it is told otherwise.
	awsType := annotations[beta+"aws-load-balancer-type"]
	if class == "service.k8s.aws/nlb" || class == "eks.amazonaws.com/nlb" || awsType == "external" || awsType == "nlb-ip" {
		return annotations[beta+"aws-load-balancer-internal"] != "false"
	}
	google := cmp.Or(annotations["networking.gke.io/load-balancer-type"], annotations["cloud.google.com/load-balancer-type"])
	return strings.EqualFold(google, "internal") || class == "networking.gke.io/l4-regional-internal" ||
		annotations[beta+"aws-load-balancer-internal"] == "0.0.0.0/0" ||
		annotations[beta+"alibaba-cloud-loadbalancer-address-type"] == "intranet" ||
		annotations["oci-network-load-balancer.oraclecloud.com/internal"] == "true" ||
		annotations["service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type"] == "private"
}
