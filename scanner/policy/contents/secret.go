package contents

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeassay/assay/scanner/credential"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const (
	credentialsRule = "credentials"
	valuesRule      = "other-values"
)

// madeUp matches what examples write in the place of a credential, and what a rendered chart has in
// the place of a random one: a row of x, that in base64, or a UUID of a's.
var madeUp = regexp.MustCompile(`x{8,}|(eHh4){3,}|a{8}-a{4}-4a{3}-8a{3}-a{12}`)

// PlainSecret is the check plain-secret.
type PlainSecret struct{}

// Plan has no target in a cluster, which is where a Secret belongs.
func (PlainSecret) Plan(catalog *snapshot.Catalog) policy.Plan {
	rule := func(name string, severity finding.Severity) finding.Rule {
		return finding.Rule{
			Name: name, Severity: severity, Controls: []string{"nsa:credentials-in-secrets"},
			Description: "A Secret in a file can be read by everyone who has the repository or its history. Base64 hides nothing.",
			Remediation: "Change the value, and encrypt the new one, as with SOPS or Sealed Secrets, or fetch it from a secret store.",
		}
	}
	plan := policy.CheckPlan("plain-secret", rule(credentialsRule, finding.High), rule(valuesRule, finding.Low))
	if t := catalog.Kind("", "Secret"); t != nil && !catalog.HoldsReferenced {
		plan.Targets = []policy.Target{{Type: t, Version: t.Versions[0], MayRead: reading("data", "stringData"), Discreet: true}}
	}
	return plan
}

// Judge reports the keys that plainly hold a credential, or if there are none, those that hold anything private.
func (PlainSecret) Judge(in *policy.Input) policy.Verdict {
	var credentials, others []string
	for key, value := range entries(in.Content(), "data", "stringData") {
		value = madeUp.ReplaceAllLiteralString(value, "${generated}")
		switch {
		case isPlaceholder(value):
		case len(credential.InEntry(key, value)) > 0 || isRegistryLogin(key, value):
			credentials = append(credentials, key)
		case !isPublic(value) && !credential.IsReference(value):
			others = append(others, key)
		}
	}
	if len(credentials) > 0 {
		return verdictOf(credentialsRule, "the file has a credential, unencrypted, in ", credentials)
	}
	return verdictOf(valuesRule, "the file has an unencrypted value in ", others)
}

// isPlaceholder is true for no value, and for one that something else will fill in.
func isPlaceholder(value string) bool {
	value = strings.TrimSpace(value)
	return value == "" || value == "{}" || strings.Trim(value, value[:1]) == ""
}

func isRegistryLogin(key, value string) bool {
	return (key == corev1.DockerConfigJsonKey || key == corev1.DockerConfigKey) && strings.Contains(value, `"auth"`) && !credential.IsReference(value)
}

// isPublic is true for a certificate or a public key.
func isPublic(value string) bool {
	value = strings.TrimSpace(value)
	return strings.HasPrefix(value, "-----BEGIN CERTIFICATE-----") || strings.HasPrefix(value, "-----BEGIN PUBLIC KEY-----")
}
