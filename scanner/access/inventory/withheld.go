package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// withheldGaps names what a path could rest on, and stored objects lack.
func (s *source) withheldGaps(roles []*rbac.Role) []finding.Gap {
	if !s.Catalog.Withholds {
		return nil
	}
	podNames := mentionedNames(roles, func(resource string) bool {
		return resource == "*" || resource == "pods" || strings.HasPrefix(resource, "pods/")
	})
	return append(s.withheldAnnotations(), s.withheldNames(podNames)...)
}

func (s *source) withheldAnnotations() (gaps []finding.Gap) {
	decisive := slices.Concat(IngressAnnotations(), LoadBalancerAnnotations())
	for _, t := range slices.Concat(kindsOf("", "Service"), ingressKinds(), gatewayKinds()).in(s.Catalog) {
		for _, object := range s.objects(t) {
			for _, place := range object.Withheld {
				last := len(place.Path) - 1
				if last < 1 || place.Path[last-1] != "annotations" {
					continue
				}
				if key := place.Path[last]; slices.Contains(decisive, key) {
					reason := fmt.Sprintf("its annotation %s may decide who can reach it, and is %v; look at the live cluster", key, snapshot.ErrNotStored)
					gaps = append(gaps, finding.Gap{Subject: object.Resource().String(), Reason: reason})
				}
			}
		}
	}
	return gaps
}

func (s *source) withheldNames(podNames map[string]bool) (gaps []finding.Gap) {
	for _, t := range kindsOf("", "Pod").in(s.Catalog) {
		for _, pod := range slices.Compact(slices.Clone(s.objects(t))) {
			for name := range podNames {
				if pod.NameIsWithheld() && strings.HasPrefix(name, pod.Series()) {
					reason := fmt.Sprintf("a role names it, and the names of replicas are %v; look at the live cluster", snapshot.ErrNotStored)
					gaps = append(gaps, finding.Gap{Subject: "pod " + name, Reason: reason})
				}
			}
		}
	}
	return gaps
}
