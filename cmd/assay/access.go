package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeassay/assay/fleet"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/paths"
	"github.com/kubeassay/assay/store"
)

func newAccessCommand() *cobra.Command {
	var (
		query  queryFlags
		format answer.Format
		since  string
	)
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Review who holds a dangerous right in each cluster, and through what",
		Long: `Review who holds a dangerous right in each stored cluster, and through which binding and role.
With --since, list who gained and who lost one, even for a short while.

  everything            do anything; the role's other rights are not listed
  read-secrets          read Secrets
  write-secrets         create or delete Secrets
  run-workloads         create or change pods and their controllers
  enter-pods            exec, attach or add a debug container
  create-tokens         get a service account's token
  impersonate           act as another user, group or account
  approve-certificates  approve certificate requests
  change-rbac           write roles and bindings
  escalate-or-bind      grant rights that the holder lacks
  relabel-namespaces    switch Pod Security off
  change-webhooks       change admission webhooks
  node-proxy            reach the kubelet
  create-volumes        mount a node's files through a PersistentVolume`,
		Example: `  assay access --cluster prod-eu
  assay access --at 2026-06-30 -o csv > access.csv
  assay access --since 90d`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var start time.Time
			if since != "" {
				start, err = parseSince(since)
				if err != nil {
					return err
				}
			}
			return query.ask(cmd, func(reader store.Reader, f store.Filter) error {
				review, err := fleet.ReviewAccess(cmd.Context(), reader, f, start)
				if err != nil {
					return err
				}
				return writeCovered(cmd, paths.Review(review), format)
			})
		},
	}
	query.registerClusters(cmd)
	query.registerAt(cmd)
	registerAnswerFormat(cmd, &format)
	cmd.Flags().StringVar(&since, "since", "", "list the changes after this "+timeForms)
	return cmd
}
