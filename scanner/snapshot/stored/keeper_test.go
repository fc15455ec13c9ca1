package stored_test

import (
	"fmt"
	"reflect"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func finishedPod(name, container string, revision int) string {
	metadata := fmt.Sprintf("shop/run-%s, uid: %[1]s, generateName: run-, resourceVersion: '%d', creationTimestamp: '2027-01-01T00:00:00Z'", name, revision)
	return Object("v1", "Pod", metadata, fmt.Sprintf("status: {phase: Succeeded, message: m%d}, spec: {containers: [{name: a, image: a, %s}]}", revision, container))
}

func TestAFinishedPodsStatusIsNoChange(t *testing.T) {
	before := Stored(t, finishedPod("bcdfg", "", 1), finishedPod("hjklm", "", 2))
	after := Stored(t, finishedPod("bcdfg", "", 3), finishedPod("hjklm", "", 2))
	if len(before.Records) != 2 || !reflect.DeepEqual(before.Records, after.Records) {
		t.Error("the records differ")
	}
}

func TestTheLastOfUnlikeFinishedPodsIsStillTheOneJudged(t *testing.T) {
	for revision, findings := range map[int]int{1: 0, 3: 1} {
		contents := Stored(t, finishedPod("bcdfg", Privileged, revision), finishedPod("hjklm", "", 2))
		if got := ScanContents(t, contents, loader.Options{PodSecurity: "baseline"}).Findings; len(got) != findings {
			t.Errorf("with the revision %d there are %d findings", revision, len(got))
		}
	}
}
