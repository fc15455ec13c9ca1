package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newTimeToFixCommand() *cobra.Command {
	var (
		query     queryFlags
		format    answer.Format
		since, by string
	)
	cmd := &cobra.Command{
		Use:   "time-to-fix",
		Short: "Show how long fixes take, how old the open findings are, and how many are overdue",
		Long: `Show how long fixes take, how old the open findings are, and how many are overdue.
Only findings that closed as fixed count as fixes, and not those that went with their object or policy.`,
		Example: `  assay time-to-fix --by team --severity critical`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			start, err := parseSince(since)
			if err != nil {
				return err
			}
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				start = store.KeptSince(covered.Recorded, cmp.Or(start, cmp.Or(f.At, time.Now()).UTC().AddDate(0, 0, -90)))
				times, err := reader.TimeToFix(cmd.Context(), f, start, store.Dimension(by))
				if err != nil {
					return err
				}
				return history.TimeToFix(times, store.Dimension(by), start).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	registerDimension(cmd, &by)
	cmd.Flags().StringVar(&since, "since", "", "count the fixes after this "+timeForms+" (default 90 days before the end)")
	return cmd
}
