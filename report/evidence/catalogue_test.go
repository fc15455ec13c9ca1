package evidence

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
	"github.com/kubeassay/assay/store"
)

// baselinePod passes the baseline level and breaks the restricted one.
const baselinePod = `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: "web:1"}]}}`

func scan(t *testing.T, options loader.Options, objects ...string) *finding.Result {
	t.Helper()
	policies, err := loader.New(options)
	if err != nil {
		t.Fatal(err)
	}
	source := manifest.New(document.Parse(document.File{Name: "objects.yaml", Text: []byte(strings.Join(objects, "\n---\n"))}), manifest.Options{})
	result, err := scanner.New(source, policies, scanner.Options{}).Scan(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEveryControlThatAssayNamesIsInTheCatalogue(t *testing.T) {
	rules := podsecurity.Rules()
	builtins := scan(t, loader.Options{Builtin: []string{builtin.All}, PodSecurity: "restricted"}, baselinePod).Policies
	for _, policy := range builtins {
		rules = append(rules, policy.Rules...)
	}
	var known, named []string
	index := indexRules(append(builtins, finding.Policy{Name: finding.VulnerabilitiesPolicy})) // It is listed only where there are reports.
	for _, f := range shipped(t) {
		for _, section := range f.Sections {
			for _, d := range section.Controls {
				if d.Title == "" || len(d.Checks)+len(d.Includes) > 0 && d.Reach != reachPart {
					t.Errorf("%s has a broken entry: %+v", f.Name, d)
				}
				for _, name := range slices.Concat(d.Checks, d.Includes) {
					if index.byName[name] == nil && index.byControl[name] == nil {
						t.Errorf("%s:%s rests on %s, which no built-in rule answers to", f.Name, d.ID, name)
					}
				}
				known = append(known, f.Name+":"+d.ID)
			}
		}
	}
	for _, rule := range rules {
		for _, control := range rule.Controls {
			named = append(named, control)
			if !slices.Contains(known, control) {
				t.Errorf("%s names %s, which the catalogue lacks", rule.Name, control)
			}
		}
	}
	for _, control := range known {
		if strings.HasPrefix(control, "pod-security:") && !slices.Contains(named, control) {
			t.Errorf("no check names %s", control)
		}
	}
}

func TestRealScansProveOnlyTheLevelThatTheyChecked(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	namespace := func(level string) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: ` + level + `}}}`
	}
	const hostPaths, nonRoot = "pod-security:baseline/hostPathVolumes", "pod-security:restricted/runAsNonRoot"
	onHost := strings.Replace(baselinePod, "spec: {", "spec: {hostPID: true, volumes: [{name: logs, hostPath: {path: /var/log}}], ", 1)
	wantOnHost := map[string]Status{"cis:5.2.3": Failed, "cis:5.2.5": Passed, "nsa:host-namespaces": Failed, "cis:5.2.11": Failed, hostPaths: Failed}
	onNFS := strings.Replace(baselinePod, "spec: {", "spec: {volumes: [{name: logs, nfs: {server: files, path: /}}], ", 1)
	for name, test := range map[string]struct {
		level   string
		objects []string
		want    map[string]Status
	}{
		"baseline":   {"baseline", []string{baselinePod}, map[string]Status{"cis:5.2.2": Passed, hostPaths: Passed, "cis:5.6.2": NotCovered, nonRoot: NotCovered}},
		"restricted": {"restricted", []string{baselinePod}, map[string]Status{"cis:5.2.2": Passed, hostPaths: Passed, "cis:5.6.2": Failed, nonRoot: Failed}},
		"host, low":  {"baseline", []string{onHost}, wantOnHost},
		"host, high": {"restricted", []string{onHost}, wantOnHost},
		"nfs":        {"restricted", []string{onNFS}, map[string]Status{"cis:5.2.11": Passed, hostPaths: Passed, "pod-security:restricted/restrictedVolumes": Failed}},
		"privileged": {"namespace", []string{baselinePod, namespace("privileged"), strings.Replace(baselinePod, "shop", "other", 1)}, map[string]Status{"cis:5.2.2": Passed, nonRoot: NotCovered}},
		"labels":     {"namespace", []string{baselinePod, namespace("baseline")}, map[string]Status{"cis:5.2.2": Passed, "cis:5.2.11": Passed, nonRoot: NotCovered}},
	} {
		record(t, db, name, time.Now().Add(-time.Hour), scan(t, loader.Options{PodSecurity: test.level}, test.objects...))
		for control, want := range test.want {
			if got := controlOf(t, db, control, store.Filter{Clusters: []string{name}}); got.Status != want {
				t.Errorf("%s: %s is %s %q, want %s", name, control, got.Status, got.Uncovered, want)
			}
		}
	}
}
