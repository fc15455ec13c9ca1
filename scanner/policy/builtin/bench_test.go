package builtin_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// BenchmarkDefaultSet times a cold scan of a real API server, from compiling the policies to the result.
func BenchmarkDefaultSet(b *testing.B) {
	for _, pods := range []int{1000, 10000} {
		b.Run(fmt.Sprintf("pods=%d", pods), func(b *testing.B) {
			plane := controlplane.New(b)
			objects := workloads.Generate(workloads.Options{Seed: 1, Pods: pods, Network: true, RBAC: true})
			if err := workloads.Load(b.Context(), plane.Config, objects); err != nil {
				b.Fatal(err)
			}
			measure := func(policies loader.Options) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						b.ReportMetric(float64(len(scanCluster(b, plane, policies).Findings)), "findings")
					}
				}
			}
			b.Run("pod-security", measure(loader.Options{PodSecurity: "namespace"}))
			b.Run("restricted", measure(loader.Options{PodSecurity: "restricted"}))
			b.Run("default", measure(loader.Options{}))
		})
	}
}

// BenchmarkStart times the default set on one small file, which is nearly all compiling.
func BenchmarkStart(b *testing.B) {
	text, _ := examplesOf(check{file: filepath.Join("workloads", "unpinned-image.yaml")})
	for b.Loop() {
		scan(b, fileSource(text), loader.Options{})
	}
}
