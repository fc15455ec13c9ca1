package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

func newDiffCommand() *cobra.Command {
	var (
		query                queryFlags
		diff                 history.Diff
		since, output, pages string
	)
	const formats = "table, markdown, json or csv"
	cmd := &cobra.Command{
		Use:   "diff --since TIME",
		Short: "List what opened, came back, gained items and closed",
		Example: `  assay diff --since 7d
  assay diff --since 7d -o markdown --public-url https://assay.example.com > week.md
  assay diff --since 2026-06-01 --at 2026-06-30 --team checkout -o csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			diff.Since, err = parseSince(since)
			if err != nil {
				return err
			} else if diff.Since.IsZero() {
				return errors.New("--since is required, as in --since 7d")
			}
			format := answer.Format(strings.ToLower(output))
			if !slices.Contains(history.DiffFormats(), format) {
				return fmt.Errorf("%q is not a format: use %s", output, formats)
			}
			if pages != "" {
				diff.Pages, err = parsePublicURL(pages)
				if err != nil {
					return err
				}
			}
			return query.askCovered(cmd, func(reader store.Reader, f store.Filter, covered store.Coverage) error {
				diff.Changes = reader.Changes(cmd.Context(), f, diff.Since)
				diff.Until = cmp.Or(f.At, time.Now())
				diff.Fleet = len(covered.Clusters) > 1
				diff.Coverage = covered.Coverage
				return diff.Write(cmd.OutOrStdout(), format)
			})
		},
	}
	query.register(cmd)
	query.registerAt(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", string(answer.Table), "`format`: "+formats)
	completeWith(cmd, "output", history.DiffFormats())
	cmd.Flags().StringVar(&pages, "public-url", "", "link each finding in Markdown to the pages at this `URL`")
	cmd.Flags().StringVar(&since, "since", "", "start at this "+timeForms)
	cmd.Flags().BoolVar(&diff.All, "all", false, "list every change in the table or Markdown, however many")
	return cmd
}
