package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newExceptionsCommand() *cobra.Command {
	var (
		query    queryFlags
		format   answer.Format
		toReview bool
	)
	cmd := &cobra.Command{
		Use:   "exceptions",
		Short: "List the exceptions that scans have loaded, the first to expire first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				exceptions, err := reader.Exceptions(cmd.Context(), f)
				if err != nil {
					return err
				}
				return history.Exceptions(exceptions, cmp.Or(f.At, time.Now()), toReview).Covered(covered.Coverage).Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	cmd.Flags().BoolVar(&toReview, "review", false, "only those that are broken or outgrown, have expired, expire within 14 days, or match nothing")
	return cmd
}
