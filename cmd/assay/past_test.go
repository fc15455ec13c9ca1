//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/report"
)

// repository records scans of files that a test rewrites.
type repository struct {
	*recorded
	objects, policies string
	args              []string
}

func newRepository(t *testing.T, args ...string) *repository {
	return &repository{newDatabase(t), File(t, ""), File(t, Native("AuditException", "none", "policies: [none], reason: r, permanent: true")), args}
}

func (r *repository) scan(objects ...string) output {
	r.t.Helper()
	Write(r.t, r.objects, objects...)
	return assay(r.t, slices.Concat([]string{"scan", "-f", r.objects, "-p", r.policies, "--database-url", r.url, "--cluster-uid", "u", "--cluster-name", "prod"}, r.args)...)
}

func (r *repository) ask(args string) output {
	r.t.Helper()
	return assay(r.t, append(strings.Fields(args), "--database-url", r.url)...)
}

func (r *repository) now() string {
	return r.query(`SELECT to_char(clock_timestamp() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`)[0]
}

func admins(users ...string) string {
	subjects := "{kind: User, name: " + strings.Join(users, "}, {kind: User, name: ") + "}"
	return Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "admins", "roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: ["+subjects+"]")
}

func TestAReportForAPastMomentNeverChanges(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--builtin", "rbac")
	r.scan(admins("ada")).want(t, 1)
	at := r.now()
	questions := []string{"report --framework cis -o json", "report --framework cis -o html", "coverage -o json", "exceptions -o csv", "time-to-fix --by cluster"}
	for _, format := range report.FormatNames() {
		questions = append(questions, "findings -o "+format)
	}
	answers := func() (texts []string) {
		for _, question := range questions {
			texts = append(texts, r.ask(question+" --cluster prod --at "+at).stdout)
		}
		return texts
	}
	before := answers()
	r.scan(admins("ada", "mallory")).want(t, 1, "0 opened, 0 closed")
	r.args = append(r.args, "--cluster-name", "renamed")
	r.scan(Namespace("empty", "")).want(t, 0, "Recorded for renamed")
	r.ask("cluster retire renamed --force").want(t, 0)
	for i, after := range answers() {
		if after != before[i] || after == "" || strings.Contains(after, "mallory") {
			t.Errorf("%s gave\n%s\nand later\n%s", questions[i], before[i], after)
		}
	}
	r.await(`SELECT DISTINCT cluster FROM assay_v1.findings_at('`+at+`')`, "prod")
}

func TestChangingADeadlineLeavesThePastAsItWas(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	r.scan(Pod("shop/a", Privileged)).want(t, 1)
	lenient := r.now()
	r.ask("deadlines critical=1s").want(t, 0)
	r.await(`SELECT overdue::text FROM assay_v1.open_findings`, "true")
	strict := r.now()
	r.ask("deadlines critical=none").want(t, 0)
	for at, overdue := range map[string]string{lenient: "0", strict: "1", r.now(): "0"} {
		r.await(`SELECT count(*)::text FROM assay_v1.findings_at('`+at+`') WHERE overdue`, overdue)
		r.await(`SELECT sum(overdue)::text FROM assay_v1.time_to_fix('2020-01-01', '`+at+`')`, overdue)
	}
	r.ask("findings --overdue --at "+strict).want(t, 0, "1 finding:")
}

func TestANewItemIsAnEvent(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	pod := func(containers ...string) string {
		return Object("v1", "Pod", "shop/a", "spec: {containers: [{image: a, "+Privileged+", name: "+strings.Join(containers, "}, {image: a, "+Privileged+", name: ")+"}]}")
	}
	r.args = append(r.args, "-o", "json")
	first := r.scan(pod("app")).want(t, 1).stdout
	var found struct{ Findings []struct{ Items []string } }
	if err := json.Unmarshal([]byte(first), &found); err != nil {
		t.Fatal(err)
	}
	pinned, _ := json.Marshal(found.Findings[0].Items)
	Write(t, r.policies, Native("AuditException", "agent", "policies: [pod-security], reason: r, permanent: true, items: "+string(pinned)))
	r.scan(pod("app")).want(t, 0)
	since := r.now()
	r.scan(pod("app", "debug")).want(t, 1, "agent no longer covers 1 finding")
	r.ask("diff --since "+since).want(t, 0, "Gained items (1)", "now also", "debug")
	r.ask("timeline pod/a").want(t, 0, "grew", "debug", "exception agent no longer applies")
	r.ask("exceptions --review").want(t, 0, "agent prod outgrown")

	withoutItems := strings.Replace(first, `"items":`, `"unknown":`, 1)
	for baseline, code := range map[string]int{first: 1, withoutItems: 0} {
		assay(t, "scan", "-f", r.objects, "--pod-security", "baseline", "--baseline", File(t, baseline)).want(t, code)
	}
}

func TestABaselineTakesOnlyAMemberForItsSeries(t *testing.T) {
	t.Parallel()
	series := File(t, Pod("ci/web-x2456, uid: u, generateName: web-", Privileged))
	for name, code := range map[string]int{"web-bcdfg": 0, "web-debug": 1} {
		baseline := assay(t, "scan", "--pod-security", "baseline", "-o", "json", "-f", File(t, Pod("ci/"+name, Privileged))).stdout
		assay(t, "scan", "--pod-security", "baseline", "-f", series, "--baseline", File(t, baseline)).want(t, code)
	}
}

func TestAnExceptionEndsWhenItExpiresAndNotAtTheNextScan(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	expires := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	Write(t, r.policies, Native("AuditException", "soon", "policies: [pod-security], reason: r, expires: '"+expires.Format(time.RFC3339)+"'"))
	r.scan(Pod("a", Privileged)).want(t, 0)
	r.ask("findings").want(t, 0, "1 excepted")
	// The record is aged by two hours in place of a wait.
	for _, change := range []string{
		"open_span SET exception_expires = exception_expires - i, since = since - i, opened_at = opened_at - i", "exception SET expires_at = expires_at - i",
		"tally SET at = at - i",
	} {
		r.query(`UPDATE assay.` + change + ` FROM (SELECT interval '2h' AS i) shift RETURNING ''`)
	}
	r.ask("findings").want(t, 0, "1 finding: 1 critical")
	r.ask("report --framework pod-security").want(t, 0, "failed 1 baseline/privileged")
	r.ask("timeline pod/a").want(t, 0, "exception soon expired")
	r.ask("time-to-fix").want(t, 0, "critical 0 - - 1")
	for _, source := range []string{
		"open_findings", "findings", "findings_at(now())", "trend(now(), now(), '1h')", "trend_slice(now(), now(), '1h', by => 'team')",
	} {
		r.await(`SELECT sum(excepted::int)::text FROM assay_v1.`+source, "0")
	}
	r.await(`SELECT sum(excepted)::text FROM assay_v1.trend(now() - interval '90m', now() - interval '90m', '1h')`, "1")
}

func TestPoliciesOfOneNameAndTwoKindsAreToldApart(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	twins := Join(Validating("twin", Rules("", "configmaps"), "false"), Native("AuditPolicy", "twin", "match: {kinds: [{kinds: [ConfigMap]}]}, rules: [{name: r, expression: 'false'}]"))
	except := func(name string) string {
		return Native("AuditException", "e", fmt.Sprintf("policies: [%s], reason: r, permanent: true", name))
	}
	Write(t, r.policies, twins, except("twin"))
	r.scan(ConfigMap("a", "")).want(t, 1, "2 findings", "write AuditPolicy/twin or ValidatingAdmissionPolicy/twin")
	r.ask("findings -o sarif").want(t, 0, `"AuditPolicy/twin/r"`)
	r.ask("trend --by policy").want(t, 0, "AuditPolicy/twin 1")
	r.ask("findings --policy AuditPolicy/twin").want(t, 0, "1 finding:", "Complete")
	r.ask("time-to-fix --policy AuditPolicy/twin --by policy").want(t, 0, "AuditPolicy/twin 0 - - 1")
	Write(t, r.policies, twins, except("AuditPolicy/twin"))
	r.scan(ConfigMap("a", "")).want(t, 1, "1 finding:", "1 excepted")
}

func TestARuleFindsItsInstances(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--builtin", "clusterclass")
	class := Object("cluster.x-k8s.io/v1beta2", "ClusterClass", "a/c", "spec: {patches: [{name: p, definitions: [{jsonPatches: [{op: add, path: /x, value: 1}]}]}]}")
	r.scan(class).want(t, 1)
	instance := r.query(`SELECT instance FROM assay_v1.open_findings WHERE rule = 'path'`)[0]
	for _, rule := range []string{"path", "path:" + instance} {
		assay(t, "findings", "--database-url", r.url, "--rule", rule).want(t, 0, "1 finding:", "Complete")
	}
}
