package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/store"
	"github.com/kubeassay/assay/store/local"
)

const clusterName = "demo"

type options struct {
	program, examples, crds string
	interval                time.Duration
}

// run returns, with the cause, once the context ends or something fails. Nothing is left running.
func run(ctx context.Context, options options, out io.Writer) error {
	fmt.Fprintln(out, "Starting etcd and kube-apiserver on loopback, and loading the example workloads.")
	plane, err := controlplane.Start(ctx, controlplane.Options{Name: clusterName})
	if err != nil {
		return err
	}
	defer plane.Stop()
	for _, dir := range []string{options.crds, filepath.Join(options.examples, "workloads")} {
		if err := applyFolder(ctx, plane, dir); err != nil {
			return err
		}
	}

	fmt.Fprintln(out, "Writing a few reports of other scanners. They are sample data: the advisories SAMPLE-* are made up.")
	if err := writeSampleReports(ctx, plane); err != nil {
		return err
	}

	fmt.Fprintln(out, "Starting a private Postgres, with six weeks of made-up history for the clusters named sample-*.")
	dataDir := plane.Path("data")
	database, err := local.Open(ctx, dataDir, local.Options{Create: true})
	if err != nil {
		return err
	}
	defer database.Close()
	if err := seed.History(ctx, database.URL(), seed.Sample()); err != nil {
		return err
	}
	history, err := store.Open(ctx, database.URL())
	if err != nil {
		return err
	}
	defer history.Close()

	logPath := plane.Path("assay.log")
	server, err := startServer(ctx, options, plane.Kubeconfig, dataDir, logPath)
	if err != nil {
		return err
	}
	defer server.stop()
	if _, err := awaitScan(server.running, history.Everything(), store.Scan{}); err != nil {
		return err
	}
	fmt.Fprintf(out, `
assay is auditing the cluster %[1]q every %[2]s.

  Pages  %[3]s
  Log    %[7]s

  Or, in another terminal:
    export KUBECONFIG=%[4]s ASSAY_DATA_DIR=%[5]s
    %[6]s findings --cluster %[1]s
    %[6]s findings --rule SAMPLE-0001
    %[6]s paths
    %[6]s who-can list secrets
    %[6]s images --cluster %[1]s
    %[6]s access --cluster %[1]s
    %[6]s preview --cluster %[1]s --pod-security restricted
    %[6]s trend --cluster %[1]s --since 5m --step %[2]s
    %[6]s trend --by team
    %[6]s readiness
    %[6]s exceptions draft --cluster %[1]s -n billing --reason 'A trial' --owner me --expires 7d | kubectl apply -f -

Workloads will now change, so that findings and a path to cluster-admin open and close.
docs/tutorial.md goes on from here. Ctrl-C removes everything.

`, clusterName, options.interval, server.signInURL(), plane.Kubeconfig, dataDir, options.program, logPath)
	return keepChanging(server.running, plane, history.Everything(), out)
}

func applyFolder(ctx context.Context, plane *controlplane.ControlPlane, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil {
			err = plane.Apply(ctx, string(text))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}
