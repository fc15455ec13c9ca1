package gatekeeper_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
)

func expansion(name, from, source, to, more string) string {
	group, kind, _ := strings.Cut(from, "/")
	toGroup, toKind, _ := strings.Cut(to, "/")
	return Object("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", name, fmt.Sprintf(
		"spec: {applyTo: [{groups: [%q], versions: [v1], kinds: [%s]}], templateSource: %s, generatedGVK: {group: %q, version: v1, kind: %s}, %s}",
		group, kind, source, toGroup, toKind, more))
}

func deployments(more string) string {
	return expansion("workloads", "apps/Deployment", "spec.template", "/Pod", more)
}

func noPrivileged(match string) string {
	return Rego("c", `violation[{"msg": msg}] {
		input.review.object.spec.containers[_].securityContext.privileged
		not input.review.object.status.phase == "Succeeded"
		msg := sprintf("%v %v", [input.review.kind.kind, input.review.object.metadata.name])
	}`, "match: {kinds: [{apiGroups: [''], kinds: [Pod]}], "+match+"}")
}

func TestSourceChoosesBetweenObjectsAndWhatTheyExpandInto(t *testing.T) {
	objects := []string{
		Namespace("a", "env: prod"), Namespace("b", ""), Pod("a/bare", Privileged),
		Workload("Deployment", "a/web", Privileged), Workload("Deployment", "b/Web", Privileged), Workload("Deployment", "a/fine", ""),
	}
	const pod, a, b = "c Pod a/bare", "c Deployment a/web", "c Deployment b/Web"
	for match, want := range map[string][]string{
		"":                                       {pod, a, b},
		"source: Original":                       {pod},
		"source: Generated":                      {a, b},
		"excludedNamespaces: [a]":                {b},
		"name: web-pod":                          {a, b},
		"labelSelector: {matchLabels: {app: a}}": {a, b},
		"namespaceSelector: {matchLabels: {env: prod}}": {pod, a},
	} {
		t.Run(match, func(t *testing.T) { Want(t, Scan(t, Join(noPrivileged(match), deployments("")), objects...), want...) })
	}
	alone := Policy(t, Scan(t, noPrivileged("source: Generated"), objects...), "c")
	if alone.State != finding.NotAuditable || !strings.Contains(alone.Reason, "no ExpansionTemplate") {
		t.Errorf("without an ExpansionTemplate it is %s: %s", alone.State, alone.Reason)
	}
}

func TestAnImpliedViolationNamesItsTemplatesAndTakesTheirAction(t *testing.T) {
	chain := Join(noPrivileged(""), expansion("crons", "batch/CronJob", "spec.jobTemplate", "batch/Job", ""),
		expansion("jobs", "batch/Job", "spec.template", "/Pod", "enforcementAction: warn"))
	cronJob := func(name string) string {
		return Object("batch/v1", "CronJob", name, "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: app, "+Privileged+"}]}}}}}")
	}
	result := Scan(t, chain, cronJob("a"), cronJob("b"))
	Want(t, result, "c CronJob default/a", "c CronJob default/b")
	for _, f := range result.Findings {
		if want := "[Implied by crons] [Implied by jobs] Pod " + f.Resource.Name + "-job-pod"; f.Message != want || f.Severity != finding.Medium {
			t.Errorf("%s: %s, want medium: %s", f.Severity, f.Message, want)
		}
	}
}

func TestCELJudgesTheImpliedObjectAsItsOwnKind(t *testing.T) {
	policies := celTemplate("", "object.kind != 'Pod' || object.metadata.ownerReferences[0].name == 'trusted' || namespaceObject.metadata.name == 'free'")
	Want(t, Scan(t, Join(policies, deployments("")), Workload("Deployment", "a/web", ""), Workload("Deployment", "a/trusted", ""), Workload("Deployment", "free/web", "")),
		"c Deployment a/web")
}

func TestWhatCannotBeExpandedOrMatchedIsNeverClean(t *testing.T) {
	rollouts := expansion("rollouts", "example.com/Rollout", "spec.template", "/Pod", "")
	bare := func(name string) string { return Object("example.com/v1", "Rollout", name, "spec: {}") }
	Want(t, Scan(t, Join(noPrivileged("excludedNamespaces: [b]"), rollouts), bare("a/r"), bare("b/r"), Pod("a/p", "")), "c Rollout a/r!")
	result := Scan(t, Join(noPrivileged("namespaceSelector: {matchLabels: {env: prod}}"), deployments("")), Workload("Deployment", "a/web", Privileged))
	if len(result.Gaps) != 1 || result.Gaps[0].Subject != "namespace a" {
		t.Errorf("gaps = %v", result.Gaps)
	}
}

func TestABrokenExpansionTemplateIsRefused(t *testing.T) {
	for text, policies := range map[string]string{
		"leads back":          Join(deployments(""), expansion("back", "/Pod", "spec", "apps/Deployment", "")),
		"spec.templateSource": expansion("e", "apps/Deployment", "''", "/Pod", ""),
		"spec.applyTo":        strings.Replace(deployments(""), "versions: [v1], ", "", 1),
		"spec.generatedGVK":   strings.Replace(deployments(""), ", kind: Pod", "", 1),
		"unknown field":       deployments("action: warn"),
		"none of deny":        deployments("enforcementAction: block"),
	} {
		Refused(t, policies, "given.yaml:1: ExpansionTemplate", text)
	}
}
