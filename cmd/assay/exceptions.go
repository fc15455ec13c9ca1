package main

import (
	"cmp"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/draft"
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
		Short: "List the exceptions, and those that need a review",
		Long: `List the exceptions that scans have loaded, soonest to expire first. Each has the first state that applies:

  broken    it is not valid, and covers nothing
  expired   its end has passed
  unused    it matches no finding; after a scan with gaps, that is "unknown"
  outgrown  a finding that it matches has an item that it does not list
  expiring  it ends within 14 days
  active    none of these`,
		Args: cobra.NoArgs,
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
	cmd.Flags().BoolVar(&toReview, "review", false, "only those that are broken, expired, unused, outgrown or expiring")
	cmd.AddCommand(newDraftCommand())
	return cmd
}

func newDraftCommand() *cobra.Command {
	var (
		chosen findingFlags
		terms  draft.Terms
	)
	cmd := &cobra.Command{
		Use:   "draft",
		Short: "Write exceptions that cover exactly the chosen findings, as they are now",
		Long: `Write AuditExceptions that cover exactly the chosen findings, as they are now. They name the clusters, objects,
rules and items, so whatever comes later is still reported. Findings with the result "error" are left out.
So are those that already have an exception, unless --excepted asks to renew them.`,
		Example: `  assay exceptions draft --cluster prod -n monitoring --reason 'Upstream chart' --owner platform --expires 90d`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return chosen.ask(cmd, func(reader store.Reader, f store.Filter) error {
				checked, err := terms.Checked(time.Now())
				if err != nil {
					return err
				}
				covered, err := reader.Coverage(cmd.Context(), f)
				if err != nil {
					return err
				}
				drafted, err := draft.Read(cmd.Context(), reader, f)
				if err != nil {
					return err
				}
				exceptions := drafted.Exceptions(checked)
				text, err := draft.YAML(exceptions)
				if err != nil {
					return err
				}
				if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
					return err
				}
				cmd.PrintErrf("Drafted %s for %s.\n", report.Count(len(exceptions), "exception"), report.Count(drafted.Findings, "finding"))
				for _, note := range drafted.Notes() {
					cmd.PrintErrln(note)
				}
				printCoverage(cmd, covered.Coverage)
				return exitFor(covered.Coverage)
			})
		},
	}
	chosen.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&terms.Reason, "reason", "", "`text` that says why the findings are accepted (required)")
	flags.StringVar(&terms.Owner, "owner", "", "`name` of the person or team that is responsible for them (required)")
	flags.StringVar(&terms.Expires, "expires", "", "`date` on which they end, or a time from now such as 90d (required)")
	return cmd
}
