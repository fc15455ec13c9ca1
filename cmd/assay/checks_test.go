//go:build unix

package main

import (
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestAnEarlierTargetVersionFixesNothing(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	scan := func(target, mended string) output {
		objects := File(t, Object("policy/v1beta1", "PodDisruptionBudget", "kept", ""), Object(mended, "CronJob", "mended", ""))
		return assay(t, "scan", "-f", objects, "--builtin", "upgrade", "--target-version", target, "--database-url", db.url, "--cluster-name", "git")
	}
	scan("1.30", "batch/v1beta1")
	db.spans("kept open", "mended open")
	scan("1.30", "batch/v1")
	db.spans("kept open", "mended fixed")
	scan("1.24", "batch/v1")
	db.spans("kept out_of_scope", "mended fixed")
}

func TestImagesOfCustomWorkloadsAreListed(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	r.scan(
		Object("argoproj.io/v1alpha1", "Rollout", "shop/web", "spec: {template: {spec: {containers: [{name: app, image: 'web:1'}]}}}"),
		Object("serving.knative.dev/v1", "Service", "shop/hook", "spec: {template: {spec: {containers: [{image: 'hook:1'}]}}}"),
		Object("example.com/v1", "Training", "shop/model", "spec: {workers: [{pod: {containers: [{name: worker, image: 'train:1'}]}}]}"))
	wantLines(t, r.ask("images -o json").want(t, 0).listed(t, "images", "resource.name", "container", "image"),
		"hook user-container hook:1", "model worker train:1", "web app web:1")
}

func TestWhatAChartGeneratesIsNoPlainSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTree(t, map[string]string{
		"c/Chart.yaml":  "{apiVersion: v2, name: c, version: 1.0.0}",
		"c/values.yaml": "password: hunter2",
		"c/templates/secret.yaml": `{{- $cert := genSignedCert "web" nil (list "web") 1 (genCA "ca" 1) }}
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {tls.crt: {{ b64enc $cert.Cert }}, tls.key: {{ b64enc $cert.Key }}, api-key: {{ genPrivateKey "rsa" | b64enc }}}
stringData: {url: "postgres://app:{{ randAlphaNum 16 }}@db", token: {{ uuidv4 }}, password: {{ .Values.password }}}
`,
	})
	findings := scanJSON(t, "-f", "c", "--builtin", "workloads").Findings
	if len(findings) != 1 {
		t.Fatalf("there are %d findings", len(findings))
	}
	wantLines(t, findings[0].Items, "password")
}
