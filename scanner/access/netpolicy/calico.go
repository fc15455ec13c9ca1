package netpolicy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

type calicoPolicy struct {
	Spec struct {
		Selector               string           `json:"selector"`
		NamespaceSelector      string           `json:"namespaceSelector"`
		ServiceAccountSelector string           `json:"serviceAccountSelector"`
		Types                  []string         `json:"types"`
		Ingress                []map[string]any `json:"ingress"`
		Egress                 []map[string]any `json:"egress"`
		DoNotTrack             bool             `json:"doNotTrack"`
		PreDNAT                bool             `json:"preDNAT"`
	} `json:"spec"`
}

func calicoParts(decoded runtime.Object, isClusterWide bool) ([]Part, error) {
	policy, err := snapshot.As[calicoPolicy](decoded)
	if err != nil {
		return nil, err
	}
	spec := &policy.Spec
	if spec.DoNotTrack || spec.PreDNAT { // These apply only to nodes.
		return nil, nil
	}
	var part Part
	for _, given := range []struct {
		field, text string
		of          holder
	}{
		{"selector", spec.Selector, ofPod},
		{"namespaceSelector", spec.NamespaceSelector, ofNamespace},
		{"serviceAccountSelector", spec.ServiceAccountSelector, ofAccount},
	} {
		selector, err := parseCalicoSelector(given.text, given.of)
		if err != nil {
			return nil, fmt.Errorf("spec.%s: %w", given.field, err)
		}
		part.Pods.operands = append(part.Pods.operands, selector)
	}
	if slices.Contains(spec.Types, "Ingress") || len(spec.Types) == 0 && (len(spec.Ingress) > 0 || len(spec.Egress) == 0) {
		part.Ingress = calicoDirection(spec.Ingress, anySource, isClusterWide)
	}
	if slices.Contains(spec.Types, "Egress") || len(spec.Types) == 0 && len(spec.Egress) > 0 {
		part.Egress = calicoDirection(spec.Egress, anyDestination, isClusterWide)
	}
	return []Part{part}, nil
}

// calicoDirection reads rules in order, as the first that matches decides. So one that follows a
// Deny does not allow everything.
func calicoDirection(rules []map[string]any, anyone string, isClusterWide bool) Direction {
	direction := Direction{Isolates: true}
	hasDenied := false
	for _, rule := range rules {
		action := fields.At[string](rule, "action")
		hasDenied = hasDenied || action == "Deny"
		direction.Allows = direction.Allows || action == "Allow" || action == "Pass"
		if action == "Allow" && !hasDenied {
			direction.OpenTo = append(direction.OpenTo, calicoOpenPeers(rule, anyone, isClusterWide)...)
		}
	}
	return direction
}

func calicoOpenPeers(rule map[string]any, anyone string, isClusterWide bool) (open []string) {
	peers := fields.At[map[string]any](rule, "source")
	own := fields.At[map[string]any](rule, "destination")
	if anyone == anyDestination {
		peers, own = own, peers
	}
	if !setsOnly(rule, "action", "source", "destination", "ipVersion", "metadata") || !setsOnly(own, "selector", "namespaceSelector", "serviceAccounts") {
		return nil
	}
	isAll := func(key string) bool { return strings.ReplaceAll(fields.At[string](peers, key), " ", "") == "all()" }
	switch {
	case setsOnly(peers):
		return []string{anyone}
	case setsOnly(peers, "nets"):
		for _, net := range fields.At[[]any](peers, "nets") {
			if cidr, _ := net.(string); isEveryAddress(cidr) {
				open = append(open, cidr)
			}
		}
	case anyone == anyDestination:
	case isAll("namespaceSelector") && setsOnly(peers, "namespaceSelector"),
		isAll("namespaceSelector") && isAll("selector") && setsOnly(peers, "namespaceSelector", "selector"),
		isClusterWide && isAll("selector") && setsOnly(peers, "selector"):
		return []string{anyNamespace}
	}
	return open
}

// setsOnly reports whether every other key of a map is empty.
func setsOnly(settings map[string]any, keys ...string) bool {
	for key, value := range settings {
		list, isList := value.([]any)
		isEmpty := value == nil || value == "" || isList && len(list) == 0
		if !isEmpty && !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}
