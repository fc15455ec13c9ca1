package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newClusterCommand() *cobra.Command {
	return commandGroup("cluster", "List the clusters in a database, and retire those that are gone",
		newClusterListCommand(), newClusterRetireCommand(), newClusterTrimCommand())
}

func newClusterListCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the clusters, with the age of their last scans",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				covered, counts, err := coverageWithCounts(cmd, reader, f)
				if err != nil {
					return err
				}
				return history.Clusters(covered.Recorded, counts, time.Now()).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.registerClusters(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

func newClusterRetireCommand() *cobra.Command {
	var (
		where databaseFlags
		force bool
	)
	cmd := &cobra.Command{
		Use:   "retire NAME",
		Short: "Close the findings of a cluster that is gone, and free its name",
		Long: "Retire a cluster that is gone: close its findings as out_of_scope, disable its scanner's login, and free its name.\n" +
			"Its history stays. The closing cannot be undone, so a cluster that is still being scanned needs --force.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return where.use(cmd.Context(), func(db *database) error {
				retired, err := db.Retire(cmd.Context(), args[0], force)
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "Closed %s. The history is kept under the name %s.\n",
						report.Count(retired.Closed, "finding"), report.Printable(retired.Name))
				}
				return err
			})
		},
	}
	where.register(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "retire it although it has a recent scan")
	return cmd
}

func newClusterTrimCommand() *cobra.Command {
	var (
		where databaseFlags
		keep  string
	)
	cmd := &cobra.Command{
		Use:   "trim NAME",
		Short: "Remove a cluster's old history, as 'assay serve' does by itself",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			retention, err := parseRetention(keep)
			if err != nil {
				return err
			}
			return where.use(cmd.Context(), func(db *database) error {
				removed, err := db.Retain(cmd.Context(), args[0], retention)
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "Removed %s.\n", report.Count(int(removed), "row"))
				}
				return err
			})
		},
	}
	where.register(cmd)
	cmd.Flags().StringVar(&keep, "retention", "400d", "keep history for this `duration`")
	return cmd
}
