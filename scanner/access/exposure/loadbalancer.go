package exposure

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeassay/assay/scanner/access/inventory"
)

const (
	beta = "service.beta.kubernetes.io/"
	aws  = beta + "aws-load-balancer-"
)

// IsPublicLoadBalancer reports whether a load balancer is open to the internet. It follows the
// controller that would make it, and where that is in doubt the answer is yes.
func IsPublicLoadBalancer(b *inventory.LoadBalancer) bool {
	return !isInternal(b) && !admitsOnlySome(b)
}

func admitsOnlySome(b *inventory.LoadBalancer) bool {
	// On AWS these groups take the place of the one that would hold the ranges.
	if b.Annotations[aws+"security-groups"] != "" {
		return false
	}
	ranges := b.SourceRanges
	if len(ranges) == 0 {
		ranges = splitList(cmp.Or(b.Annotations[beta+"azure-allowed-ip-ranges"], b.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]))
	}
	if len(ranges) == 0 {
		return isByAWSController(b) && b.Annotations[aws+"security-group-prefix-lists"] != ""
	}
	return areNarrow(ranges)
}

// areNarrow reports whether there are ranges, and none is a large part of all addresses, as 0.0.0.0/1 is.
func areNarrow(ranges []string) bool {
	return len(ranges) > 0 && !slices.ContainsFunc(ranges, func(cidr string) bool {
		const widest = 7 // fc00::/7 is private.
		prefix, err := netip.ParsePrefix(strings.TrimSpace(cidr))
		return err == nil && prefix.Bits() < widest
	})
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == ' ' })
}

func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text) // A value that is not a boolean counts as false.
	return value
}

// isByAWSController reports whether the AWS Load Balancer Controller or EKS Auto Mode takes the
// Service, and not AWS's older cloud provider.
func isByAWSController(b *inventory.LoadBalancer) bool {
	if b.Class != "" {
		return strings.Contains(b.Class, "aws")
	}
	kind := b.Annotations[aws+"type"]
	if kind == "external" || kind == "nlb-ip" {
		return true
	}
	// Only the controller knows the scheme. Its webhook gives a Service a class, so one that got a
	// load balancer without a class, or that asks for the older provider's type, is not the controller's.
	return b.Annotations[aws+"scheme"] != "" && kind == "" && !b.Provisioned
}

func isInternal(b *inventory.LoadBalancer) bool {
	annotations := b.Annotations
	switch {
	case isByAWSController(b):
		if scheme, found := annotations[aws+"scheme"]; found {
			return scheme == "internal"
		}
		return isTrue(cmp.Or(annotations[aws+"internal"], "true"))
	case strings.HasPrefix(b.Class, "alibabacloud.com/"):
		return annotations[beta+"alibaba-cloud-loadbalancer-address-type"] == "intranet"
	case b.Class != "": // The cloud providers leave a Service with a class alone, so their annotations do nothing.
		return b.Class == "networking.gke.io/l4-regional-internal" || b.Class == "tailscale"
	case annotations[aws+"scheme"] == "internet-facing" && !b.Provisioned:
		return false
	}
	fixed, _ := netip.ParseAddr(b.FixedIP) // An invalid address does not count as private.
	return fixed.IsPrivate() || isInternalToProvider(annotations)
}

// isInternalToProvider has each cloud provider's own test of its annotation.
func isInternalToProvider(annotations map[string]string) bool {
	google, found := annotations["networking.gke.io/load-balancer-type"]
	if !found {
		google = annotations["cloud.google.com/load-balancer-type"]
	}
	oracle := annotations[beta+"oci-load-balancer-internal"]
	if annotations["oci.oraclecloud.com/load-balancer-type"] == "nlb" {
		oracle = annotations["oci-network-load-balancer.oraclecloud.com/internal"]
	}
	return annotations[aws+"internal"] != "" && annotations[aws+"internal"] != "false" ||
		annotations[beta+"azure-load-balancer-internal"] == "true" ||
		google == "Internal" || google == "internal" ||
		isTrue(oracle) ||
		annotations[beta+"openstack-internal-load-balancer"] == "true" ||
		annotations[beta+"alibaba-cloud-loadbalancer-address-type"] == "intranet" ||
		annotations["service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type"] == "private" ||
		annotations[beta+"do-loadbalancer-network"] == "INTERNAL" ||
		isTrue(annotations["load-balancer.hetzner.cloud/disable-public-network"]) ||
		isTrue(annotations[beta+"scw-loadbalancer-private"])
}

// isPublicGateway knows GKE's internal classes, and the annotations that a Gateway passes on to its Service.
func isPublicGateway(gateway *inventory.Gateway) bool {
	if strings.HasPrefix(gateway.Class, "gke-") {
		return !strings.Contains(gateway.Class, "-rilb") && !strings.Contains(gateway.Class, "-internal-")
	}
	return IsPublicLoadBalancer(&inventory.LoadBalancer{Annotations: gateway.ServiceAnnotations})
}
