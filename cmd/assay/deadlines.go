package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func newDeadlinesCommand() *cobra.Command {
	var (
		where  databaseFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:   "deadlines [SEVERITY=DURATION...]",
		Short: "Show or set how long a finding of each severity may stay open",
		Example: `  assay deadlines
  assay deadlines critical=48h high=14d low=none`,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := parseDeadlines(splitCommas(args))
			if err != nil {
				return err
			}
			return where.use(cmd.Context(), func(db *database) error {
				if err := db.SetDeadlines(cmd.Context(), changes); err != nil {
					return err
				}
				deadlines, err := db.Everything().Deadlines(cmd.Context(), time.Time{})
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

// parseDeadlines reads settings such as "critical=48h" and "low=none".
func parseDeadlines(settings []string) (store.Deadlines, error) {
	deadlines := store.Deadlines{}
	for _, setting := range settings {
		name, within, _ := strings.Cut(setting, "=")
		severity, err := finding.ParseSeverity(name)
		deadlines[severity] = 0
		if err == nil && within != "none" {
			deadlines[severity], err = timetext.ParseDuration(within)
		}
		if err != nil {
			return nil, fmt.Errorf("write a deadline like high=30d or low=none: %w", err)
		}
	}
	return deadlines, nil
}
