package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/fix"
)

func newFixCommand() *cobra.Command {
	var flags targetFlags
	var output string
	var write bool
	cmd := &cobra.Command{
		Use:   "fix",
		Short: "Print patches that clear findings, or edit manifests in place",
		Long: `Print patches that clear findings, or edit manifests in place. It never writes to a cluster.
Each patch has been applied to a copy, and judged again by every policy.

It exits with 3 if something was not checked, or a file could not be edited.`,
		Example: `  assay fix -n shop --pod-security restricted
  assay fix -n shop -o kubectl > fixes.sh
  assay fix -f manifests/ --write`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := fix.ParseFormat(output)
			if err != nil {
				return err
			}
			if write && (len(flags.files) == 0 || slices.Contains(flags.files, "-")) {
				return errors.New("--write edits files; name them with -f")
			}
			setStage, done := showProgress(cmd.ErrOrStderr())
			defer done()
			flags.scanner.Progress = setStage
			t, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer t.close()
			result, all, err := t.Scanner.Fix(cmd.Context())
			if done(); err != nil {
				return err
			}
			gaps, warnings := result.Gaps, []string{}
			if write {
				gaps = append(gaps, fix.EditFiles(all)...)
			} else if warnings, err = format(cmd.OutOrStdout(), all); err != nil {
				return err
			}
			fix.Summarise(cmd.ErrOrStderr(), all, write)
			return warn(cmd, append(result.Warnings, warnings...), gaps)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "diff", "`format`: diff, kubectl, kustomize or json")
	cmd.Flags().BoolVar(&write, "write", false, "with -f: edit the files in place, keeping comments and layout")
	completeWith(cmd, "output", []string{"diff", "kubectl", "kustomize", "json"})
	return cmd
}
