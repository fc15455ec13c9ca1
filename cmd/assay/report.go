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
		query                    queryFlags
		framework, output, since string
	)
	frameworks := strings.Join(evidence.ShippedNames(), ", ") + ", one that your policies name, or a YAML file"
	cmd := &cobra.Command{
		Use:   "report --framework NAME",
		Short: "Give evidence for a compliance framework, control by control",
		Long: `Give evidence for a compliance framework, control by control, from the recorded scans.

A control that no rule checked in full is never "passed". -n and --team set the scope of
statuses and counts. --policy and --severity narrow only the findings that are listed.`,
		Example: `  assay report --framework cis
  assay report --framework pci -n payments --since 2026-04-01 --at 2026-06-30 -o html > pci.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if framework == "" {
				return errors.New("--framework is required: use " + frameworks)
			}
			format, err := evidence.ParseFormat(output)
			if err != nil {
				return err
			}
			request := evidence.Request{Framework: framework, Brief: format.Brief}
			request.Since, err = parseSince(since)
			if err != nil {
				return err
			}
			var files []string
			if evidence.IsFile(framework) {
				files = []string{framework}
				request.Framework = evidence.NameOf(framework)
			}
			library, err := evidence.Load(files...)
			if err != nil {
				return err
			}
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				request.Filter = f
				collected, err := library.Collect(cmd.Context(), reader, request)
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
	cmd.Flags().StringVar(&since, "since", "", "cover the period from this "+timeForms)
	cmd.Flags().StringVarP(&output, "output", "o", "table", "`format`: "+strings.Join(evidence.FormatNames(), ", "))
	completeWith(cmd, "framework", evidence.ShippedNames())
	completeWith(cmd, "output", evidence.FormatNames())
	return cmd
}
