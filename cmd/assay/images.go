package main

import (
	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newImagesCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
		search string
	)
	cmd := &cobra.Command{
		Use:   "images",
		Short: "List where each image runs or ran, and since when",
		Long: `List every image and digest that scans have seen in templates and pods, also those that have gone.
With --at, list those in use then. An image counts as gone only once a scan has read every workload.`,
		Example: `  assay images --search log4j
  assay images --search sha256:9f2c41d0 --at 2026-06-30 -o csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				f.Search = search
				found, err := reader.Images(cmd.Context(), f, store.ImagePage{})
				if err != nil {
					return err
				}
				return writeCovered(cmd, history.Images(found), format)
			})
		},
	}
	query.registerClusters(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	flags := cmd.Flags()
	flags.StringArrayVarP(&query.namespaces, "namespace", "n", nil, "only this `namespace` (repeatable)")
	flags.StringArrayVar(&query.teams, "team", nil, "only this `team`; '' is workloads without one (repeatable)")
	flags.StringVar(&search, "search", "", "only images with all these `words` in their name, digest, workload or container")
	return cmd
}
