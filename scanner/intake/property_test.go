//go:build unix

package intake_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/reports"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
)

func TestARescanGivesWhatAColdScanGives(t *testing.T) {
	s := newSite(t, "property")
	exceptions := File(t, Native("AuditException", "none", "policies: [vulnerabilities], rules: [none], reason: a test, permanent: true"))
	s.policies.Paths = []string{exceptions}
	now := time.Now()
	s.options.Now = func() time.Time { return now }
	random := rand.New(rand.NewPCG(19, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for _, name := range []string{"a", "b"} {
		s.rollOut(name, "1", "app:1")
		s.rollOut(name, "2", "app:2")
	}
	trivy := func(replicaSet, tag string) string {
		found := []reports.Vulnerability{log4shell, unfixed, lesser}
		random.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
		return s.trivy(replicaSet, "c0", "app:"+tag, found[:random.IntN(4)]...).String()
	}
	kyverno := func(replicaSet string) string {
		return s.scoped("openreports.io/v1alpha1", "Report", "kyverno", "ReplicaSet", replicaSet, "images "+pick("x", "y")+" "+pick("pass", "fail", "warn", "error", "skip"))
	}
	warm := s.newScanner()
	var record scanner.Cluster
	findings := 0
	for step := range 80 {
		name, revision := pick("a", "b"), pick("1", "2")
		replicaSet := name + "-" + revision
		switch random.IntN(10) {
		case 0, 1, 2:
			s.apply(trivy(replicaSet, pick(revision, revision, "3")))
		case 3:
			s.apply(kyverno(replicaSet))
		case 4:
			report := pick(trivy(replicaSet, revision), kyverno(replicaSet))
			s.apply(report)
			s.delete(report)
		case 5:
			s.scale(name, revision, random.IntN(2), "app:"+revision)
		case 6:
			s.apply(s.workload("Deployment", name+", labels: {team: "+pick("x", "z")+"}", 1, "app:"+pick("1", "2", "3")))
		case 7:
			s.apply(Namespace("property", "team: "+pick("x", "z")))
		case 8:
			now = time.Now().Add(time.Duration(random.IntN(2)) * 26 * time.Hour)
		case 9:
			Write(t, exceptions, Native("AuditException", "some", fmt.Sprintf("policies: [vulnerabilities, 'kyverno:images'], rules: [%s], reason: a test, permanent: true",
				pick("x", log4shell.ID, unfixed.ID))))
		}
		rescan, err := warm.Scan(t.Context(), record)
		if err != nil {
			t.Fatal(err)
		}
		cold, err := s.newScanner().Scan(t.Context(), record)
		if err != nil {
			t.Fatal(err)
		}
		t.Log("step", step)
		Same(t, rescan, cold)
		record.Intake = cold.Intake
		findings += len(cold.Findings)
	}
	if findings < 100 {
		t.Errorf("the steps gave only %d findings to compare", findings)
	}
}
