package stored_test

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// The file is what version 0.2 stored of a Deployment with two privileged pods, a Rollout and a
// finished pod. It must never be made again: it stands for users' data.
func TestWhatWasStoredEarlierStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/contents.json")
	if err != nil {
		t.Fatal(err)
	}
	var contents stored.Contents
	if err := json.Unmarshal(text, &contents); err != nil {
		t.Fatal(err)
	}
	result := ScanContents(t, &contents, loader.Options{PodSecurity: "baseline"})
	Want(t, result, "pod-security Deployment shop/cart", "pod-security Pod shop/done", "pod-security Rollout shop/web")
	for _, f := range result.Findings {
		if f.Resource.Name == "cart" && (f.Pods != 2 || f.Origin.Manager != "helm") {
			t.Errorf("the Deployment has %d pods and the origin %+v", f.Pods, f.Origin)
		}
	}
	readsValues := Validating("values", Rules("", "pods"), "object.spec.containers.all(c, c.?args.orValue([]).all(a, a != 'x'))")
	if gaps := ScanContents(t, &contents, loader.Options{Paths: []string{File(t, readsValues)}}).Gaps; len(gaps) != 1 {
		t.Errorf("what was withheld gives the gaps %v", gaps)
	}
}
