//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/document"
)

const privilegedBase = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:1
          securityContext:
            privileged: true # For now.
`

const hostPIDOverlay = `resources: [../base]
patches:
  - path: labels.yaml
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/hostPID
        value: true
`

func writeTree(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func enterOverlays(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTree(t, map[string]string{
		"k/base/kustomization.yaml": "resources: [web.yaml]", "k/base/web.yaml": privilegedBase,
		"k/prod/kustomization.yaml": hostPIDOverlay, "k/prod/labels.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, labels: {a: b}}",
	})
}

func wantPlaces(t *testing.T, args string, want ...string) {
	t.Helper()
	var got []string
	for _, f := range scanJSON(t, strings.Fields(args)...).Findings {
		got = append(got, f.RuleName()+" "+document.Where(*f.Location))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("scan %s gives %q, want %q", args, got, want)
	}
}

func TestOverlaysStayApartAndFindingsPointAtWhatIsEdited(t *testing.T) {
	enterOverlays(t)
	const args = "-f k --pod-security baseline"
	wantPlaces(t, args, "hostNamespaces k/prod/kustomization.yaml:7", "privileged k/base/web.yaml:13")
	assay(t, "scan", "-f", "k", "--pod-security", "baseline", "-o", "sarif").want(t, 1, `{"uri":"k/prod/kustomization.yaml"},"region":{"startLine":7}`)
	writeTree(t, map[string]string{"baseline.json": assay(t, strings.Fields("scan -o json "+args)...).stdout})

	writeTree(t, map[string]string{"k/staging/kustomization.yaml": "resources: [../base]"})
	wantPlaces(t, args, "hostNamespaces:./prod k/prod/kustomization.yaml:7", "privileged:./prod k/base/web.yaml:13", "privileged:./staging k/base/web.yaml:13")
	if result := scanJSON(t, strings.Fields(args)...); result.Objects != 2 || result.Policies[0].Matched != 2 || len(result.Warnings) > 0 {
		t.Errorf("%d objects, %+v, warnings %q", result.Objects, result.Policies[0], result.Warnings)
	}
	assay(t, strings.Fields("scan --baseline baseline.json "+args)...).want(t, 0)
}

func TestAnOverlayIsJudgedWithItsOwnNamespace(t *testing.T) {
	enterOverlays(t)
	namespace := "apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {pod-security.kubernetes.io/enforce: LEVEL}}"
	for overlay, level := range map[string]string{"dev": "baseline", "prod": "restricted"} {
		writeTree(t, map[string]string{
			"k/" + overlay + "/kustomization.yaml": "resources: [../base, namespace.yaml]",
			"k/" + overlay + "/namespace.yaml":     strings.Replace(namespace, "LEVEL", level, 1),
		})
	}
	var strict []string
	for _, f := range scanJSON(t, "-f", "k/dev", "-f", "k/prod/kustomization.yaml", "--pod-security", "namespace").Findings {
		if f.Rule == "runAsNonRoot" {
			strict = append(strict, f.Instance)
		}
	}
	if !slices.Equal(strict, []string{"./prod"}) {
		t.Errorf("held to the restricted level: %q", strict)
	}
}

func TestAnOverlaysFindingClosesOnlyByThatOverlay(t *testing.T) {
	url := testdb.URL(t)
	enterOverlays(t)
	scan := func(want string) {
		t.Helper()
		assay(t, "scan", "-f", "k", "--pod-security", "baseline", "--cluster-name", "files", "--database-url", url).want(t, 1, want)
	}
	writeTree(t, map[string]string{"k/staging/kustomization.yaml": strings.Replace(hostPIDOverlay, "  - path: labels.yaml\n", "", 1)})
	scan("4 open, 4 opened")
	writeTree(t, map[string]string{"k/staging/kustomization.yaml": "resources: [../base]"})
	scan("3 open, 0 opened, 1 closed")
	assay(t, "diff", "--since", "1h", "--database-url", url).want(t, 0, "fixed")
	writeTree(t, map[string]string{"k/staging/kustomization.yaml": "resources: [../base]\nnosuch: field"})
	assay(t, "scan", "-f", "k", "--pod-security", "baseline", "--cluster-name", "files", "--database-url", url).want(t, 3, "0 closed")
}

func TestFixWritesToASourceOnlyWhereThatIsUnambiguous(t *testing.T) {
	enterOverlays(t)
	fix := func(path string, texts ...string) string {
		t.Helper()
		assay(t, "fix", "-f", path, "--pod-security", "baseline", "--write").want(t, 0, texts...)
		base, _ := os.ReadFile("k/base/web.yaml")
		return string(base)
	}
	if fix("k/prod", "lies outside what was given") != privilegedBase {
		t.Error("a base that was not given is edited")
	}
	writeTree(t, map[string]string{"k/staging/kustomization.yaml": "resources: [../base]\n" +
		`patches: [{target: {kind: Deployment}, patch: '[{"op": "remove", "path": "/spec/template/spec/containers/0/securityContext"}]'}]`})
	if fix("k", "not all of them need the same edit") != privilegedBase {
		t.Error("the base is edited for one of two overlays")
	}
	writeTree(t, map[string]string{"k/staging/kustomization.yaml": "resources: [../base]\nnamePrefix: staging-"})
	if base := fix("k", "an overlay sets this part", "cleared 2 findings"); strings.Contains(base, "privileged: true") || !strings.Contains(base, "# For now.") {
		t.Errorf("the base is now:\n%s", base)
	}
	wantPlaces(t, "-f k --pod-security baseline", "hostNamespaces k/prod/kustomization.yaml:7")
}

func TestAChartIsJudgedWithItsValuesAndNeverEdited(t *testing.T) {
	t.Chdir(t.TempDir())
	template := "# A pod.\n" + strings.Replace(privilegedBase, "      containers:", "      hostPID: {{ .Values.hostPID }}\n      containers:", 1)
	hook := "apiVersion: v1\nkind: Pod\nmetadata: {name: test, annotations: {helm.sh/hook: test}}\nspec: {hostIPC: true, containers: [{name: a, image: a}]}\n"
	writeTree(t, map[string]string{
		"c/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0", "c/values.yaml": "hostPID: false", "c/templates/web.yaml": template, "c/templates/test.yaml": hook,
		"prod.yaml": "replicas: 2\nhostPID: true\n", "broken.yaml": "a: [", "piped.yaml": privilegedBase + "---\n# Source: c/templates/test.yaml\n" + hook, "written.yaml": hook,
	})
	wantPlaces(t, "-f c --pod-security baseline", "privileged c/templates/web.yaml:15")
	wantPlaces(t, "-f c --values prod.yaml --pod-security baseline", "hostNamespaces prod.yaml:2", "privileged c/templates/web.yaml:15")
	wantPlaces(t, "-f piped.yaml --pod-security baseline", "privileged piped.yaml:1")
	wantPlaces(t, "-f written.yaml --pod-security baseline", "hostNamespaces written.yaml:1")
	assay(t, "scan", "-f", "c", "--values", "broken.yaml").want(t, 2, "broken.yaml", "line 1")
	assay(t, "scan", "-f", "written.yaml", "--values", "prod.yaml").want(t, 2, "--values is for a Helm chart")
	assay(t, "fix", "-f", "c", "--pod-security", "baseline", "--write").want(t, 0, "a Helm chart makes the object")
	if now, _ := os.ReadFile("c/templates/web.yaml"); string(now) != template {
		t.Errorf("the template is now:\n%s", now)
	}
}

func TestAReleaseFromElsewhereIsAGapWherePodsAreJudged(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTree(t, map[string]string{"release.yaml": `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db, namespace: shop}
spec: {chart: {spec: {chart: postgres, sourceRef: {kind: HelmRepository, name: public}}}}
`, "policy.yaml": `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: named}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [helm.toolkit.fluxcd.io], apiVersions: ["*"], operations: [CREATE], resources: [helmreleases]}]}
  validations: [{expression: "object.metadata.name != ''"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: named}
spec: {policyName: named, validationActions: [Deny]}
`})
	assay(t, "scan", "-f", "release.yaml").want(t, 3, "HelmRelease shop/db", "helm pull", "--exclude-resource helmreleases")
	assay(t, "scan", "-f", "release.yaml", "-p", "policy.yaml").want(t, 0)
	result := scanJSON(t, "-f", "release.yaml", "--exclude-resource", "helmreleases")
	if len(result.Gaps) > 0 || !slices.Equal(result.Excluded, []string{"helmreleases.helm.toolkit.fluxcd.io"}) {
		t.Errorf("gaps %v, excluded %v", result.Gaps, result.Excluded)
	}
}
