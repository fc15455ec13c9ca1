package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/fleet"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
	"github.com/kubeassay/assay/store"
)

type previewFlags struct {
	target  targetFlags
	verdict verdictFlags
	against []string
}

func newPreviewCommand() *cobra.Command {
	var f previewFlags
	cmd := &cobra.Command{
		Use:   "preview -p DRAFT",
		Short: "Show what a draft policy would find in every stored cluster",
		Long: `Judge the stored objects of every cluster by a draft, in any policy language, and record nothing.
It has the formats and exit codes of scan.

With --against, show only the objects whose verdict differs: pass, fail, excepted or error. Policies of the same
name are compared one by one, and all others together, so a policy may change its name or language.
In JSON, each finding then has "verdicts", with "current" and "draft".`,
		Example: `  assay preview -p draft.yaml
  assay preview -p new/ --against old/ --cluster prod-eu
  assay preview --pod-security restricted -o csv > restricted.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.target.query.registerClusters(cmd)
	f.target.query.registerAt(cmd)
	f.target.registerPolicies(cmd)
	f.verdict.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.target.scanner.Namespaces, "namespace", "n", nil, "only this `namespace` (repeatable)")
	flags.StringArrayVar(&f.against, "against", nil, "compare with the current policies at this `path` (repeatable)")
	flags.Lookup("policies").Usage = "the draft's policies, bindings, parameters and exceptions at this `path` (repeatable)"
	flags.Lookup("team-label").DefValue = "[]"
	flags.Lookup("team-label").Usage = "take a finding's team from this `label` (default: as each cluster's scans do)"
	return cmd
}

func (f *previewFlags) run(cmd *cobra.Command) error {
	format, floor, err := f.verdict.parse()
	if err != nil {
		return err
	}
	preview, err := f.load(cmd)
	if err != nil {
		return err
	}
	return f.target.query.ask(cmd, func(reader store.Reader, filter store.Filter) error {
		previewed, err := preview.Run(cmd.Context(), reader, filter)
		if err != nil {
			return err
		}
		return f.verdict.conclude(cmd, format, report.FromPreview(previewed, format), floor != "" && previewed.Fails(floor))
	})
}

func (f *previewFlags) load(cmd *cobra.Command) (*fleet.Preview, error) {
	options := f.target.policies
	switch {
	case len(options.Paths) == 0 && options.PodSecurity == "" && len(options.Builtin) == 0:
		return nil, errors.New("name the draft with -p, --pod-security or --builtin")
	case slices.Contains(options.Paths, "-") && slices.Contains(f.against, "-"):
		return nil, errors.New("only one of -p and --against can read standard input")
	}
	if err := checkNamespaces(f.target.scanner.Namespaces); err != nil {
		return nil, err
	}
	options.Stdin = cmd.InOrStdin()
	options.OnlyPaths = true
	draft, err := loader.New(options)
	if err != nil {
		return nil, err
	}
	preview := &fleet.Preview{Draft: draft, Options: f.target.givenOptions(cmd)}
	definitions := draft.Definitions()
	if len(f.against) > 0 {
		current, err := loader.New(loader.Options{Paths: f.against, Stdin: options.Stdin, ExceptionNamespaces: options.ExceptionNamespaces, OnlyPaths: true})
		if err != nil {
			return nil, errors.New("--against: " + strings.ReplaceAll(err.Error(), "with -p", "with --against"))
		}
		preview.Current = current
		definitions = append(definitions, current.Definitions()...)
	}
	preview.Schemas = manifest.StandIn(definitions)
	return preview, nil
}
