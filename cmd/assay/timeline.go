package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newTimelineCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:   "timeline FINGERPRINT | KIND/NAME",
		Short: "Show the history of a finding, or of all findings on an object",
		Example: `  assay timeline 9f2c41d0
  assay timeline deployment/cart -n shop`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				lives, err := reader.Lives(cmd.Context(), f, args[0])
				if errors.Is(err, store.ErrNotFound) {
					return fmt.Errorf("no finding is on record for %q", args[0])
				} else if err != nil {
					return err
				}
				return history.Timelines(lives, time.Now()).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}
