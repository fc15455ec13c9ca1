package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/fleet"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

// registerStoring adds the flags that say which objects a recorded scan stores.
func (t *targetFlags) registerStoring(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&t.noStoreObjects, "no-store-objects", false, "record only findings; --stored, preview, images and access then have no data")
	flags.StringSliceVar(&t.scanner.StoreResources, "store-resource", nil,
		"also read this `resource`, such as widgets.example.com, and store more than its metadata (repeatable)")
}

// registerStored adds the database as a source.
func (t *targetFlags) registerStored(cmd *cobra.Command) {
	t.query.database.register(cmd)
	cmd.Flags().StringVar(&t.stored, "stored", "", "read the objects of the `cluster` with this name from the database, in place of a cluster or files")
	cmd.Flags().StringVar(&t.query.at, "at", "", "with --stored: as of this past "+timeForms+"; a date means its end, in UTC")
}

// openStored keeps the database open until the target is closed.
func (t *targetFlags) openStored(cmd *cobra.Command, definitions []*document.Document) (_ *target, err error) {
	for _, name := range []string{"filename", "as-written", "values", "exclude-resource", "include-resource", "store-resource"} {
		if cmd.Flags().Changed(name) {
			return nil, fmt.Errorf("--stored reads the database, so --%s has no meaning with it", name)
		}
	}
	f, err := t.query.filter()
	if err != nil {
		return nil, err
	}
	db, err := t.query.database.openExisting(cmd.Context())
	if err != nil {
		return nil, err
	}
	closeDatabase := func() { _ = db.Close() } // The answer is whole by then.
	defer func() {
		if err != nil {
			closeDatabase()
		}
	}()
	f.Clusters = []string{t.stored}
	snapshots, err := db.Everything().Snapshots(cmd.Context(), f)
	if wrong, ok := errors.AsType[*store.InputError](err); ok {
		return nil, fmt.Errorf("--%s: %s", strings.Replace(wrong.Field, "cluster", "stored", 1), wrong.Problem)
	} else if err != nil {
		return nil, err
	}
	s := snapshots[0]
	age := coverage.Assess([]coverage.Scan{s.Scan(nil)}, coverage.Question{AboutObjects: true}).Clusters[0].Unchecked
	source, err := fleet.Source(db.Everything(), s, manifest.StandIn(definitions), age)
	if err != nil {
		return nil, err
	}
	cmd.PrintErrf("Reading %s as it was scanned at %s.\n", report.Printable(s.Name), report.Moment(s.ScannedAt))
	options := fleet.ScanOptions(t.givenOptions(cmd), s, f.At)
	return &target{source: source, options: options, identity: recorder.Identity{UID: s.UID, Name: s.Name}, close: closeDatabase}, nil
}

// givenOptions leaves out the default team label, so that a stored cluster's own can take its place.
func (t *targetFlags) givenOptions(cmd *cobra.Command) scanner.Options {
	options := t.scanner
	if !cmd.Flags().Changed("team-label") {
		options.TeamLabels = nil
	}
	return options
}
