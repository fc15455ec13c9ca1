package contents

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const (
	awsAuthName = "aws-auth-masters"
	mappingRule = "mappings"
)

// AWSAuthMasters is the check aws-auth-masters.
type AWSAuthMasters struct{}

// Plan makes do with trimmed ConfigMaps, among which aws-auth keeps its data.
func (AWSAuthMasters) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.CheckPlan(awsAuthName, finding.Rule{
		Name: mappingRule, Severity: finding.Critical, Controls: []string{"cis:5.1.7", "cis:5.1.1", "nsa:rbac-least-privilege"},
		Description: "An IAM identity that EKS's aws-auth maps to system:masters can do anything, and no RBAC object shows it or can take it back.",
		Remediation: "Map the identity to a group of your own and bind a role to that, or give it an access entry.",
	})
	plan.Concerns = isCoreGroup
	if t := catalog.Kind("", "ConfigMap"); t != nil {
		target := policy.NothingWithheld(t, t.Versions[0]) // Judge asks for the data of the one that it reads.
		target.MetadataOnly = true
		plan.Targets = []policy.Target{target}
	}
	return plan
}

// Judge names the roles and users that are mapped to system:masters.
func (AWSAuthMasters) Judge(in *policy.Input) policy.Verdict {
	if !snapshot.IsAWSAuth(in.Object.Namespace, in.Object.Name) {
		return policy.Miss("metadata.name")
	}
	if err := in.Object.WithheldFrom(reading("data")); err != nil {
		in.SetGap(policy.WithheldGap("policy "+awsAuthName, err))
		return policy.Verdict{}
	}
	var masters []string
	for _, key := range []string{"mapRoles", "mapUsers"} {
		var mappings []struct {
			RoleARN string   `json:"rolearn"`
			UserARN string   `json:"userarn"`
			Groups  []string `json:"groups"`
		}
		if yaml.Unmarshal([]byte(fields.At[string](in.Content(), "data", key)), &mappings) != nil {
			return policy.Failed(fmt.Errorf("data.%s is not a YAML list of mappings", key)) // The cause may quote a value.
		}
		for _, mapping := range mappings {
			if slices.Contains(mapping.Groups, user.SystemPrivilegedGroup) {
				masters = append(masters, cmp.Or(mapping.RoleARN, mapping.UserARN, "an entry of "+key))
			}
		}
	}
	return verdictOf(mappingRule, "system:masters is given to ", masters)
}
