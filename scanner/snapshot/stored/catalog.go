package stored

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Catalog says what a cluster served when it was scanned, and which of that the scan read. It is
// stored as JSON, so the names in it and in what it holds are a part of the database's format.
type Catalog struct {
	Types        []*snapshot.Type    `json:"types"`
	FailedGroups map[string]string   `json:"failedGroups,omitempty"`
	Minor        int                 `json:"minor,omitempty"`
	Guarantees   snapshot.Guarantees `json:"guarantees"`
	Lists        []List              `json:"lists"`
	Gaps         []finding.Gap       `json:"gaps,omitempty"`
	// ImageGaps are the workloads that were not read, and so may run images that are not on record.
	ImageGaps []finding.Gap `json:"imageGaps,omitempty"`
	// Namespaces and TeamLabels are the scan's own options, which a later question takes over.
	Namespaces []string `json:"namespaces,omitempty"`
	TeamLabels []string `json:"teamLabels,omitempty"`
}

// List is something that a scan asked for, and what came of it.
type List struct {
	Resource  string `json:"resource"`
	Version   string `json:"version"`
	Namespace string `json:"namespace,omitempty"`
	Excluded  bool   `json:"excluded,omitempty"`
	Error     string `json:"error,omitempty"`
}

func catalogOf(snap *snapshot.Snapshot) Catalog {
	served := snap.Catalog
	c := Catalog{Types: served.Types, FailedGroups: served.FailedGroups, Minor: served.Minor, Guarantees: served.Guarantees, Gaps: snap.Gaps}
	for need, table := range snap.Tables {
		list := List{Resource: need.GroupResource().String(), Version: need.Version, Namespace: need.Namespace}
		list.Excluded = errors.Is(table.Err, snapshot.ErrExcluded)
		if table.Err != nil && !list.Excluded {
			list.Error = table.Err.Error()
		}
		c.Lists = append(c.Lists, list)
	}
	c.ImageGaps = imageGaps(snap)
	slices.SortFunc(c.Lists, func(a, b List) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Version, b.Version), cmp.Compare(b.Namespace, a.Namespace), cmp.Compare(a.Error, b.Error))
	})
	return c
}

func imageGaps(snap *snapshot.Snapshot) []finding.Gap {
	gaps := slices.Clone(snap.Gaps)
	readsPods := !snap.Catalog.HoldsAll // Files are read whole.
	for need, table := range snap.Tables {
		t := snap.Catalog.Resource(need.GroupResource())
		readsPods = readsPods || t.IsPod()
		if t.RunsPods() && table.Err != nil {
			gaps = append(gaps, finding.Gap{Subject: need.String(), Reason: table.Err.Error()})
		}
	}
	if !readsPods {
		gaps = append(gaps, finding.Gap{Subject: "pods", Reason: "no policy of the cluster's audit reads them; scan it with --store-resource pods"})
	}
	slices.SortFunc(gaps, func(a, b finding.Gap) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
	return gaps
}

// missing says why the objects of a need are not there, or is nil where they are.
func (c *Catalog) missing(t *snapshot.Type, need snapshot.Need) error {
	resource := t.GroupResource.String()
	covers := func(l List) bool {
		return l.Resource == resource && l.Version == need.Version && (l.Namespace == "" || l.Namespace == need.Namespace)
	}
	i := slices.IndexFunc(c.Lists, covers)
	switch {
	case t.IsSecret() && (i < 0 || c.Lists[i].Excluded):
		return unreadSecrets{}
	case isNeverStored(t):
		return fmt.Errorf("they are %w, whatever the options; judge them on the live cluster", snapshot.ErrNotStored)
	case i < 0 && slices.ContainsFunc(c.Lists, func(l List) bool { return l.Resource == resource }):
		return fmt.Errorf("they were %w in this version or for every namespace; check -n, or judge them on the live cluster", snapshot.ErrNotStored)
	case i < 0:
		return fmt.Errorf("they were %w, as no policy of the cluster's audit reads them; scan it with --store-resource %s", snapshot.ErrNotStored, resource)
	case c.Lists[i].Excluded:
		return fmt.Errorf("they were %w, as the cluster's scans exclude them", snapshot.ErrNotStored)
	case c.Lists[i].Error != "":
		return fmt.Errorf("they were %w, as the scan could not read them: %s", snapshot.ErrNotStored, c.Lists[i].Error)
	}
	return nil
}

// unreadSecrets also counts as excluded, so that paths come out as they did in the scan.
type unreadSecrets struct{}

func (unreadSecrets) Error() string {
	return "Secrets are never stored; judge them on the live cluster"
}

func (unreadSecrets) Unwrap() []error { return []error{snapshot.ErrNotStored, snapshot.ErrExcluded} }
