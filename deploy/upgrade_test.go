package deploy_test

import (
	"slices"
	"strings"
	"testing"
)

// releasedChart is the chart of version 0.1. It must never be made again: it stands for users' installations.
const releasedChart = "deploy/testdata/assay-0.1.0.tgz"

// releasedValues are a user's values for that chart.
const releasedValues = `
image: {repository: registry.invalid/assay}
replicas: 2
policies: {podSecurity: restricted, builtin: [workloads, rbac]}
exceptions:
  agents: {policies: [pod-security], reason: They need the host., owner: platform, expires: "2030-06-30"}
service: {port: 80}
`

func TestUpgradeFromTheReleasedChart(t *testing.T) {
	const namespace = "upgrade"
	restrictedNamespace(t, namespace)
	shell := clusterShell(t, namespace)
	shell.Write("values.yaml", releasedValues)
	shell.Run(`kubectl delete --ignore-not-found -f deploy/helm/assay/crds; helm install assay ` + releasedChart + ` -n "$NAMESPACE" -f values.yaml`)
	const exception = `{apiVersion: kubeassay.io/v1alpha1, kind: AuditException, metadata: {name: kept}, spec: {policies: [a], reason: b, permanent: true}}`
	shared.Get(t).MustApply(t, exception)
	defer shared.Get(t).MustDelete(t, exception)
	const credentials = `kubectl -n "$NAMESPACE" get secret assay-postgres assay-token -o jsonpath='{.items[*].data}'`
	credentialsBefore, before := shell.Run(credentials), podSpecs(t, namespace)["assay"].Containers[0]

	// --reuse-values gives the new templates none of the new defaults.
	shell.Run(`helm upgrade assay deploy/helm/assay -n "$NAMESPACE" --reuse-values --dry-run=server`)
	shell.Run(recipe(t, "upgrading.md", "helm upgrade"))

	shell.Run(`kubectl patch auditexception kept --type=merge -p '{"spec": {"items": ["new in this schema"]}}'`)
	if items := shell.Run(`kubectl get auditexception kept -o jsonpath='{.spec.items}'`); items == "" {
		t.Error("the cluster still has the old schema")
	}
	if shell.Run(credentials) != credentialsBefore {
		t.Error("a credential changed")
	}
	admitPods(t, namespace, 2)
	specs := podSpecs(t, namespace)
	after := specs["assay"].Containers[0]
	if after.Image == before.Image || !strings.HasPrefix(after.Image, "registry.invalid/assay:") {
		t.Errorf("the image was %s, and is %s", before.Image, after.Image)
	}
	for _, arg := range before.Args {
		if !slices.Contains(after.Args, arg) {
			t.Errorf("the pod lost %s", arg)
		}
	}
	if image := specs["assay-postgres"].Containers[0].Image; !strings.HasPrefix(image, "docker.io/library/postgres:17.") {
		t.Errorf("a volume of Postgres 17 gets %s", image)
	}
}
