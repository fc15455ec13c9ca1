package main

import (
	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/audit"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
	"github.com/kubeassay/assay/scanner/readiness"
)

func newReadinessCommand() *cobra.Command {
	var (
		flags   targetFlags
		options readiness.Options
		config  string
		format  answer.Format
		all     bool
	)
	cmd := &cobra.Command{
		Use:   "readiness",
		Short: "Show the strictest Pod Security level that each namespace could enforce today",
		Long: `Show the strictest Pod Security level that each namespace could enforce today, the workloads that block the next
level, and the commands that enforce it. Exceptions do not count, since the API server would still refuse the pods.
If a kind of workload could not be read, a namespace that looks ready is "unknown", and the exit code is 3.`,
		Example: "  assay readiness\n  assay readiness -n shop --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, err := flags.openSource(cmd, nil)
			if err != nil {
				return err
			}
			defer t.close()
			options.Namespaces = t.options.Namespaces
			if config != "" {
				options.Config, err = podsecurity.ReadConfig(config)
				if err != nil {
					return err
				}
			}
			assessed, err := readiness.Assess(cmd.Context(), t.source, options)
			if err != nil {
				return err
			}
			if err := audit.Readiness(assessed, all).Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, assessed.Warnings, assessed.Gaps)
		},
	}
	flags.registerCluster(cmd)
	flags.registerFiles(cmd)
	flags.registerStored(cmd)
	registerAnswerFormat(cmd, &format)
	cmd.Flags().StringVar(&options.Version, "pod-security-version", "", "`version` of the standards, such as v1.34 (default: the cluster's)")
	cmd.Flags().StringVar(&config, "pod-security-config", "", "`file` with the API server's PodSecurityConfiguration, for its exemptions")
	cmd.Flags().BoolVar(&all, "all", false, "list every workload that blocks a level")
	return cmd
}
