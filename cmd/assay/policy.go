package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/audit"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policytest"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

func newPolicyCommand() *cobra.Command {
	return commandGroup("policy", "List, lint and test policies", newPolicyListCommand(), newPolicyLintCommand(), newPolicyTestCommand())
}

func newPolicyListCommand() *cobra.Command {
	flags := targetFlags{standIn: true}
	var format answer.Format
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the policies that a scan would run, with their sources and states",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, survey, err := flags.survey(cmd)
			if err != nil {
				return err
			}
			if err := audit.Policies(survey.Policies).Covered(coverage.OfGaps(survey.Gaps)).Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, survey.Warnings, survey.Gaps)
		},
	}
	flags.register(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

func newPolicyLintCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Find the faults in policy and exception files, without a cluster",
		Long:  "Find the faults in policy and exception files, without a cluster. It exits with 1 if there are any.",
		RunE: func(cmd *cobra.Command, args []string) error {
			paths = append(paths, args...)
			if len(paths) == 0 {
				return fmt.Errorf("name the files or folders to check; see '%s --help'", cmd.CommandPath())
			}
			policies, broken, err := loader.Check(loader.Options{Paths: paths, Stdin: cmd.InOrStdin(), OnlyPaths: true})
			if err != nil {
				return err
			}
			survey, err := scanner.New(manifest.StandIn(policies.Definitions()), policies, scanner.Options{}).Survey(cmd.Context())
			if err != nil {
				return err
			}
			var faults []string
			for _, fault := range broken {
				faults = append(faults, fault.Error())
			}
			for _, fault := range slices.Concat(faults, survey.Warnings) {
				fmt.Fprintln(cmd.OutOrStdout(), report.Printable(fault))
			}
			for _, p := range survey.Policies {
				if p.State == finding.NotAuditable || p.State == finding.Unsupported {
					cmd.PrintErrln(report.Printable(fmt.Sprintf("note: %s: %s %s is %s: %s", p.Source, p.Kind, p.Name, p.State, p.Reason)))
				}
			}
			if len(faults)+len(survey.Warnings) > 0 {
				return exitFindings
			}
			cmd.PrintErrf("No faults in %s.\n", report.Count(len(survey.Policies), "policy"))
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "policies", "p", nil, "`path` to check; the same as an argument (repeatable)")
	return cmd
}

func newPolicyTestCommand() *cobra.Command {
	var format answer.Format
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the AuditTests in files and folders",
		Long: `Run the AuditTests in files and folders, for policies of any language. It exits with 1 if an expectation is not met.

  apiVersion: kubeassay.io/v1alpha1
  kind: AuditTest
  metadata: {name: pinned-images}
  spec:
    policies: [pinned-images.yaml]   # relative to this file; or podSecurity: restricted, or builtin: [rbac]
    resources: [pods.yaml]           # or inline, under objects; asWritten: true leaves out the defaults
    expect:                          # pass, fail, error, excepted or not-matched
      - {policy: pinned-images, kind: Pod, name: web, result: fail}

An expectation can also give a namespace, a rule, and a part of the message. An object that the policy does not
match is not a pass. The test's objects stand for a whole cluster, so policies with requiresCluster run too.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			outcomes, err := policytest.Run(cmd.Context(), paths, cmd.InOrStdin())
			if err == nil {
				err = audit.Tests(outcomes).Write(cmd.OutOrStdout(), format)
			}
			if err == nil && slices.ContainsFunc(outcomes, func(o policytest.Outcome) bool { return o.Fault != "" }) {
				return exitFindings
			}
			return err
		},
	}
	registerAnswerFormat(cmd, &format)
	return cmd
}
