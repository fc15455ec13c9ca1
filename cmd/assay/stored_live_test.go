//go:build unix

package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// randomChange applies or deletes a workload with its pods, or an object that other checks look at.
func randomChange(t *testing.T, plane *controlplane.ControlPlane, random *rand.Rand, namespace string) {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := oneOf("a", "b", "c")
	full := namespace + "/" + name
	container := oneOf("", Privileged+", ", "securityContext: {runAsUser: 0}, ", "ports: [{containerPort: 80, hostPort: 80}], ") +
		oneOf("", "env: [{name: MODE, value: debug}]", "env: [{name: MODE, value: quiet}]", "env: [{name: DB_PASSWORD, value: Xk29fjq7Lp}]", "args: [--debug]")
	var objects string
	switch random.IntN(6) {
	case 0:
		objects = Object("v1", "Service", full, "spec: {type: "+oneOf("ClusterIP", "LoadBalancer")+", selector: {app: "+oneOf("a", "none")+"}, ports: [{port: 80}]}")
	case 1:
		objects = Object("rbac.authorization.k8s.io/v1", "RoleBinding", full,
			"roleRef: {kind: ClusterRole, name: "+oneOf("cluster-admin", "view")+"}, subjects: [{kind: ServiceAccount, name: default}]")
	case 2:
		objects = Pod(full, container)
	default:
		objects = strings.Replace(Workload("ReplicaSet", full, container), "app:1", oneOf("app:1", "app:latest"), 1)
	}
	remove := func(objects string) {
		if err := plane.Delete(t.Context(), objects); err != nil && !apierrors.IsNotFound(err) {
			t.Fatal(err)
		}
	}
	remove(objects)
	if random.IntN(5) == 0 {
		return
	}
	plane.MustApply(t, objects)
	if !strings.Contains(objects, "kind: ReplicaSet") {
		return
	}
	set, err := plane.Client.AppsV1().ReplicaSets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, suffix := range []string{"bcdfg", "hjklm", "npqrs"} {
		pod := Pod(fmt.Sprintf("%s-%s, generateName: %s-, labels: {app: a}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[3]s, uid: %s, controller: true}]",
			full, suffix, name, set.UID), oneOf(container, container, container, Privileged))
		remove(pod)
		plane.MustApply(t, pod)
	}
}

// verdicts has a line for each failure of a policy.
func verdicts(result *finding.Result, policy string) []string {
	var lines []string
	for _, f := range result.Findings {
		if f.Policy == policy {
			lines = append(lines, fmt.Sprint(f.Fingerprint, f.Rule, f.Resource, f.Result, f.Severity, f.Pods, f.Items))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestStoredObjectsGiveTheLiveVerdictOrAGap(t *testing.T) {
	t.Parallel()
	const namespace = "stored-verdicts"
	plane := shared.Get(t)
	db := newDatabase(t)
	plane.MustApply(t, Join(Namespace(namespace, ""), Object("v1", "ServiceAccount", namespace+"/default", "")))
	onPods := func(name, expression string) string {
		return Join(Validating(name, Rules("", "pods"), expression), Binding(name, name, ""))
	}
	const pods = "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}"
	policies := File(t,
		onPods("tags", "object.spec.containers.all(c, !c.image.endsWith(':latest'))"),
		onPods("variables", "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'MODE'))"),
		Rego("ports", `violation[{"msg": "host port"}] { input.review.object.spec.containers[_].ports[_].hostPort }`, pods),
		onPods("values", "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.value != 'debug'))"),
		onPods("names", "!object.metadata.name.endsWith('npqrs')"),
		onPods("phases", "object.status.phase != 'Pending'"),
		Rego("arguments", `violation[{"msg": "debug"}] { input.review.object.spec.containers[_].args[_] == "--debug" }`, pods))
	audit := []string{"-p", policies, "--pod-security", "restricted", "--builtin", "all", "--database-url", db.url}
	readsWithheld := []string{"values", "names", "phases", "arguments", "plain-credentials"}

	random := rand.New(rand.NewPCG(17, 1))
	live := map[string]*finding.Result{}
	for range 8 {
		for range 3 {
			randomChange(t, plane, random, namespace)
		}
		result := scanJSON(t, slices.Concat(audit, []string{"-n", namespace, "--kubeconfig", plane.Kubeconfig, "--cluster-name", "prod"})...)
		live[(&repository{recorded: db}).now()] = result
	}
	equal, gaps := 0, 0
	for at, want := range live {
		got := scanJSON(t, slices.Concat(audit, []string{"--stored", "prod", "--at", at})...)
		for _, policy := range want.Policies {
			kept, wanted := verdicts(got, policy.Name), verdicts(want, policy.Name)
			hasGap := slices.ContainsFunc(got.Gaps, func(gap finding.Gap) bool { return gap.Subject == "policy "+policy.Name })
			switch {
			case slices.Equal(kept, wanted):
				equal += len(kept)
			case hasGap && slices.Contains(readsWithheld, policy.Name) && got.Status == finding.Partial:
				gaps++
			default:
				t.Errorf("%s at %s gave\n%q\nand from stored objects\n%q\nwith the gaps %v", policy.Name, at, wanted, kept, got.Gaps)
			}
			for _, f := range got.Findings {
				if !slices.ContainsFunc(want.Findings, func(w *finding.Finding) bool { return w.Fingerprint == f.Fingerprint }) {
					t.Fatalf("only stored objects give %+v", f)
				}
			}
		}
	}
	if equal < 100 || gaps < 10 {
		t.Errorf("the changes try too little: %d equal verdicts and %d gaps", equal, gaps)
	}
}

func TestNoCredentialIsStored(t *testing.T) {
	t.Parallel()
	const secret = "Zq8planted4Xw"
	plane := shared.Get(t)
	db := newDatabase(t)
	annotations := ", annotations: {kubectl.kubernetes.io/last-applied-configuration: '{\"a\": \"$S\"}', example.com/token: $S, " +
		"example.com/database: 'postgres://app:$S@db/app', example.com/notes: '$S " + strings.Repeat("and so on ", 30) + "'}"
	probe := "{httpGet: {port: 80, httpHeaders: [{name: X-Key, value: $S}]}}"
	container := "env: [{name: GREETING, value: $S}], command: [run, $S], args: [$S], livenessProbe: " + probe +
		", readinessProbe: {exec: {command: [$S]}}, lifecycle: {preStop: " + probe + ", postStart: {exec: {command: [$S]}}}"
	podSpec := "{restartPolicy: Never, containers: [{name: app, image: kept-image, " + container + "}], initContainers: [{name: first, image: i, args: [$S]}]}"
	plane.MustApply(t, Join(Namespace("planted", ""), Object("v1", "ServiceAccount", "planted/default", ""),
		CRD("planted.example.com", "v1", "Widget", "widgets", "Namespaced"), CRD("planted.example.com", "v1", "Gadget", "gadgets", "Namespaced")))
	plane.MustApply(t, strings.ReplaceAll(Join(
		Object("v1", "Secret", "planted/a"+annotations, "stringData: {a: $S}"),
		Object("v1", "ConfigMap", "planted/a"+annotations, "data: {a: $S}, binaryData: {b: "+base64.StdEncoding.EncodeToString([]byte(secret))+"}"),
		Object("v1", "Pod", "planted/a"+annotations, "spec: "+podSpec),
		Workload("Deployment", "planted/a"+annotations, container),
		Object("batch/v1", "CronJob", "planted/a", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {name: a"+annotations+"}, spec: "+podSpec+"}}}}"),
		Object("planted.example.com/v1", "Widget", "planted/a"+annotations, "spec: {anything: $S}"),
		Object("planted.example.com/v1", "Gadget", "planted/a"+annotations, "spec: {colour: kept-colour, password: $S, env: [{name: A, value: $S}]}"),
	), "$S", secret))
	var policies []string
	for resource, group := range map[string]string{"secrets": "", "configmaps": "", "widgets": "planted.example.com"} {
		policies = append(policies, Validating(resource, Rules(group, resource), "string(object.metadata.name) != 'a' || object == null"), Binding(resource, resource, ""))
	}
	assay(t, "scan", "-n", "planted", "--kubeconfig", plane.Kubeconfig, "--database-url", db.url, "--builtin", "all", "--pod-security", "restricted",
		"-p", File(t, policies...), "--include-resource", "secrets", "--store-resource", "gadgets.planted.example.com").want(t, 1)
	wantLines(t, db.query(`SELECT kind FROM assay.object WHERE namespace = 'planted' AND name = 'a' ORDER BY kind`),
		"ConfigMap", "CronJob.batch", "Deployment.apps", "Gadget.planted.example.com", "Pod", "Widget.planted.example.com")

	everything := strings.Join(bodies(t, db), "\n")
	for _, table := range db.query(`SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'assay'::regnamespace AND relkind = 'r'`) {
		everything += strings.Join(db.query(`SELECT t::text FROM `+table+` t`), "\n")
	}
	for _, kept := range []string{"kept-image", "kept-colour", "GREETING"} {
		if !strings.Contains(everything, kept) {
			t.Errorf("the search cannot find even %s", kept)
		}
	}
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret)), fmt.Sprintf("%x", secret)} {
		if i := strings.Index(everything, form); i >= 0 {
			t.Errorf("the database holds %q", everything[max(0, i-200):i+len(form)])
		}
	}
}

// bodies gives the stored objects, decompressed.
func bodies(t *testing.T, db *recorded) []string {
	decompressor := stored.NewDecompressor()
	defer decompressor.Close()
	rows, _ := db.conn.Query(t.Context(), `SELECT body FROM assay.object`)
	texts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		body, err := decompressor.DecodeAll(row.RawValues()[0], nil)
		return string(body), err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}
