package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newDiffCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
		diff   history.Diff
		since  string
	)
	cmd := &cobra.Command{
		Use:   "diff --since TIME",
		Short: "List what opened, came back, gained items and closed",
		Example: `  assay diff --since 7d
  assay diff --since 2026-06-01 --at 2026-06-30 --team checkout -o csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			diff.Since, err = parseSince(since)
			if err != nil {
				return err
			} else if diff.Since.IsZero() {
				return errors.New("say since when, as in --since 7d")
			}
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				diff.Changes = reader.Changes(cmd.Context(), f, diff.Since)
				diff.Fleet = len(covered.Clusters) > 1
				diff.Coverage = covered.Coverage
				return diff.Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	cmd.Flags().StringVar(&since, "since", "", "start at this "+timeForms)
	cmd.Flags().BoolVar(&diff.All, "all", false, "list every change in the table, however many")
	return cmd
}
