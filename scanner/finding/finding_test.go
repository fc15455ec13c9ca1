package finding

import (
	"strings"
	"testing"
)

// The expected value was worked out apart from this package. Changing it would reopen all history.
func TestFingerprintIsPinned(t *testing.T) {
	key := Key{"PodSecurity", "pod-security", "privileged", "", "apps", "Deployment", "shop", "cart"}
	if got, want := key.Fingerprint("uid-1"), "a15b46ffb78021b5bc65de088ae4a243"; got != want {
		t.Fatalf("fingerprint = %s, want %s", got, want)
	}
}

func TestFingerprintKeepsPartsApart(t *testing.T) {
	if (Key{Namespace: "ab", Name: "c"}).Fingerprint("") == (Key{Namespace: "a", Name: "bc"}).Fingerprint("") {
		t.Fatal("moving a letter between two parts kept the fingerprint")
	}
}

// The first version hashed the rule and its instance as one text.
func TestAnInstanceLeavesTheFingerprintAsItWas(t *testing.T) {
	if (Key{Rule: "path", Instance: "a/0"}).Fingerprint("") != (Key{Rule: "path:a/0"}).Fingerprint("") {
		t.Fatal("the fingerprints differ")
	}
}

func TestWhatAnAuditLeavesOut(t *testing.T) {
	whole := Audit{PodSecurity: "namespace", PodSecurityConfig: true, Packs: []string{"rbac"}, ClusterPolicies: true, FilePolicies: []string{"K/a", "K/b"}, Namespaces: []string{"x", "y"}}
	for want, changes := range map[string][]func(*Audit){
		"": {
			func(a *Audit) { a.PodSecurity = "restricted" }, func(a *Audit) { a.PodSecurity = "namespace:latest" },
			func(a *Audit) { a.Packs = []string{"network", "rbac"} }, func(a *Audit) { a.FilePolicies = []string{"K/b", "K/c"} },
			func(a *Audit) { a.Namespaces = nil },
		},
		"Pod Security namespace": {
			func(a *Audit) { a.PodSecurity = "" }, func(a *Audit) { a.PodSecurity = "baseline" },
		},
		"Pod Security's checks after v1.25": {func(a *Audit) { a.PodSecurity = "restricted:v1.25" }},
		"the configuration of Pod Security": {func(a *Audit) { a.PodSecurityConfig = false }},
		"the built-in pack rbac":            {func(a *Audit) { a.Packs = []string{"network"} }},
		"the cluster's policies":            {func(a *Audit) { a.ClusterPolicies = false }},
		"the policy files, which held K/a":  {func(a *Audit) { a.FilePolicies = nil }, func(a *Audit) { a.FilePolicies = []string{"K/c"} }},
		"the skipped policy a":              {func(a *Audit) { a.Skipped = []string{"a"} }},
		"the namespace y":                   {func(a *Audit) { a.Namespaces = []string{"x", "z"} }},
	} {
		for _, change := range changes {
			changed := whole
			change(&changed)
			if got := strings.Join(changed.LeavesOut(whole), "; "); got != want {
				t.Errorf("%+v leaves out %q, want %q", changed, got, want)
			}
		}
	}
}
