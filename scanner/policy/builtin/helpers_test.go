package builtin_test

import (
	"testing"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policy/native"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// must unwraps a call that only a broken test or server can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type check struct {
	Spec native.PolicySpec `json:"spec"`
	name string
	file string
}

func checksOf(tb testing.TB, pack string) []check {
	tb.Helper()
	var checks []check
	for _, d := range must(builtin.Select([]string{pack}, 0)).Documents {
		c := check{name: d.Name, file: d.File}
		if err := d.Decode(&c); err != nil {
			tb.Fatal(err)
		}
		checks = append(checks, c)
	}
	return checks
}

func allPacks() loader.Options { return loader.Options{Builtin: []string{builtin.All}} }

func scanAsItComes(tb testing.TB, source snapshot.Source, policies loader.Options) *finding.Result {
	return must(scanner.New(source, must(loader.New(policies)), scanner.Options{}).Scan(tb.Context(), scanner.Cluster{UID: "test", Name: "test"}))
}

// scan demands a complete result in which every rule could be evaluated.
func scan(tb testing.TB, source snapshot.Source, policies loader.Options) *finding.Result {
	tb.Helper()
	result := scanAsItComes(tb, source, policies)
	if len(result.Gaps)+len(result.Warnings) > 0 {
		tb.Fatalf("gaps %v, warnings %v", result.Gaps, result.Warnings)
	}
	for _, f := range result.Findings {
		if f.Result == finding.Error {
			tb.Errorf("%s on %s: %s", f.Policy, f.Resource, f.Message)
		}
	}
	return result
}

func scanCluster(tb testing.TB, plane *controlplane.ControlPlane, policies loader.Options) *finding.Result {
	tb.Helper()
	source := must(cluster.New(plane.Config, cluster.Options{}))
	defer source.Close()
	return scan(tb, source, policies)
}

func fileSource(text string) snapshot.Source {
	return manifest.New(document.Parse(document.File{Name: "example.yaml", Text: []byte(text)}), manifest.Options{})
}
