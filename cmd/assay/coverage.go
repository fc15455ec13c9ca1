package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newCoverageCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "Show each cluster's last complete scan, and what is not being checked",
		Long: "Show each cluster's last complete scan, and what is not being checked.\n" +
			"It exits with 3 if a cluster has gaps, or its scans fail or have stopped.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				covered, counts, err := coverageWithCounts(cmd, reader, f)
				if err != nil {
					return err
				}
				unreported, err := reader.UnreportedImages(cmd.Context(), f)
				if err == nil {
					err = history.Coverage(covered, counts, unreported, cmp.Or(f.At, time.Now())).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
				}
				if err != nil {
					return err
				}
				printLimits(cmd, covered.Coverage)
				return exitFor(covered.Coverage)
			})
		},
	}
	query.registerClusters(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

func coverageWithCounts(cmd *cobra.Command, reader store.Reader, f store.Filter) (store.Coverage, []store.Count, error) {
	covered, err := reader.Coverage(cmd.Context(), f)
	if err != nil {
		return covered, nil, err
	}
	counts, err := reader.Counts(cmd.Context(), f, store.ByCluster)
	return covered, counts, err
}
