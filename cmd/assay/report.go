package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/store"
)

func newReportCommand() *cobra.Command {
	var (
		query             queryFlags
		framework, output string
	)
	frameworks := strings.Join(evidence.Frameworks(), ", ") + ", or one that your policies name"
	cmd := &cobra.Command{
		Use:   "report --framework NAME",
		Short: "Give evidence for a compliance framework, control by control",
		Long: `Give evidence for a compliance framework, control by control, from the recorded scans.

A control that no rule checked in full is "not covered", never "passed". The filters
other than --cluster narrow the findings that are listed, and change no status.`,
		Example: `  assay report --framework cis
  assay report --framework nsa --cluster prod-eu --at 2026-06-30 -o html > nsa.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if framework == "" {
				return errors.New("--framework is required: use " + frameworks)
			}
			format, err := evidence.ParseFormat(output)
			if err != nil {
				return err
			}
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				collected, err := evidence.Collect(cmd.Context(), reader, framework, f)
				if err != nil {
					return err
				}
				return format.Write(cmd.OutOrStdout(), collected)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	cmd.Flags().StringVar(&framework, "framework", "", "`name` of the framework: "+frameworks)
	cmd.Flags().StringVarP(&output, "output", "o", "table", "`format`: "+strings.Join(evidence.FormatNames(), ", "))
	completeWith(cmd, "framework", evidence.Frameworks())
	completeWith(cmd, "output", evidence.FormatNames())
	return cmd
}
