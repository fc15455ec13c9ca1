package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/fix"
	"github.com/kubeassay/assay/scanner/finding"
)

func newFixCommand() *cobra.Command {
	var flags targetFlags
	var output string
	var write bool
	var policies, rules, severities []string
	var options fix.Options
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Print patches that clear findings, or edit manifests in place",
		Long: `Print patches that clear findings, or edit manifests in place. It never writes to a cluster.
Each patch has been applied to a copy, and judged again by every policy.

--safe keeps two kinds of fix: runAsNonRoot where runAsUser is already not root, and a new label or
annotation on the object itself, with no prefix or app.kubernetes.io/. It adds no label to a Pod, Node or
Namespace, since Kubernetes selects by those.

-o json lists each object under "fixes", and is the only format that goes with --write.
It exits with 3 if something was not checked, or a file could not be edited.`,
		Example: `  assay fix -n shop --pod-security restricted
  assay fix -n shop -o kubectl > fixes.sh
  assay fix -f manifests/ --write
  assay fix -f manifests/ --severity high+ --write`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := fix.ParseFormat(output)
			if err != nil {
				return err
			}
			if write && (len(flags.files) == 0 || slices.Contains(flags.files, "-")) {
				return errors.New("--write edits files; name them with -f")
			}
			printsToo := cmd.Flags().Changed("output")
			if write && printsToo && output != "json" {
				return fmt.Errorf("--write edits the files, so there is nothing for -o %s to apply; leave one of them out, or use -o json for a record of the edits", output)
			}
			options.Policies = splitCommas(policies)
			options.Rules = splitCommas(rules)
			options.Severities, err = finding.ParseSeverities(splitCommas(severities))
			if err != nil {
				return fmt.Errorf("--severity: %w", err)
			}
			setStage, done := showProgress(cmd.ErrOrStderr())
			defer done()
			flags.scanner.Progress = setStage
			t, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer t.close()
			result, all, err := fix.Plan(cmd.Context(), t.Scanner, options)
			done()
			if err != nil {
				return err
			}
			gaps := result.Gaps
			if write {
				gaps = append(gaps, fix.EditFiles(all)...)
			}
			var warnings []string
			if !write || printsToo {
				warnings, err = format(cmd.OutOrStdout(), all, gaps)
				if err != nil {
					return err
				}
			}
			fix.Summarise(cmd.ErrOrStderr(), all, write)
			return warn(cmd, slices.Concat(result.Warnings, options.Unknown(result), warnings), gaps)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "diff", "`format`: diff, kubectl, kustomize or json")
	cmd.Flags().BoolVar(&write, "write", false, "with -f: edit the files in place, keeping comments and layout")
	cmd.Flags().StringArrayVar(&policies, "policy", nil, "only findings of this `policy` (repeatable)")
	cmd.Flags().StringArrayVar(&rules, "rule", nil, "only findings of this `rule` (repeatable)")
	cmd.Flags().StringArrayVar(&severities, "severity", nil, "only findings of this `severity`; high+ is high and worse (repeatable)")
	cmd.Flags().BoolVar(&options.Safe, "safe", false, "only fixes that cannot change behaviour")
	completeWith(cmd, "severity", finding.Severities())
	completeWith(cmd, "output", []string{"diff", "kubectl", "kustomize", "json"})
	return cmd
}
