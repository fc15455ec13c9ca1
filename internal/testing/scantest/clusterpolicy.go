package scantest

import (
	"fmt"
	"strings"
)

// ClusterPolicy writes a Kyverno ClusterPolicy, or for a name with a namespace a Policy, with more fields of its spec.
func ClusterPolicy(name, spec string, rules ...string) string {
	kind := "ClusterPolicy"
	if plain, _, _ := strings.Cut(name, ","); strings.Contains(plain, "/") {
		kind = "Policy"
	}
	return Object("kyverno.io/v1", kind, name, "spec: {rules: ["+strings.Join(rules, ", ")+"], "+spec+"}")
}

// KyvernoRule writes a rule for some kinds, with its other fields.
func KyvernoRule(name, kinds, rest string) string {
	return fmt.Sprintf("{name: %s, match: {any: [{resources: {kinds: [%s]}}]}, %s}", name, kinds, rest)
}

// Deny is a rule's field validate, with one condition. The key is a query, and the value is YAML.
func Deny(query, operator, value string) string {
	return fmt.Sprintf("validate: {deny: {conditions: [{key: %q, operator: %s, value: %s}]}}", "{{ "+query+" }}", operator, value)
}
