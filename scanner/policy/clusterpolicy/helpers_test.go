package clusterpolicy_test

import (
	"slices"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

const always = "validate: {deny: {}}"

// on writes the policy p, whose one rule r is for some kinds.
func on(kinds, rest string) string { return ClusterPolicy("p", "", KyvernoRule("r", kinds, rest)) }

// widget is an object whose spec may hold anything.
func widget(spec string) string { return Object("example.com/v1", "Widget", "a/w", "spec: "+spec) }

// verdict gives pass, fail or error for a policy with one rule and the first of the objects.
func verdict(t *testing.T, policies string, objects ...string) string {
	t.Helper()
	result := Scan(t, policies, objects...)
	if got := result.Policies[0]; got.State != finding.Evaluated || len(result.Gaps) > 0 && len(result.Findings) == 0 {
		t.Fatalf("the policy is %s (%s), with the gaps %v", got.State, got.Reason, result.Gaps)
	}
	if len(result.Findings) == 0 {
		return "pass"
	}
	return string(result.Findings[0].Result)
}

// wantRules fails unless the findings are exactly these, each as "rule name".
func wantRules(t *testing.T, result *finding.Result, want ...string) {
	t.Helper()
	var got []string
	for _, f := range result.Findings {
		got = append(got, f.Rule+" "+f.Resource.Name)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("findings = %q, want %q", got, want)
	}
}

func wantMessage(t *testing.T, result *finding.Result, want string) {
	t.Helper()
	if len(result.Findings) == 0 {
		t.Errorf("there is no finding with the message %q", want)
	} else if got := result.Findings[0].Message; got != want {
		t.Errorf("message = %q\nwant      %q", got, want)
	}
}
