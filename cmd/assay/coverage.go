package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newCoverageCommand() *cobra.Command {
	var (
		query  queryFlags
		format history.Format
	)
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "Show each cluster's last complete scan, and what is not being checked",
		Long: "Show each cluster's last complete scan, and what is not being checked.\n" +
			"It exits with 3 if a cluster has gaps, or its scans fail or have stopped.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				clusters, counts, err := clustersWithCounts(cmd, reader, f)
				if err == nil {
					err = history.Coverage(clusters, counts, cmp.Or(f.At, time.Now())).Write(cmd.OutOrStdout(), format)
				}
				if err == nil && len(history.Doubts(clusters)) > 0 {
					return exitGaps
				}
				return err
			})
		},
	}
	query.registerClusters(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

func clustersWithCounts(cmd *cobra.Command, reader store.Reader, f store.Filter) ([]store.Cluster, []store.Count, error) {
	clusters, err := reader.Clusters(cmd.Context(), f)
	if err != nil {
		return nil, nil, err
	}
	counts, err := reader.Counts(cmd.Context(), f, store.ByCluster)
	return clusters, counts, err
}
