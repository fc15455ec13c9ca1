package draft

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/store"
)

func testTerms() Terms { return Terms{"It drives a device.", "platform", "2999-01-01"} }

// Both policies have both rules, and all give containers as items, so that any mix-up shows.
func policies() (documents []string) {
	for _, policy := range []string{"p", "q"} {
		var rules []string
		for _, rule := range []string{"r", "s"} {
			offenders := fmt.Sprintf("object.data.filter(k, object.data[k].contains('%s%s'))", policy, rule)
			rules = append(rules, fmt.Sprintf(`{name: %s, expression: "size(%s) == 0", itemsExpression: "%[2]s.filter(k, k != 'none')"}`, rule, offenders))
		}
		documents = append(documents, scantest.Native("AuditPolicy", policy,
			`match: {kinds: [{apiGroups: [""], kinds: [ConfigMap]}]}, rules: [`+strings.Join(rules, ", ")+`]`))
	}
	return documents
}

func drawObjects(t *rapid.T) (objects []string) {
	broken := rapid.SampledFrom([]string{"", "pr", "pr", "qs", "pr qr", "ps qr", "pr ps qr qs"})
	for _, namespace := range []string{"shop", "123"} {
		for _, name := range []string{"true", "a.b", "a-b"} {
			objects = append(objects, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %q, namespace: %q}, data: {app: %q, log: %q, none: %q}}`,
				name, namespace, broken.Draw(t, "app"), broken.Draw(t, "log"), broken.Draw(t, "none")))
		}
	}
	return objects
}

func TestADraftAcceptsWhatWasChosenAndNothingThatComesLater(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policies.yaml")
	rapid.Check(t, func(t *rapid.T) {
		scan := func(objects []string, exceptions ...string) (records []*store.Record) {
			scantest.Write(t, path, append(policies(), exceptions...)...)
			s := scanner.New(scantest.Source(objects...), scantest.Loader(t, loader.Options{Paths: []string{path}}), scanner.Options{})
			for _, cluster := range []string{"staging", "prod"} {
				result, err := s.Scan(t.Context(), scanner.Cluster{UID: cluster, Name: cluster})
				if err != nil {
					t.Fatal(err)
				}
				for _, f := range result.Findings {
					records = append(records, &store.Record{Finding: f, Cluster: cluster})
				}
			}
			return records
		}
		now := drawObjects(t)
		var d Draft
		chosen, objects := map[string][]string{}, map[string]bool{}
		for _, r := range scan(now) {
			if rapid.IntRange(0, 3).Draw(t, "chosen") < 3 {
				d.Add(r)
				chosen[r.Fingerprint] = r.Items
				objects[r.Cluster+r.Resource.String()] = true
			}
		}
		exceptions := d.Exceptions(testTerms())
		text, err := YAML(exceptions)
		if err != nil || len(exceptions) > len(objects) || d.Errors > 0 {
			t.Fatalf("%d exceptions for %d objects, and %d errors: %v", len(exceptions), len(objects), d.Errors, err)
		}
		for _, r := range append(scan(now, text), scan(drawObjects(t), text)...) {
			items, want := chosen[r.Fingerprint]
			want = want && len(finding.Without(r.Items, items)) == 0
			if (r.Exception != nil) != want {
				t.Fatalf("%s/%s with %q on %s in %s has exception %v under:\n%s", r.Policy, r.Rule, r.Items, r.Resource, r.Cluster, r.Exception, text)
			}
		}
	})
}

func record(cluster, kind, namespace, name, rule string) *store.Record {
	return &store.Record{Cluster: cluster, Finding: &finding.Finding{
		Policy: "p", PolicyKind: "AuditPolicy", Rule: rule, Result: finding.Fail, Items: []string{"app"},
		Resource: finding.Resource{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name},
	}}
}

func TestWhatOffendsAlikeSharesAnException(t *testing.T) {
	var fleet, byRule, scopes, many Draft
	for cluster := range 40 {
		for _, name := range []string{"a", "b", "c"} {
			fleet.Add(record(fmt.Sprint(cluster), "Pod", "shop", name, "r"))
			fleet.Add(record(fmt.Sprint(cluster), "Pod", "shop", name, "s"))
		}
	}
	for name := range 8 { // Each object breaks other rules, so one exception for each rule is fewer.
		for rule := range 3 {
			if name>>rule&1 == 1 {
				byRule.Add(record("prod", "Pod", "shop", fmt.Sprint(name), fmt.Sprint(rule)))
			}
		}
	}
	scopes.Add(record("prod", "Node", "", "a", "r"))
	scopes.Add(record("prod", "Node", "kube-system", "a", "r"))
	for name := range mostValues + 1 {
		many.Add(record("prod", "Pod", "shop", fmt.Sprint(name), "r"))
	}
	for d, want := range map[*Draft]int{&fleet: 1, &byRule: 3, &scopes: 2, &many: 2} {
		if got := d.Exceptions(testTerms()); len(got) != want {
			t.Errorf("%d findings give %d exceptions, want %d", d.Findings, len(got), want)
		}
	}
}

func TestErrorsAndExceptedFindingsAreLeftOutAndCounted(t *testing.T) {
	failed, excepted := record("prod", "Pod", "shop", "a", "r"), record("prod", "Pod", "shop", "b", "r")
	failed.Result = finding.Error
	excepted.Exception = &finding.Exception{Name: "earlier"}
	var d Draft
	d.Add(failed)
	d.Add(excepted)
	if len(d.Exceptions(testTerms())) != 0 || d.Errors != 1 || d.Excepted != 1 || len(d.Notes()) != 2 {
		t.Errorf("%+v", d)
	}
}

func TestTermsThatWouldCoverNothingAreRefused(t *testing.T) {
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for terms, want := range map[Terms]string{
		{"", "me", "7d"}: "reason:", {"todo later", "me", "7d"}: "reason:", {"why", " ", "7d"}: "owner:",
		{"why", "me", ""}: "expires: give", {"why", "me", "2027-01-04"}: "has passed",
		{"why", "me", "7d"}: "2027-01-11} <nil>", {"why", "me", "2027-01-04T13:00:00Z"}: "13:00:00Z} <nil>",
	} {
		if got := fmt.Sprint(terms.Checked(now)); !strings.Contains(got, want) {
			t.Errorf("%v gives %s, want %s", terms, got, want)
		}
	}
}

func BenchmarkDraftOf20000Findings(b *testing.B) {
	var d Draft
	for i := range 20000 {
		object := i / 40
		d.Add(record(fmt.Sprint(i%10), []string{"Pod", "Job"}[object%2], fmt.Sprint(object%37), fmt.Sprint(object/3), fmt.Sprint(i/10%4+object%7)))
	}
	for b.Loop() {
		d.Exceptions(testTerms())
	}
}
