// Package fleet answers questions about the objects that scans have stored, for any cluster and any
// past time. It needs the database, and no cluster.
package fleet

import (
	"context"
	"time"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
	"github.com/kubeassay/assay/store"
)

// Source reads a snapshot that has a catalog. The gaps become those of every scan of it.
func Source(reader store.Reader, s store.Snapshot, schemas snapshot.Source, gaps []finding.Gap) (*stored.Source, error) {
	fetch := func(ctx context.Context, kinds []string) ([]stored.Record, error) {
		dated, err := reader.Objects(ctx, s, kinds, s.ScannedAt)
		return recordsAt(s.ScannedAt, dated), err
	}
	return stored.New(*s.Catalog, stored.Options{Fetch: fetch, Decoder: stored.NewDecoder(), Schemas: schemas, Gaps: gaps})
}

func recordsAt(moment time.Time, dated []store.Dated[stored.Record]) []stored.Record {
	records := make([]stored.Record, 0, len(dated))
	for _, d := range dated {
		if d.HoldsAt(moment) {
			records = append(records, d.Value)
		}
	}
	return records
}

// ScanOptions fills in what the user left out as the cluster's own scans have it, and sets the clock
// to the moment asked about, if any.
func ScanOptions(given scanner.Options, s store.Snapshot, at time.Time) scanner.Options {
	if len(given.Namespaces) == 0 {
		given.Namespaces = s.Catalog.Namespaces
	}
	if given.TeamLabels == nil {
		given.TeamLabels = s.Catalog.TeamLabels
	}
	if !at.IsZero() {
		given.Now = func() time.Time { return at }
	}
	return given
}
