package finding

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// Key is the identity of a finding within a cluster. It leaves out the API version, the UID and
// the message, so that a finding keeps its age when an object is upgraded, replaced or reworded.
type Key struct {
	PolicyKind, Policy, Rule, Instance string
	Group, Kind, Namespace, Name       string
}

// Key returns the finding's identity.
func (f *Finding) Key() Key {
	r := f.Resource
	return Key{f.PolicyKind, f.Policy, f.Rule, f.Instance, r.Group(), r.Kind, r.Namespace, r.Name}
}

// On returns the identity of the same rule's finding on another object.
func (k Key) On(r Resource) Key {
	return Key{k.PolicyKind, k.Policy, k.Rule, k.Instance, r.Group(), r.Kind, r.Namespace, r.Name}
}

// FormerKey is the identity under the name that the rule used to have. It is Key for most findings.
func (f *Finding) FormerKey() Key {
	key := f.Key()
	if f.FormerRule != "" {
		key.Rule = f.FormerRule
	}
	return key
}

// RuleName is the rule, and after a colon its instance if there is one.
func (k Key) RuleName() string {
	if k.Instance == "" {
		return k.Rule
	}
	return k.Rule + ":" + k.Instance
}

// RuleName is the rule, and after a colon its instance if there is one.
func (f *Finding) RuleName() string { return Key{Rule: f.Rule, Instance: f.Instance}.RuleName() }

// HasRule reports whether a name that a user gave means the finding's rule, or its one instance.
func (f *Finding) HasRule(name string) bool {
	return name == f.Rule || name == f.RuleName() || name == f.Key().WithoutVariant().RuleName() || name != "" && name == f.FormerRule
}

// HasPolicy reports whether a name that a user gave means the finding's policy.
func (f *Finding) HasPolicy(name string) bool { return NamesPolicy(name, f.PolicyKind, f.Policy) }

// QualifiedName tells a policy from one of another kind that has the same name.
func QualifiedName(kind, name string) string { return kind + "/" + name }

// NamesPolicy reports whether a name that a user gave, with or without a kind, means a policy.
func NamesPolicy(given, kind, name string) bool {
	return given == name || given == QualifiedName(kind, name)
}

// IsGeneratedSuffix reports whether the end of a name is like those that the API server adds to a generateName.
func IsGeneratedSuffix(suffix string) bool {
	return len(suffix) == 5 && strings.Trim(suffix, "bcdfghjklmnpqrstvwxz2456789") == ""
}

// Fingerprint hashes the key and a cluster's UID into 32 hex digits. Stored history depends on it.
func (k Key) Fingerprint(clusterUID string) string {
	input := make([]byte, 0, 256)
	for _, part := range [...]string{clusterUID, k.PolicyKind, k.Policy, k.RuleName(), k.Group, k.Kind, k.Namespace, k.Name} {
		input = append(binary.BigEndian.AppendUint64(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:16])
}
