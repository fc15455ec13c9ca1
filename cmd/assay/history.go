package main

import "github.com/spf13/cobra"

// historyCommands are the commands that ask about recorded scans.
func historyCommands() []*cobra.Command {
	return []*cobra.Command{
		newFindingsCommand(), newTrendCommand(), newDiffCommand(), newTimelineCommand(), newTimeToFixCommand(),
		newPreviewCommand(), newImagesCommand(), newAccessCommand(),
		newCoverageCommand(), newExceptionsCommand(), newReportCommand(),
	}
}

// administrationCommands are the commands that set up a database and its notifications.
func administrationCommands() []*cobra.Command {
	return []*cobra.Command{newDeadlinesCommand(), newClusterCommand(), newLoginCommand(), newNotifyCommand(), newMigrateCommand()}
}

// commandGroup is a command that only holds others. Left alone, cobra would answer a mistyped
// one with help and success.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	group.AddCommand(commands...)
	return group
}
