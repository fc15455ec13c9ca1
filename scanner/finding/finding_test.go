package finding

import "testing"

// The expected value was worked out apart from this package. Changing it would reopen all history.
func TestFingerprintIsPinned(t *testing.T) {
	key := Key{"PodSecurity", "pod-security", "privileged", "apps", "Deployment", "shop", "cart"}
	if got, want := key.Fingerprint("uid-1"), "a15b46ffb78021b5bc65de088ae4a243"; got != want {
		t.Fatalf("fingerprint = %s, want %s", got, want)
	}
}

func TestFingerprintKeepsPartsApart(t *testing.T) {
	if (Key{Namespace: "ab", Name: "c"}).Fingerprint("") == (Key{Namespace: "a", Name: "bc"}).Fingerprint("") {
		t.Fatal("moving a letter between two parts kept the fingerprint")
	}
}

func TestFailsIgnoresExceptedAndMilderFindings(t *testing.T) {
	result := Result{Findings: []*Finding{{Severity: Critical, Exception: &Exception{}}, {Severity: Medium}}}
	if result.Fails(High) || !result.Fails(Medium) {
		t.Fatalf("Fails(high) = %v, Fails(medium) = %v; want false, true", result.Fails(High), result.Fails(Medium))
	}
}
