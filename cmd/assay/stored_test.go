//go:build unix

package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
)

func deploymentOf(name, image, container string) string {
	return strings.Replace(Workload("Deployment", name, container), "app:1", image, 1)
}

// onDeployments is a bound policy with one validation.
func onDeployments(name, expression string) string {
	return Join(Validating(name, Rules("apps", "deployments"), expression), Binding(name, name, ""))
}

// listed gives some fields of each element of a list in a command's JSON, as sorted lines.
func (o output) listed(t *testing.T, list string, fields ...string) []string {
	t.Helper()
	var answer map[string]any
	if err := json.Unmarshal([]byte(o.stdout), &answer); err != nil {
		t.Fatal(err, o.stderr)
	}
	elements, _ := answer[list].([]any)
	var lines []string
	for _, element := range elements {
		var words []string
		for _, field := range fields {
			value := element
			for key := range strings.SplitSeq(field, ".") {
				object, _ := value.(map[string]any)
				value = object[key]
			}
			word, _ := value.(string)
			words = append(words, word)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Sort(lines)
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestPreviewJudgesTheFleetAndRecordsNothing(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	r.scan(deploymentOf("shop/cart, labels: {team: checkout}", "cart:latest", ""), deploymentOf("shop/web", "web:2", "env: [{name: MODE, value: debug}]"))
	r.args = append(r.args, "--cluster-uid", "v", "--cluster-name", "staging")
	r.scan(deploymentOf("shop/cart", "cart:dev", ""))
	r.url = testdb.Reader(t, r.url)
	const images = "object.spec.template.spec.containers.all(c, "
	current := File(t, onDeployments("tags", images+"!c.image.endsWith(':latest'))"))
	draft := File(t, onDeployments("pinned", images+"!c.image.endsWith(':dev'))"))

	previewed := r.ask("preview -o json -p "+current).want(t, 1)
	wantLines(t, previewed.listed(t, "findings", "cluster", "team", "resource.name"), "prod checkout cart")
	compared := r.ask("preview -o json -p " + draft + " --against " + current)
	wantLines(t, compared.listed(t, "findings", "cluster", "verdicts.current", "verdicts.draft"), "prod fail pass", "staging pass fail")
	r.ask("preview -p "+current+" --against "+current).want(t, 0)
	r.ask("preview --cluster staging -p "+current).want(t, 0)

	readsValues := File(t, onDeployments("modes", images+"c.?env.orValue([]).all(e, e.value != 'debug'))"))
	r.ask("preview -p "+readsValues).want(t, 3, "env[].value of deployments.apps is not stored")
	readsSecrets := File(t, Validating("hosts", Rules("", "secrets"), "true"), Binding("hosts", "hosts", ""))
	r.ask("preview -p "+readsSecrets).want(t, 3, "never stored")
	r.await(`SELECT count(*)::text FROM assay_v1.scans`, "2")
}

func TestImagesAreListedWithTheirTimes(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	web := deploymentOf("shop/web", "nginx@sha256:"+strings.Repeat("ab", 32), "")
	r.scan(deploymentOf("shop/cart, labels: {team: checkout}", "log4j-app:1", ""), web)
	before := r.now()
	r.scan(deploymentOf("shop/cart, labels: {team: checkout}", "log4j-app:2", ""), web)

	search := func(args string) []string {
		return r.ask("images -o json "+args).want(t, 0).listed(t, "images", "cluster", "team", "resource.name", "container", "image")
	}
	wantLines(t, search("--search LOG4J"), "prod checkout cart app log4j-app:1", "prod checkout cart app log4j-app:2")
	wantLines(t, search("--search log4j --at "+before), "prod checkout cart app log4j-app:1")
	wantLines(t, search("--search log4j --at "+r.now()), "prod checkout cart app log4j-app:2")
	wantLines(t, search("--search sha256:abab --team checkout"))
	r.ask("images --search sha256:abab").want(t, 0, "web")
	r.ask("findings --search log4j --category configuration").want(t, 0, "assay images --search", "Filtered by category: configuration; search: log4j")
	r.await(`SELECT image || ' ' || in_use || ' ' || (last_seen > first_seen) FROM assay_v1.images WHERE name = 'cart' OR last_seen > first_seen ORDER BY name, image`,
		"log4j-app:1 false false", "log4j-app:2 true false", "nginx@sha256:"+strings.Repeat("ab", 32)+" true true")
}

func TestTheAccessReviewShowsWhoGainedAndLostARight(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--builtin", "rbac")
	r.scan(admins("ada", "bob"))
	start := r.now()
	r.scan(admins("ada", "bob", "visitor"))
	during := r.now()
	r.scan(admins("ada", "carol"))

	holders := func(args string) []string {
		return r.ask("access -o json "+args).want(t, 0).listed(t, "access", "subject.name", "right")
	}
	wantLines(t, holders(""), "ada everything", "carol everything")
	wantLines(t, holders("--at "+during), "ada everything", "bob everything", "visitor everything")
	changes := r.ask("access -o json --since "+start).want(t, 0).listed(t, "changes", "subject.name", "change")
	wantLines(t, changes, "bob lost", "carol gained", "visitor gained", "visitor lost")
	r.ask("access -o csv").want(t, 0, "carol", "admins", "cluster-admin")
	r.ask("who-can list secrets --stored prod --at "+during).want(t, 0, "visitor")
}

func TestTheTimelineShowsTheFieldsThatChanged(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline")
	const name = "shop/cart, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: store, meta.helm.sh/release-namespace: shop}"
	r.scan(deploymentOf(name, "cart:1", "securityContext: {privileged: false}, args: [first-argument]"))
	r.scan(deploymentOf(name, "cart:2", Privileged+", args: [second-argument]")).want(t, 1)
	wantLines(t, r.ask("findings -o json").listed(t, "findings", "origin.source.namespace", "origin.source.name"), "shop store")
	r.scan(deploymentOf(name, "cart:3", "args: [second-argument]")).want(t, 0)

	timeline := r.ask("timeline deployment/cart -n shop").want(t, 0, "securityContext.privileged", "cart:1", "cart:2", "cart:3")
	if strings.Contains(timeline.stdout, "-argument") {
		t.Errorf("it shows a withheld value:\n%s", timeline.stdout)
	}
}

func TestQuestionsWithoutObjectsSayWhy(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "--pod-security", "baseline", "--no-store-objects")
	questions := []string{"scan --stored prod", "paths --stored prod", "readiness --stored prod", "who-can get pods --stored prod", "images", "access", "preview --pod-security baseline"}
	r.scan(Pod("shop/a", Privileged)).want(t, 1)
	without := r.now()
	for _, question := range questions {
		r.ask(question).want(t, 2, "no objects on record")
	}
	r.await(`SELECT count(*)::text FROM assay.object`, "0")
	r.args = r.args[:2]
	r.scan(Pod("shop/a", Privileged)).want(t, 1)
	for _, question := range questions {
		r.ask(question+" --at "+without).want(t, 2, "kept only from 20")
	}
	r.ask("scan --stored porod").want(t, 2, `--stored: no active cluster is named "porod"`)
	r.ask("scan --stored prod --pod-security baseline").want(t, 1, "privileged")
	r.ask("explain pod/a -n shop --stored prod --pod-security baseline").want(t, 0, "privileged")
	r.args = append(r.args, "--no-store-objects")
	r.scan(Pod("shop/a", Privileged)).want(t, 1)
	r.ask("images").want(t, 3, "may still run")
}
