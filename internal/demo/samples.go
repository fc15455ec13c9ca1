package main

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/reports"
)

// The demo runs no other scanner, so it writes their reports itself. The advisories are made up, and say so.

func sampleInBase() reports.Vulnerability {
	return reports.Vulnerability{
		ID: "SAMPLE-0001", Package: "libsample", Installed: "3.0.11", Fixed: "3.0.13", Severity: "HIGH", Title: "Sample data: an overflow in a base image",
	}
}

func sampleReport(kind, namespace, name, container, tag string, found ...reports.Vulnerability) string {
	return reports.Trivy{
		Namespace: namespace, Owner: metav1.OwnerReference{Kind: kind, Name: name}, Container: container,
		Registry: "registry.example.com", Repository: namespace + "/" + name, Tag: tag, ScannedAt: time.Now(), Vulnerabilities: found,
	}.String()
}

func ledgerReport(found ...reports.Vulnerability) string {
	return sampleReport("StatefulSet", "billing", "ledger", "database", "2.0.3", found...)
}

const samplePolicyReport = `
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: sample, namespace: shop}
scope: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: recommender}
results:
  - {source: sample-scanner, policy: signed-images, rule: signature, result: fail, severity: medium, message: "Sample data: the image has no signature"}
`

func writeSampleReports(ctx context.Context, plane *controlplane.ControlPlane) error {
	storefront := sampleReport("Deployment", "shop", "storefront", "app", "4.2.1", sampleInBase(),
		reports.Vulnerability{
			ID: "SAMPLE-0002", Package: "sample-logger", Installed: "2.14.1", Fixed: "2.15.0", Severity: "CRITICAL", Title: "Sample data: remote code execution",
		},
		reports.Vulnerability{ID: "SAMPLE-0003", Package: "sample-zip", Installed: "1.2", Severity: "MEDIUM", Title: "Sample data: a slow parser"})
	invoices := sampleReport("CronJob", "billing", "invoices", "invoices", "2.0.3", sampleInBase())
	for _, text := range []string{reports.CRDs(), storefront, invoices, ledgerReport(sampleInBase()), samplePolicyReport} {
		if err := plane.Apply(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

// sampleChanges ends where it began.
func sampleChanges() []change {
	return []change{
		{"ledger's sample vulnerability report is deleted, which proves nothing", func(ctx context.Context, plane *controlplane.ControlPlane) error {
			return plane.Delete(ctx, ledgerReport())
		}},
		{"a new sample report on ledger lacks SAMPLE-0001", func(ctx context.Context, plane *controlplane.ControlPlane) error {
			return plane.Apply(ctx, ledgerReport())
		}},
		{"the next one has SAMPLE-0001 again", func(ctx context.Context, plane *controlplane.ControlPlane) error {
			return plane.Apply(ctx, ledgerReport(sampleInBase()))
		}},
	}
}
