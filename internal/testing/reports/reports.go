// Package reports writes objects in the shapes that other scanners give them, for tests, benchmarks
// and the demo.
package reports

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type object = map[string]any

func encode(value object) string {
	encoded, _ := json.Marshal(value) // It holds only texts, numbers and times.
	return string(encoded)
}

// CRDs defines the kinds of report that assay takes in, and ExposedSecretReports. They have no
// schema, so that a test can write a malformed one.
func CRDs() string {
	var all []string
	for _, kind := range [][4]string{
		{"aquasecurity.github.io", "v1alpha1", "VulnerabilityReport", "Namespaced"},
		{"aquasecurity.github.io", "v1alpha1", "ExposedSecretReport", "Namespaced"},
		{"wgpolicyk8s.io", "v1alpha2", "PolicyReport", "Namespaced"},
		{"wgpolicyk8s.io", "v1alpha2", "ClusterPolicyReport", "Cluster"},
		{"openreports.io", "v1alpha1", "Report", "Namespaced"},
		{"openreports.io", "v1alpha1", "ClusterReport", "Cluster"},
	} {
		plural := strings.ToLower(kind[2]) + "s"
		anything := object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		all = append(all, encode(object{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": object{"name": plural + "." + kind[0]},
			"spec": object{
				"group": kind[0], "scope": kind[3], "names": object{"kind": kind[2], "plural": plural},
				"versions": []object{{"name": kind[1], "served": true, "storage": true, "schema": anything}},
			},
		}))
	}
	return "---\n" + strings.Join(all, "\n---\n")
}

// Vulnerability is one entry of a VulnerabilityReport.
type Vulnerability struct {
	ID        string  `json:"vulnerabilityID"`
	Package   string  `json:"resource"`
	Installed string  `json:"installedVersion"`
	Fixed     string  `json:"fixedVersion"`
	Published string  `json:"publishedDate"`
	Modified  string  `json:"lastModifiedDate"`
	Severity  string  `json:"severity"`
	Title     string  `json:"title"`
	Link      string  `json:"primaryLink,omitempty"`
	Score     float64 `json:"score,omitempty"`
	Target    string  `json:"target"`
	PURL      string  `json:"packagePURL,omitempty"`
}

// Trivy is a VulnerabilityReport: what Trivy Operator found in one container's image.
type Trivy struct {
	Namespace string
	// Owner is the ReplicaSet of a Deployment, or else the workload itself.
	Owner                             metav1.OwnerReference
	Container                         string
	Registry, Repository, Tag, Digest string
	ScannedAt                         time.Time
	Vulnerabilities                   []Vulnerability
}

// String gives the report as JSON.
func (r Trivy) String() string {
	summary := map[string]int{"criticalCount": 0, "highCount": 0, "mediumCount": 0, "lowCount": 0, "unknownCount": 0, "noneCount": 0}
	for _, v := range r.Vulnerabilities {
		summary[strings.ToLower(v.Severity)+"Count"]++
	}
	metadata := object{
		"namespace": r.Namespace, "name": fmt.Sprintf("%s-%s-%s", strings.ToLower(r.Owner.Kind), r.Owner.Name, r.Container),
		"annotations": object{"trivy-operator.aquasecurity.github.io/report-ttl": "24h0m0s"},
		"labels": object{
			"app.kubernetes.io/managed-by": "trivy-operator", "trivy-operator.container.name": r.Container,
			"trivy-operator.resource.kind": r.Owner.Kind, "trivy-operator.resource.name": r.Owner.Name, "trivy-operator.resource.namespace": r.Namespace,
		},
	}
	if r.Owner.UID != "" {
		r.Owner.Controller = new(true)
		metadata["ownerReferences"] = []metav1.OwnerReference{r.Owner}
	}
	return encode(object{
		"apiVersion": "aquasecurity.github.io/v1alpha1", "kind": "VulnerabilityReport", "metadata": metadata,
		"report": object{
			"updateTimestamp": metav1.NewTime(r.ScannedAt), "scanner": object{"name": "Trivy", "vendor": "Aqua Security", "version": "0.69.3"},
			"registry": object{"server": r.Registry}, "artifact": object{"repository": r.Repository, "tag": r.Tag, "digest": r.Digest},
			"os": object{"family": "debian", "name": "12.5"}, "summary": summary, "vulnerabilities": append([]Vulnerability{}, r.Vulnerabilities...),
		},
	})
}
