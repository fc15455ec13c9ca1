package scantest

import (
	"context"
	"slices"
	"testing"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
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

// ScanStored judges what would be stored of an earlier scan, as --stored does.
func ScanStored(t testing.TB, seen *stored.Seen, policies loader.Options) *finding.Result {
	t.Helper()
	contents, err := new(stored.Keeper).Keep(*seen)
	if err != nil {
		t.Fatal(err)
	}
	return ScanContents(t, contents, policies)
}

// ScanContents judges stored objects, as --stored does.
func ScanContents(t testing.TB, contents *stored.Contents, policies loader.Options) *finding.Result {
	t.Helper()
	fetch := func(_ context.Context, kinds []string) ([]stored.Record, error) {
		return slices.DeleteFunc(slices.Clone(contents.Records), func(r stored.Record) bool { return !slices.Contains(kinds, r.Kind) }), nil
	}
	source, err := stored.New(contents.Catalog, stored.Options{Fetch: fetch, Decoder: stored.NewDecoder(), Schemas: manifest.StandIn(nil)})
	if err != nil {
		t.Fatal(err)
	}
	result, err := scanner.New(source, Loader(t, policies), scanner.Options{}).Scan(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Ready hands contents to a commit.
func Ready(contents *stored.Contents) func() (*stored.Contents, error) {
	if contents == nil {
		return nil
	}
	return func() (*stored.Contents, error) { return contents, nil }
}
