package main

import (
	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newDeadlinesCommand() *cobra.Command {
	var (
		where  databaseFlags
		format history.Format
	)
	cmd := &cobra.Command{
		Use:   "deadlines [SEVERITY=DURATION...]",
		Short: "Show or set how long a finding of each severity may stay open",
		Example: `  assay deadlines
  assay deadlines critical=48h high=14d low=none`,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := store.ParseDeadlines(splitCommas(args))
			if err != nil {
				return err
			}
			return where.use(cmd.Context(), func(db *database) error {
				if err := db.SetDeadlines(cmd.Context(), changes); err != nil {
					return err
				}
				deadlines, err := db.Everything().Deadlines(cmd.Context())
				if err != nil {
					return err
				}
				return history.Deadlines(deadlines).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	where.register(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}
