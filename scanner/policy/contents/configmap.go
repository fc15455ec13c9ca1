// Package contents checks what ConfigMaps and Secrets hold. Its findings name keys, and never a value.
package contents

import (
	"encoding/base64"
	"strings"

	"github.com/kubeassay/assay/scanner/credential"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const dataRule = "data"

// ConfigMapCredentials is the check configmap-credentials.
type ConfigMapCredentials struct{}

// Plan makes do with trimmed ConfigMaps.
func (ConfigMapCredentials) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.CheckPlan("configmap-credentials", finding.Rule{
		Name: dataRule, Severity: finding.High, Controls: []string{"nsa:credentials-in-secrets"},
		Description: "A credential in a ConfigMap can be read by everyone who may view the namespace, and lands in Git and in backups.",
		Remediation: "Change the credential, and keep the new one in a Secret.",
	})
	plan.Concerns = isCoreGroup
	if t := catalog.Kind("", "ConfigMap"); t != nil {
		plan.Targets = []policy.Target{{Type: t, Version: t.Versions[0], VerdictFields: reading("data", "binaryData"), MetadataOnly: true}}
	}
	return plan
}

// Judge names each key, and each setting within a key's value, that holds a credential.
func (ConfigMapCredentials) Judge(in *policy.Input) policy.Verdict {
	var items []string
	for key, value := range entries(in.Content(), "binaryData", "data") {
		for _, name := range credential.InEntry(key, value) {
			if name == credential.WholeValue {
				items = append(items, key)
			} else {
				items = append(items, key+": "+name)
			}
		}
	}
	return verdictOf(dataRule, "a credential is written out in ", items)
}

func isCoreGroup(group string) bool { return group == "" }

func reading(keys ...string) *fields.Set {
	reads := &fields.Set{}
	for _, key := range keys {
		reads.Field(key).Whole()
	}
	return reads
}

// entries joins a map of values in base64 and one of plain values.
func entries(content map[string]any, encoded, plain string) map[string]string {
	all := map[string]string{}
	for key, value := range fields.Texts(content, encoded) {
		all[key] = value
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			all[key] = string(decoded)
		}
	}
	for key, value := range fields.Texts(content, plain) {
		all[key] = value
	}
	return all
}

// verdictOf is a pass where there are no items. The message names the first few.
func verdictOf(rule, message string, items []string) policy.Verdict {
	if len(items) == 0 {
		return policy.Verdict{}
	}
	const shown = 5
	items = policy.BoundItems(items)
	message += strings.Join(items[:min(len(items), shown)], ", ")
	if len(items) > shown {
		message += " and more"
	}
	return policy.Verdict{Violations: []policy.Violation{{Rule: rule, Result: finding.Fail, Items: items, Message: message}}}
}
