package deploy_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/report/evidence"
)

//go:generate go test -run TestPlainManifestIsCurrent -update

var update = flag.Bool("update", false, "rewrite assay.yaml")

func TestLint(t *testing.T) { run(t, "", "helm", "lint", "--strict", chart) }

func TestAlerts(t *testing.T) { run(t, "", "promtool", "test", "rules", "prometheus/alerts_test.yaml") }

func TestPlainManifestIsCurrent(t *testing.T) {
	const header = `# assay without Helm, rendered from the chart by 'make generate'. docs/install.md has the steps:
# create the namespace assay and the Secret assay (keys password and token), and name your image.
`
	text := run(t, "{postgres: {existingSecret: assay}, web: {existingSecret: assay}}", "helm", append(templateArgs("assay"), "--include-crds")...)
	for _, object := range decode(t, text) {
		if object.GetKind() == "Secret" {
			t.Fatalf("the manifest would publish the Secret %s", object.GetName())
		}
	}
	// Releases of Helm differ in the blank lines and comments that they leave.
	want := header + regexp.MustCompile(`(?m)^(# Source: .*)?\n`).ReplaceAllString(text, "")
	if *update {
		if err := os.WriteFile("assay.yaml", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(must(os.ReadFile("assay.yaml"))) != want {
		t.Error("assay.yaml is out of date: run 'make generate'")
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"{shedule: '@hourly'}":                               "shedule",
		"{schedule: hourly}":                                 "schedule",
		"{mode: daemon}":                                     "mode",
		"{resources: {limits: {memory: 1GB}}}":               "memory",
		"{mode: scanner}":                                    "database.existingSecret",
		"{ingress: {enabled: true}}":                         "ingress.host",
		"{mode: cronjob, ingress: {enabled: true, host: a}}": "serves no pages",
		"{mode: cronjob, web: {tlsSecret: x}}":               "no daemon",
		"{web: {oidc: {issuer: 'https://example.com'}}}":     "web.oidc.clientID",
		"{policies: {podSecurity: '', builtin: [], cluster: false, reports: []}}": "nothing to audit",
		"{rbac: {extraResources: [{apiGroups: [''], resources: ['*']}]}}":         "Secrets",
		"{rbac: {extraResources: [{apiGroups: [''], resources: [nodes/proxy]}]}}": "resources",
	} {
		if _, err := try(t, values, "helm", templateArgs("assay")...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error about %q, got %v", values, want, err)
		}
	}
}

func TestGoMemoryLimitFollowsTheLimit(t *testing.T) {
	variable := regexp.MustCompile(`GOMEMLIMIT\s+value: "(.*)"`)
	for limit, want := range map[string]string{"1000Mi": "943718400", "2.5Gi": "2415919104", "2G": "1800000000", "2000000000": "1800000000", "null": ""} {
		got := ""
		if match := variable.FindStringSubmatch(render(t, "assay", "resources: {limits: {memory: "+limit+"}}")); match != nil {
			got = match[1]
		}
		if got != want {
			t.Errorf("a limit of %s gives GOMEMLIMIT=%q, want %q", limit, got, want)
		}
	}
}

func TestPacksAndSkippedPoliciesReachTheCommand(t *testing.T) {
	text := render(t, "assay", "{policies: {builtin: [rbac, upgrade], targetVersion: '1.40', skip: [pod-exec, read-secrets]}}")
	for _, flag := range []string{"--builtin=rbac,upgrade", "--target-version=1.40", "--skip-policy=pod-exec,read-secrets", "--prune"} {
		if !strings.Contains(text, flag) {
			t.Errorf("the command lacks %s", flag)
		}
	}
}

func TestAFrameworkAndATableOfAddressesReachTheServer(t *testing.T) {
	text := render(t, "assay", `{frameworks: {policies: {title: House, sections: [{controls: [{id: "1.10", checks: [node-port]}]}]}},
		notifications: {sinks: [{name: teams, type: slack, teamURLs: {file: /etc/notifications/urls}}]}}`)
	if !strings.Contains(text, "--framework-file=/etc/assay/policies.yml") || !strings.Contains(text, "teamURLs:") {
		t.Error("the command lacks the framework's file, or the sink its table")
	}
	file := filepath.Join(t.TempDir(), "policies.yml")
	for _, object := range decode(t, text) {
		if content, found, _ := unstructured.NestedString(object.Object, "data", "policies.yml"); found {
			_ = os.WriteFile(file, []byte(content), 0o600) // Load would fail.
		}
	}
	if _, err := evidence.Load(file); err != nil {
		t.Error(err)
	}
}

func TestValuesReachTheirObjects(t *testing.T) {
	for _, c := range []struct{ values, kind, field, want string }{
		{"{service: {type: LoadBalancer}}", "Service", "spec type", "LoadBalancer"},
		{"{service: {annotations: {example.com/internal: 'true'}}}", "Service", "metadata annotations example.com/internal", "true"},
		{"{mode: cronjob, replicas: 0}", "CronJob", "spec suspend", "true"},
		{"{mode: cronjob}", "CronJob", "spec suspend", "<nil>"},
	} {
		got := "no such object"
		for _, object := range decode(t, render(t, "assay", c.values)) {
			if object.GetKind() == c.kind && object.GetName() == "assay" {
				value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Fields(c.field)...)
				got = fmt.Sprint(value)
			}
		}
		if got != c.want {
			t.Errorf("with %s, %s is %s", c.values, c.field, got)
		}
	}
}

// CRI-O refuses a short name.
func TestImagesNameTheirRegistry(t *testing.T) {
	images := regexp.MustCompile(`image: "([^/"]*)`).FindAllStringSubmatch(render(t, "assay", ""), -1)
	if len(images) != 2 || images[0][1] != "localhost" || images[1][1] != "docker.io" {
		t.Errorf("the images begin with %q", images)
	}
}

func TestMonitoringObjects(t *testing.T) {
	var dashboards []string
	var rules string
	values := "{prometheusRule: {enabled: true, staleAfterSeconds: 90000}, dashboards: {enabled: true}}"
	for _, object := range decode(t, render(t, "audit", values)) {
		if object.GetKind() == "PrometheusRule" {
			rules = string(must(yaml.Marshal(object.Object["spec"])))
		}
		if object.GetLabels()["grafana_dashboard"] == "1" {
			for _, text := range object.Object["data"].(map[string]any) {
				dashboards = append(dashboards, text.(string))
			}
		}
	}
	files := must(filepath.Glob(chart + "/dashboards/*.json"))
	if len(files) == 0 || len(dashboards) != len(files) {
		t.Errorf("%d ConfigMaps for %d dashboards", len(dashboards), len(files))
	}
	for _, file := range files {
		if !slices.Contains(dashboards, string(must(os.ReadFile(file)))) {
			t.Errorf("no ConfigMap holds %s unchanged", file)
		}
	}
	if all, scoped := strings.Count(rules, "job="), strings.Count(rules, `namespace="audit"`); all == 0 || scoped != all || !strings.Contains(rules, "90000") {
		t.Errorf("the rules ignore the release's namespace or threshold:\n%s", rules)
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, "", "promtool", "check", "rules", path)
}

func TestManualsValuesRender(t *testing.T) {
	for text, want := range map[[2]string]string{{"install.md", "extraResources"}: "cert-manager.io", {"serve.md", "serviceMonitor"}: "release: prometheus"} {
		if !strings.Contains(render(t, "assay", manual.Block(t, text[0], text[1])), want) {
			t.Errorf("the values in docs/%s do not give %s", text[0], want)
		}
	}
}
