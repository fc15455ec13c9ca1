package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const rootHelp = `Audit Kubernetes clusters and manifests, and keep the history. assay never writes to a cluster.

Start with 'assay scan', which shows what to fix first in the current cluster.
Every flag is also a variable: --database-url is ASSAY_DATABASE_URL.`

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "assay",
		Short:             "Audit Kubernetes clusters and manifests, and keep the history",
		Long:              rootHelp,
		Version:           ownVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl assay"}
	}
	// pflag spells out both values after every switch.
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		out := cmd.OutOrStderr()
		usage := &strings.Builder{}
		cmd.SetOut(usage)
		err := (&cobra.Command{}).UsageFunc()(cmd)
		cmd.SetOut(out)
		const values = "[=true|false]"
		fmt.Fprint(out, strings.ReplaceAll(usage.String(), values, strings.Repeat(" ", len(values))))
		return err
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addGroup(root, "Auditing:", newScanCommand(), newServeCommand(), newExplainCommand(), newFixCommand(),
		newPathsCommand(), newWhoCanCommand(),
		newReadinessCommand(), newPolicyCommand(), newRBACCommand())
	addGroup(root, "History:", historyCommands()...)
	addGroup(root, "Administration:", administrationCommands()...)
	root.AddCommand(newVersionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// flagsFromEnvironment fills each flag that was not given from its ASSAY_* variable.
func flagsFromEnvironment(flags *pflag.FlagSet) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "ASSAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "help" && flag.Name != "version" {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(failures...)
}
