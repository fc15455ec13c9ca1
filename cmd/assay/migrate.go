package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newMigrateCommand() *cobra.Command {
	var where databaseFlags
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the database's schema",
		Long: "Create or update the database's schema. Every command does this by itself if its login may;\n" +
			"run it as the owner before upgrading scanners that have limited logins.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			db, err := where.open(cmd.Context(), nil)
			if err != nil {
				return err
			}
			version, err := db.Version(cmd.Context())
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "The schema is at version %d.\n", version)
			}
			return errors.Join(err, db.Close())
		},
	}
	where.register(cmd)
	return cmd
}
