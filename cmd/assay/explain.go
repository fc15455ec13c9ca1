package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/audit"
)

func newExplainCommand() *cobra.Command {
	var flags targetFlags
	var format answer.Format
	cmd := &cobra.Command{
		Use:     "explain KIND/NAME",
		Short:   "Show why each policy matches an object or not, and its verdict",
		Example: "  assay explain deployment/cart -n shop\n  assay explain pod/web -f pod.yaml -p policies/",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
			if kind == "" || name == "" {
				return errors.New("name the object as KIND/NAME, such as deployment/cart")
			}
			t, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer t.close()
			explanations, result, err := t.Scanner.Explain(cmd.Context(), kind, name)
			if err != nil {
				return err
			}
			if err := audit.Explanations(explanations).Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, result.Warnings, result.Gaps)
		},
	}
	flags.register(cmd)
	flags.registerStored(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}
