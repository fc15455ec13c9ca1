package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/paths"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func newWhoCanCommand() *cobra.Command {
	var (
		flags  targetFlags
		format answer.Format
	)
	cmd := &cobra.Command{
		Use:     "who-can VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAME]",
		Short:   "List who may do something, with the binding and role behind each",
		Long:    "List who may do something, with the binding and role behind each. Without -n, list those who may do it cluster-wide.",
		Example: "  assay who-can list secrets\n  assay who-can create pods/exec -n shop\n  assay who-can patch deployments.apps web -n shop -f manifests/",
		Args:    cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(flags.scanner.Namespaces) > 1 {
				return errors.New("-n: who-can takes one namespace")
			}
			request := rbac.Request{Verb: strings.ToLower(args[0]), Resource: rbac.ParseResource(args[1])}
			if request.Verb == "" || request.Resource.Resource+request.URL == "" {
				return errors.New("name a verb and a resource, such as: list secrets")
			}
			if strings.Contains(request.Subresource, ".") {
				return fmt.Errorf("%q: the group comes before the subresource, as in deployments.apps/scale", args[1])
			}
			if len(args) == 3 {
				request.Name = args[2]
			}
			if len(flags.scanner.Namespaces) == 1 {
				request.Namespace = flags.scanner.Namespaces[0]
			}
			var warnings []string
			world, err := flags.read(cmd, func(catalog *snapshot.Catalog) []policy.Lookup {
				request, warnings = asServed(catalog, request)
				return inventory.RBACLookups(catalog, request.Namespace)
			})
			if err != nil {
				return err
			}
			resolver, gaps := inventory.ReadRBAC(world.Snapshot)
			gaps = slices.Concat(world.Snapshot.Gaps, gaps)
			if err := paths.WhoCan(request, resolver.WhoCan(request), gaps).Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, slices.Concat(world.Snapshot.Warnings, warnings), gaps)
		},
	}
	flags.registerCluster(cmd)
	flags.registerFiles(cmd)
	registerAnswerFormat(cmd, &format)
	return cmd
}

// asServed completes a request as kubectl would, and gives it the namespace that the API server would.
func asServed(catalog *snapshot.Catalog, request rbac.Request) (rbac.Request, []string) {
	resource := request.Resource
	resource.Subresource = ""
	// Users, groups and signers are cluster-scoped resources that only the authorizer knows.
	switch name := resource.String(); {
	case name == "signers", name == "signers.certificates.k8s.io":
		request.Group = "certificates.k8s.io"
		fallthrough
	case name == "users", name == "groups", request.URL != "":
		request.Namespace = ""
		return request, nil
	case strings.Contains(name, "*"):
		return request, nil
	}
	t := typeNamed(catalog, resource)
	if t == nil {
		return request, []string{fmt.Sprintf("%q is no known resource, so it is taken as written; check its spelling and its group", resource)}
	}
	request.Group = t.Group
	request.Resource.Resource = t.Resource
	switch {
	case t.IsNamespace():
		request.Namespace = cmp.Or(request.Name, request.Namespace) // A Namespace lies in itself, so its RoleBindings count.
	case !t.Namespaced && !t.Guessed && request.Verb != "bind": // To bind a ClusterRole in a namespace is a right there.
		request.Namespace = ""
	}
	return request, nil
}

// typeNamed prefers the core group, then Kubernetes' other groups, to a custom resource of the same name.
func typeNamed(catalog *snapshot.Catalog, resource rbac.Resource) *snapshot.Type {
	rank := func(t *snapshot.Type) int {
		switch {
		case t.Group == "":
			return 0
		case t.Group == "extensions": // Files know this old group, which no server has served since 1.22.
			return 3
		case !strings.Contains(t.Group, ".") || strings.HasSuffix(t.Group, ".k8s.io"):
			return 1
		}
		return 2
	}
	var best *snapshot.Type
	for _, t := range catalog.Types {
		if t.AnswersTo(resource.String()) && (best == nil || rank(t) < rank(best)) {
			best = t
		}
	}
	return best
}
