package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/store"
)

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileMapsControlsToChecks(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	hostPID := strings.NewReplacer("spec: {", "spec: {hostPID: true, ", "web:1", "web").Replace(baselinePod)
	for _, level := range []string{"baseline", "restricted"} {
		record(t, db, level, time.Time{}, scan(t, loader.Options{PodSecurity: level, Builtin: []string{builtin.All}}, hostPID))
	}
	house := file(t, "House.yaml", "\ufeff"+strings.ReplaceAll(`
sections:
  - controls:
      - {id: 1.10, checks: [unpinned-image]}
      - {id: kind, checks: [AuditPolicy/frozen-registry]}
      - {id: rule, checks: [pod-security/hostNamespaces]}
      - {id: misspelt, checks: [frozen-registry, thawed-registry]}
      - {id: live, checks: [needless-token]}
      - {id: pid, includes: [CIS:5.2.3]}
      - {id: network, includes: [cis:5.2.5]}
      - {id: twice, includes: [cis:5.2.3, nsa:host-namespaces], checks: [pod-security]}
      - {id: levels, includes: [cis:5.2.2, cis:5.6.2]}
      - {id: replaced, includes: [pod-security:baseline/hostPathVolumes]}
      - {id: part, reach: part, checks: [frozen-registry]}
`, "\n", "\r\n"))
	want := map[string]Status{
		"1.10": Failed, "kind": Passed, "rule": Failed, "misspelt": NotCovered, "live": NotCovered, "pid": Failed, "network": Passed,
		"twice": Failed, "replaced": Passed, "part": PartlyCovered,
	}
	for level, levels := range map[string]Status{"baseline": NotCovered, "restricted": Failed} {
		want["levels"] = levels
		r := ask(t, db, Request{Framework: "house", Filter: store.Filter{Clusters: []string{level}}}, house)
		for id, status := range want {
			if got := controlIn(r, id); got.Status != status {
				t.Errorf("%s: %s is %s %q, want %s", level, id, got.Status, got.Uncovered, status)
			}
		}
		if got := controlIn(r, "misspelt").Uncovered; !slices.Equal(got, []string{"No rule was in force for thawed-registry."}) {
			t.Errorf("%s: the reasons are %q", level, got)
		}
		if got := controlIn(r, "twice"); level == "baseline" && got.Failed != 1 {
			t.Errorf("one finding counts %d times", got.Failed)
		}
	}
	for _, name := range []string{"soc2", "pci"} {
		summary := collect(t, db, name, store.Filter{}).Clusters[0].Summary
		if summary[Failed] == 0 || summary[NotCovered] == 0 || summary[Passed] > 0 {
			t.Errorf("%s: %v", name, summary)
		}
	}
}

func TestAWholePolicyBringsTheFindingsOfRulesThatItDoesNotList(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	for want, change := range map[Status]func(*finding.Result){
		NotCovered:    func(r *finding.Result) { r.Policies = r.Policies[:2] },
		PartlyCovered: func(*finding.Result) {},
		Failed: func(r *finding.Result) {
			f := breach(r, "CVE-2026-1", "cart")
			f.PolicyKind = finding.VulnerabilityKind
			f.Policy = finding.VulnerabilitiesPolicy
		},
	} {
		result := cleanScan()
		result.Policies = append(result.Policies, finding.Policy{Name: finding.VulnerabilitiesPolicy, Kind: finding.VulnerabilityKind, State: finding.Evaluated, Matched: 3})
		change(result)
		record(t, db, string(want), time.Time{}, result)
		if got := controlOf(t, db, "pci:11.3.1", store.Filter{Clusters: []string{string(want)}}); got.Status != want {
			t.Errorf("it is %s %q, want %s", got.Status, got.Uncovered, want)
		}
	}
}

func TestABadFrameworkIsExplained(t *testing.T) {
	const start = "sections:\n- controls:\n  - {id: a}\n  -\n  - "
	for text, says := range map[string]string{
		"":                                          "f.yaml: it lists no controls",
		"controls: []":                              "f.yaml: line 1: unknown field controls",
		start + "{id: b, check: [x]}":               "line 5: unknown field check",
		start + "{id: b, checks: x}":                "line 5: a list is expected",
		start + "{id: a}":                           "f.yaml:5: another control has the id a",
		start + "{title: b}":                        "f.yaml:5: a control needs an id",
		start + "{id: b, reach: some}":              "write part or none",
		start + "{id: b, includes: [x]}":            "not of the form framework:id",
		start + "{id: b, replacedBy: c}":            "not a control of this file",
		start + "{id: b}\n---\ntitle: x":            "more than one document",
		start + "{id: b, reach: none, checks: [x]}": "write part",
	} {
		if _, err := Load(file(t, "f.yaml", text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v, want an error that says %q", text, err, says)
		}
	}
}

func TestTheManualsFrameworkReplacesAShippedOneOfItsName(t *testing.T) {
	manual, err := os.ReadFile("../../docs/evidence.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	library := shipped(t, file(t, "pci.yml", example))
	if len(library) != len(ShippedNames()) || library.find("pci").Title != "House rules" {
		t.Errorf("%d frameworks, and pci is %s", len(library), library.find("pci").Title)
	}
}

func FuzzFramework(f *testing.F) {
	f.Add("sections:\n- controls:\n  - &a {id: a, includes: [cis:1]}\n  -\n  - {<<: *a, id: b}\n-\n- controls: [*a]")
	f.Add("title: &n\nsections: [{controls: [*n, {id: a}, {id: a}]}]")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseFramework("f.yaml", []byte(text))
		if err == nil && len(parsed.Sections) == 0 || err != nil && !strings.HasPrefix(err.Error(), "f.yaml:") {
			t.Errorf("got %+v, %v", parsed, err)
		}
	})
}
