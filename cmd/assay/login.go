package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/store"
)

func newLoginCommand() *cobra.Command {
	var cluster string
	scanner := newLoginKindCommand("scanner NAME --cluster CLUSTER", "Create a login that can record scans of one cluster, and nothing else",
		func(cmd *cobra.Command, db *database, login store.Login) (string, error) {
			return db.CreateScannerLogin(cmd.Context(), login, cluster)
		})
	scanner.Flags().StringVar(&cluster, "cluster", "", "`name` of its cluster, which need not have been scanned yet")
	reader := newLoginKindCommand("reader NAME", "Create a read-only login, for Grafana, the history commands or 'assay serve --no-scan'",
		func(cmd *cobra.Command, db *database, login store.Login) (string, error) {
			return db.CreateReaderLogin(cmd.Context(), login)
		})
	return commandGroup("login", "Create limited database logins for scanners and readers", scanner, reader)
}

func newLoginKindCommand(use, short string, create func(*cobra.Command, *database, store.Login) (string, error)) *cobra.Command {
	var (
		where databaseFlags
		login store.Login
	)
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Long:  short + ".\nIt prints the new password on stdout. The password cannot be shown again.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			login.Name = args[0]
			return where.use(cmd.Context(), func(db *database) error {
				password, err := create(cmd, db, login)
				if err != nil {
					return err
				}
				cmd.PrintErrf("The login %s is ready.\n", login.Name)
				if password != "" {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), password)
				}
				return err
			})
		},
	}
	where.register(cmd)
	cmd.Flags().BoolVar(&login.Existing, "existing", false, "give the rights to a role that exists, and leave its password alone")
	cmd.Flags().BoolVar(&login.PlainPassword, "plain-password", false, "send the password to a server that refuses its hash; the server's log may then hold it")
	cmd.MarkFlagsMutuallyExclusive("existing", "plain-password")
	return cmd
}
