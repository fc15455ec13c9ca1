package main

import (
	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func newRBACCommand() *cobra.Command {
	flags := targetFlags{standIn: true}
	cmd := &cobra.Command{
		Use:     "rbac",
		Short:   "Print the smallest ClusterRole that a scan with these policies needs",
		Example: "  assay rbac | kubectl apply -f -\n  assay rbac --pod-security restricted -p policies/",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, survey, err := flags.survey(cmd)
			if err != nil {
				return err
			}
			excluded := func(resource schema.GroupResource) bool {
				return flags.cluster.Exclusions.Excludes(survey.Catalog, resource)
			}
			text, err := yaml.Marshal(rbacv1.ClusterRole{
				TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
				ObjectMeta: metav1.ObjectMeta{Name: "assay"},
				Rules:      t.policies.Rules(survey.Needs, excluded),
			})
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			if err != nil {
				return err
			}
			return warn(cmd, survey.Warnings, survey.Gaps)
		},
	}
	flags.register(cmd)
	return cmd
}
