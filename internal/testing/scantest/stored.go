package scantest

import (
	"testing"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// Stored is what a recorded scan stores of some workloads and RBAC objects. The label team names their teams.
func Stored(t testing.TB, objects ...string) *stored.Contents {
	t.Helper()
	policies := Loader(t, loader.Options{PodSecurity: "baseline", Builtin: []string{"rbac"}})
	_, seen, err := scanner.New(Source(objects...), policies, scanner.Options{TeamLabels: []string{"team"}}).ScanAndShow(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	contents, err := new(stored.Keeper).Keep(*seen)
	if err != nil {
		t.Fatal(err)
	}
	return contents
}
