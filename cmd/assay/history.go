package main

import "github.com/spf13/cobra"

// historyCommands are the commands that work on a database.
func historyCommands() []*cobra.Command { return nil }
