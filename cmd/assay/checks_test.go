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
