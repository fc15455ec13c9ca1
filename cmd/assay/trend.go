package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/trend"
	"github.com/kubeassay/assay/store"
)

func newTrendCommand() *cobra.Command {
	var (
		query           queryFlags
		format          answer.Format
		since, step, by string
		all             bool
	)
	cmd := &cobra.Command{
		Use:   "trend",
		Short: "Chart open, opened and closed findings over time",
		Long: `Chart open, opened and closed findings over time. Each point counts what was open then, excepted findings included,
and what opened and closed since the point before. Daily points are at midnight UTC. A trend has at most 10,000 points.`,
		Example: `  assay trend
  assay trend --since 1y --step 1w --by team --severity high+`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options := store.TrendOptions{By: store.Dimension(by)}
			options.Since, err = parseSince(since)
			if err != nil {
				return err
			}
			if step != "" {
				options.Step, err = timetext.ParseDuration(step)
				if err != nil {
					return fmt.Errorf("--step: %w", err)
				}
			}
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				points, err := reader.Trend(cmd.Context(), f, options)
				if err != nil {
					return err
				}
				look := report.OptionsFor(cmd.OutOrStdout())
				look.All = all
				return trend.Answer(points, look).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	registerDimension(cmd, &by)
	cmd.Flags().StringVar(&since, "since", "", "start at this "+timeForms+" (default 30 days before the end)")
	cmd.Flags().StringVar(&step, "step", "", "`duration` between points, such as 1h or 1w (default 1d, and less for under a week of history)")
	cmd.Flags().BoolVar(&all, "all", false, "give every group a row in the chart, however many")
	return cmd
}
