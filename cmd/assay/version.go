package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// version is set by the linker in a release.
var version string

func ownVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "assay %s (Kubernetes 1.%d libraries, %s, %s/%s)\n",
				ownVersion(), snapshot.LibraryMinor, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
