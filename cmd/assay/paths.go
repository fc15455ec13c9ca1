package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/paths"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

func newPathsCommand() *cobra.Command {
	var (
		flags    targetFlags
		format   answer.Format
		from, to string
		all      bool
	)
	cmd := &cobra.Command{
		Use:   "paths",
		Short: "Show what is exposed, the paths to cluster-admin, and the changes that cut them",
		Long: "Show what is exposed, the paths to cluster-admin, to root on a node and to every Secret, and the single changes\n" +
			"that remove the most paths. It shows one shortest path for each start and goal, and no lesser goal beside cluster-admin.\n" +
			"-n chooses where paths start; they may lead through any namespace. It exits with 3 if something could not be read.",
		Example: "  assay paths\n  assay paths --from deployment/web -n shop\n  assay paths --to node -f manifests/",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			goal := finding.Goal(to)
			if to != "" && goal.Rank() == 0 {
				return fmt.Errorf("--to: %q is not a goal: use cluster-admin, node or secrets", to)
			}
			kind, name, _ := strings.Cut(from, "/")
			if from != "" && (kind == "" || name == "") {
				return errors.New("--from: name the start as KIND/NAME, such as deployment/web or user/ada")
			}
			critical := policy.FromAnalysis(intake.NewVulnerabilities(finding.Critical))
			world, err := flags.read(cmd, inventory.Lookups, critical)
			if err != nil {
				return err
			}
			facts, gaps := new(inventory.Reader).Read(world)
			gaps = slices.Concat(world.Snapshot.Gaps, gaps, unknownNamespaces(facts, flags.scanner.Namespaces))
			found := access.NewMap(facts)
			chosen := startFilter(facts.Catalog, kind, name, flags.scanner.Namespaces)
			if from != "" && len(gaps) == 0 && !found.Knows(chosen) {
				return fmt.Errorf("--from: found no %s named %q that runs pods or that a binding names; for a pod or ReplicaSet, name the workload that owns it", kind, name)
			}
			listed := found.Report(chosen, goal)
			addWaysIn(listed.Paths, world.Conclusion(critical).Relayed)
			shown := paths.Paths(listed, gaps, paths.Options{All: all || from != "", SecretsRead: facts.SecretsRead})
			if err := shown.Write(cmd.OutOrStdout(), format); err != nil {
				return err
			}
			return warn(cmd, world.Snapshot.Warnings, gaps)
		},
	}
	flags.registerCluster(cmd)
	flags.registerFiles(cmd)
	flags.registerStored(cmd)
	registerAnswerFormat(cmd, &format)
	cmd.Flags().StringVar(&from, "from", "", "only paths from this `KIND/NAME`: a workload, serviceaccount, user or group")
	cmd.Flags().StringVar(&to, "to", "", "only paths to this `goal`: cluster-admin, node or secrets")
	cmd.Flags().BoolVar(&all, "all", false, "in the table, show the steps of every path, and list Kubernetes' own components")
	completeWith(cmd, "to", []string{string(finding.ClusterAdmin), string(finding.Node), string(finding.Secrets)})
	return cmd
}

// read reads what a question needs from the cluster or the files.
func (t *targetFlags) read(cmd *cobra.Command, lookups func(*snapshot.Catalog) []policy.Lookup, beside ...policy.Policy) (*policy.World, error) {
	opened, err := t.openSource(cmd, nil)
	if err != nil {
		return nil, err
	}
	defer opened.close()
	return scanner.Read(cmd.Context(), opened.source, t.scanner, lookups, beside...)
}

// addWaysIn gives each path from an exposed workload the fixable critical vulnerabilities of that
// workload. Stored objects have no reports.
func addWaysIn(listed []access.Path, reported *policy.Relayed) {
	if reported == nil {
		return
	}
	fixable := map[finding.Resource][]string{}
	for _, held := range reported.Owners {
		for _, f := range held.Findings() {
			if f.IsFixableCritical() {
				fixable[held.Owner] = append(fixable[held.Owner], f.Rule)
			}
		}
	}
	for i := range listed {
		if p := &listed[i]; p.Start == access.Exposed {
			p.Vulnerabilities = fixable[p.From]
		}
	}
}

// unknownNamespaces keeps a slip in -n from reading as "no paths".
func unknownNamespaces(facts *inventory.Inventory, names []string) []finding.Gap {
	var gaps []finding.Gap
	for _, name := range names {
		if !slices.ContainsFunc(facts.Namespaces, func(n *inventory.Namespace) bool { return n.Name == name }) {
			gaps = append(gaps, finding.Gap{Subject: "namespace " + name, Reason: "found no such namespace; check -n"})
		}
	}
	return gaps
}

// startFilter accepts the starts of a kind and name, if given, in some namespaces, if given. The
// name may begin with a namespace and a slash.
func startFilter(catalog *snapshot.Catalog, kind, name string, namespaces []string) func(finding.Resource) bool {
	return func(start finding.Resource) bool {
		inScope := len(namespaces) == 0 || slices.Contains(namespaces, start.Namespace)
		if kind == "" {
			return inScope
		}
		t := catalog.Kind(start.Group(), start.Kind)
		isKind := strings.EqualFold(kind, start.Kind) || strings.EqualFold(kind, start.Kind+"s") || t != nil && t.AnswersTo(kind)
		return isKind && (name == start.Name || name == start.Namespace+"/"+start.Name) && (inScope || start.Namespace == "")
	}
}
