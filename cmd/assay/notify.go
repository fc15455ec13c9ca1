package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/server/notify"
)

// notifyFlags name the configuration of notifications.
type notifyFlags struct{ path string }

func (n *notifyFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&n.path, "notifications", "", "YAML `file` of the Slack channels and webhooks to notify")
}

// load returns nil if no file was named. Messages link to pagesURL, unless the file names another.
func (n *notifyFlags) load(pagesURL string) (*notify.Config, error) {
	if n.path == "" {
		return nil, nil
	}
	return notify.Load(n.path, pagesURL)
}

func newNotifyCommand() *cobra.Command {
	var flags notifyFlags
	test := &cobra.Command{
		Use:   "test --notifications FILE [SINK...]",
		Short: "Check a notifications file, and send a test message to the named sinks",
		RunE: func(cmd *cobra.Command, sinks []string) error {
			config, err := flags.load("")
			if err != nil {
				return err
			} else if config == nil {
				return errors.New("name the file with --notifications")
			}
			cmd.PrintErrln("The file is valid, and its secrets are in place.")
			for _, sink := range sinks {
				if err := config.Test(cmd.Context(), sink); err != nil {
					return err
				}
				cmd.PrintErrf("Sent a test message to %s.\n", sink)
			}
			return nil
		},
	}
	flags.register(test)
	return commandGroup("notify", "Try out notifications", test)
}
