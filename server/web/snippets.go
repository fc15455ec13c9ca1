package web

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/fix"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/draft"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// snippets are the texts that a finding's page offers for copying.
type snippets struct {
	// Inspect is empty for an object from a file. Patch is then the bare operations, and else a command.
	Inspect, Patch string
	// NoPatch says why the patch that a finding has is not offered.
	NoPatch string
	// Exception is empty for a finding that has one, or that cannot be pinned to its items.
	Exception string
}

// snippetsFor names the cluster in each text, so that none of them can act on another.
func snippetsFor(record *store.Record, now time.Time) (s snippets, err error) {
	f := record.Finding
	if f.Location == nil {
		s.Inspect = report.Kubectl(record.Cluster, "describe", f.Resource)
	}
	s.NoPatch = whyNoPatch(f)
	if len(f.Patch) > 0 && s.NoPatch == "" {
		s.Patch, err = patchFor(record.Cluster, f)
		if err != nil {
			return s, err
		}
	}
	var one draft.Draft
	one.Add(record)
	s.Exception, err = draft.YAML(one.Exceptions(one.Blanks(now)))
	return s, err
}

func whyNoPatch(f *finding.Finding) string {
	obstacle := fix.InPlaceObstacle(f.Resource)
	switch {
	case len(f.Patch) == 0:
		return ""
	case f.Location == nil && obstacle != "":
		return obstacle
	case len(f.Guards) == 0:
		return "the stored one has no tests that would stop it on an object that has changed; 'assay fix' makes a new one"
	}
	return ""
}

func patchFor(cluster string, f *finding.Finding) (string, error) {
	var lines []string
	for _, operation := range slices.Concat(f.Guards, f.Patch) {
		encoded, err := json.Marshal(operation)
		if err != nil {
			return "", err
		}
		lines = append(lines, "  "+report.Printable(string(encoded)))
	}
	operations := "[\n" + strings.Join(lines, ",\n") + "\n]"
	if f.Location != nil {
		return operations, nil
	}
	return fix.Command(cluster, f.Resource, operations), nil
}
