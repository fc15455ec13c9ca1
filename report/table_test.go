package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestRemarksNameOnlyTheFirstImagesWithoutAReport(t *testing.T) {
	result := sampleResult()
	result.Intake.Vulnerabilities = &finding.VulnerabilityCoverage{DueAt: time.Now(), Lacking: make([]finding.ImageReport, 5000)}
	text := strings.Join(FromScan(result, nil).Remarks(), "\n")
	if lines := strings.Count(text, unreportedTitle); lines != tableRemarks+1 || !strings.Contains(text, "4,990 more") {
		t.Errorf("%d lines are about images without a report:\n%.2000s", lines, text)
	}
}

func TestTableReadsWorstFirstAndEndsWithCoverage(t *testing.T) {
	text := render(t, "table", FromScan(sampleResult(), nil), Options{})
	t.Log("\n" + text)
	rest := text
	for _, want := range []string{
		"FIX FIRST", "1. Deployment shop/cart (team checkout, 3 pods, deploy/shop cart.yaml:12)", "CRITICAL pod-security/privileged:", "Fix: Remove",
		"MEDIUM", "LOW labels/owner", "could not be evaluated: no such key", "EXCEPTED node-agents (1) owner platform, until 2027-01-07",
		"secrets", "no-scale-down: matches only", "pod-security/images: verifies", "no Kubernetes objects: 4",
		"node-agents expires on 2027-01-07", "old-batch matches nothing", "2 exceptions in the cluster ignored", "unknown field",
		"cronjobs.batch: list is forbidden", "3 findings: 1 critical, 1 medium, 1 low.", "Checked 1,276 objects in prod-eu against 1 policy.", "Partial: 1 gap, and 1 policy not run and 1 resource excluded.",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order", want)
		}
	}
	for line := range strings.Lines(text) {
		if len(line) > 81 || strings.Contains(line, "\x1b") {
			t.Errorf("too wide, or coloured: %q", line)
		}
	}
}

func TestTableStaysShortUnlessAskedForAll(t *testing.T) {
	r := FromScan(manyFindings(20000), nil)
	short := render(t, "table", r, Options{})
	if lines := strings.Count(short, "\n"); lines > 100 || !strings.Contains(short, "19,970 more objects, by their worst finding: 3,970 critical, 4,000 high") {
		t.Errorf("%d lines:\n%s", lines, short)
	}
	if listed := strings.Count(render(t, "table", r, Options{All: true}), "Deployment shop/"); listed != 20000 {
		t.Errorf("--all lists %d findings", listed)
	}
}

func TestColourAddsNothingButColour(t *testing.T) {
	r := FromScan(sampleResult(), nil)
	coloured := render(t, "table", r, Options{Color: true})
	stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, "")
	if stripped == coloured || stripped != render(t, "table", r, Options{}) {
		t.Errorf("%q", coloured)
	}
}

func TestAGapOfSeveralClustersIsGivenOnce(t *testing.T) {
	forbidden := finding.Gap{Subject: "pods", Reason: "forbidden"}
	timedOut := finding.Gap{Subject: "pods", Reason: "timed out"}
	gaps := []coverage.Gap{{Cluster: "east", Gap: forbidden}, {Cluster: "north", Gap: timedOut}, {Cluster: "west", Gap: forbidden}}
	got := fmt.Sprint(DistinctGaps(coverage.Coverage{Gaps: gaps}))
	if want := "[east, west: pods: forbidden north: pods: timed out]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
