package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/scantest"
)

const exposedAdministrator = `
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {type: LoadBalancer, selector: {app: a}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web}, roleRef: {kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: ServiceAccount, namespace: shop, name: default}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owner, namespace: shop}, roleRef: {kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: User, name: "=ada\e[2J"}]}`

func TestPathsAndWhoCan(t *testing.T) {
	file := scantest.File(t, exposedAdministrator, scantest.Workload("Deployment", "shop/web", ""))
	broken := scantest.File(t, "apiVersion: v1\nkind: Service\nmetadata: [")
	for _, c := range []struct {
		args       string
		code       int
		has, lacks string
	}{
		{"paths", 0, "ClusterRoleBinding web gives ServiceAccount shop/default the ClusterRole cluster-admin.", "\x1b"},
		{"paths --from deploy/web -n shop", 0, "Deployment shop/web reaches cluster-admin", "ada"},
		{"paths --from sa/shop/default --to secrets", 0, "ServiceAccount shop/default reaches every Secret", "Deployment"},
		{"paths -o csv", 0, `Deployment,shop,web,exposed,cluster-admin,"load-balancer, token, grant"`, ",=ada"},
		{"paths -o json", 0, `"status": "complete"`, "null"},
		{"paths -o json -f " + broken, 3, `"status": "partial"`, "complete"},
		{"paths -n shpo", 3, "no such namespace", "reaches"},
		{"paths --from deploy/wbe", 2, `found no deploy named "wbe"`, "reaches"},
		{"paths --to root", 2, "not a goal", "reaches"},
		{"who-can patch deploy", 0, "ServiceAccount shop/default", "ada"},
		{"who-can create pods/exec web -n shop", 0, "RoleBinding shop/owner", "\x1b"},
		{"who-can patch namespaces shop", 0, "RoleBinding shop/owner", "warning"},
		{"who-can get nodes -n shop", 0, "cluster-wide", "ada"},
		{"who-can impersonate users -n shop", 0, "cluster-wide", "ada"},
		{"who-can get secretz", 0, "not a known resource", "ada"},
		{"who-can patch deployments/scale.apps", 2, "the group comes before", "SUBJECT"},
		{"who-can get secrets -o json -f " + broken, 3, `"status": "partial"`, "complete"},
	} {
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), append(strings.Fields(c.args), "-f", file), nil, &stdout, &stderr)
		output := stdout.String() + stderr.String()
		if code != c.code || !strings.Contains(output, c.has) || strings.Contains(output, c.lacks) {
			t.Errorf("assay %s exits %d, want %d, with %q and without %q:\n%s", c.args, code, c.code, c.has, c.lacks, output)
		}
		if strings.Contains(c.args, "json") && !json.Valid(stdout.Bytes()) {
			t.Errorf("assay %s writes no JSON:\n%s", c.args, &stdout)
		}
	}
}
