package reports

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Markup is in the sample's texts, and must reach the screen as it is.
const Markup = `<img src=x onerror=alert(1)>`

// Sample gives three StatefulSets in the namespace shop as documents: cart and web, which share a high
// advisory, and db, which has no report. Of them only cart has a critical one, and belongs to the team checkout.
func Sample() []string {
	var documents []string
	for _, w := range [][2]string{{"cart", "checkout"}, {"web", "front"}, {"db", "data"}} {
		documents = append(documents, fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: %[1]s, labels: {team: %[2]s}},
 spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
 spec: {hostPID: true, containers: [{name: app, image: 'example.com/%[1]s:1'}]}}}}`, w[0], w[1]))
	}
	inBase := Vulnerability{ID: "CVE-2026-0001", Package: "libssl3", Installed: "3.0", Severity: "HIGH", Title: Markup, Link: "javascript:alert(1)"}
	critical := Vulnerability{
		ID: "CVE-2021-44228", Package: "log4j-core", Installed: "2.14.1", Fixed: "2.15.0", Severity: "CRITICAL", Title: "Remote code execution",
		Link: "https://example.com/cve-2021-44228",
	}
	low := Vulnerability{ID: "CVE-2026-0002", Package: "zlib", Installed: "1.2", Severity: "LOW"}
	report := func(name string, found ...Vulnerability) string {
		return Trivy{
			Namespace: "shop", Owner: metav1.OwnerReference{Kind: "StatefulSet", Name: name}, Container: "app",
			Registry: "example.com", Repository: name, Tag: "1", ScannedAt: time.Now(), Vulnerabilities: found,
		}.String()
	}
	return append(documents, report("cart", critical, inBase, low), report("web", inBase))
}
