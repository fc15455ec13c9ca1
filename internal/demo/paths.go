package main

import (
	"context"
	"fmt"
	"io"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// pathWatcher tells of the demo cluster's paths as they open and close.
type pathWatcher struct {
	history store.Reader
	out     io.Writer
	// open holds the paths that it has told of, by fingerprint.
	open map[string]*finding.Path
}

func (w *pathWatcher) tellChanges(ctx context.Context) error {
	open := map[string]*finding.Path{}
	for record, err := range w.history.AllFindings(ctx, store.Filter{Clusters: []string{clusterName}, PathsOnly: true}, store.Worst) {
		if err != nil {
			return err
		}
		path := record.Path
		open[record.Fingerprint] = path
		if w.open[record.Fingerprint] != nil {
			continue
		}
		fmt.Fprintf(w.out, "          path opened: %s reaches %s by %s\n", path.From, path.To, path.StepNames())
		if wayIn := report.WayIn(path); wayIn != "" {
			fmt.Fprintf(w.out, "          %s\n", wayIn)
		}
		if path.Cut != nil {
			fmt.Fprintf(w.out, "          its cut: %s: %s\n", path.Cut.Resource, path.Cut.Change)
		}
	}
	for fingerprint, path := range w.open {
		if open[fingerprint] == nil {
			fmt.Fprintf(w.out, "          path closed: %s no longer reaches %s\n", path.From, path.To)
		}
	}
	w.open = open
	return nil
}
