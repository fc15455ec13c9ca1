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
				basis, counts, err := basisWithCounts(cmd, reader, f)
				if err == nil {
					err = history.Coverage(basis, counts, cmp.Or(f.At, time.Now())).Write(cmd.OutOrStdout(), format)
				}
				if err != nil {
					return err
				}
				covered := basis.Report()
				if printLimits(cmd, covered); covered.Partial() {
					return exitGaps
				}
				return nil
			})
		},
	}
	query.registerClusters(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

func basisWithCounts(cmd *cobra.Command, reader store.Reader, f store.Filter) (history.Basis, []store.Count, error) {
	basis, err := history.BasisOf(cmd.Context(), reader, f)
	if err != nil {
		return basis, nil, err
	}
	counts, err := reader.Counts(cmd.Context(), f, store.ByCluster)
	return basis, counts, err
}
