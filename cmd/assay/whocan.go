package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/paths"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func newWhoCanCommand() *cobra.Command {
	var (
		flags  targetFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:   "who-can VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAME]",
		Short: "List who may do something, with the binding and role behind each",
		Long: `List who may do something, with the binding and role behind each. Without -n, list those who may do it cluster-wide.
Rules are matched as the API server matches them. With -f, the roles cluster-admin, admin, edit and view are known.
It exits with 3 if something could not be read.`,
		Example: "  assay who-can list secrets\n  assay who-can create pods/exec -n shop\n  assay who-can patch deployments.apps web -n shop -f manifests/",
		Args:    cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(flags.scanner.Namespaces) > 1 {
				return errors.New("-n: who-can takes one namespace")
			}
			name := strings.Join(args[2:], "")
			request, err := access.ParseRequest(args[0], args[1], name, strings.Join(flags.scanner.Namespaces, ""))
			if err != nil {
				return err
			}
			var warnings []string
			world, err := flags.read(cmd, func(catalog *snapshot.Catalog) []policy.Lookup {
				request, warnings = access.AsServed(catalog, request)
				return inventory.RBACLookups(catalog, request.Namespace)
			})
			if err != nil {
				return err
			}
			resolver, gaps := new(inventory.Reader).ReadRBAC(world.Snapshot)
			gaps = slices.Concat(world.Snapshot.Gaps, gaps)
			if err := paths.WhoCan(request, resolver.WhoCan(request), gaps).Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, slices.Concat(world.Snapshot.Warnings, warnings), gaps)
		},
	}
	flags.registerCluster(cmd)
	flags.registerFiles(cmd)
	flags.registerStored(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}
