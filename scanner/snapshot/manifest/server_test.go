package manifest_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// The admission plugins that add to objects are off, as files get only defaults.
var shared = controlplane.Shared{Options: controlplane.Options{APIServerFlags: []string{
	"--disable-admission-plugins=ServiceAccount,Priority,DefaultTolerationSeconds,StorageObjectInUseProtection", "--runtime-config=api/all=true",
}}}

func TestTheTableOfKindsAgreesWithDiscovery(t *testing.T) {
	live, err := cluster.New(shared.Get(t).Config, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	served, err := live.Discover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	known, _ := Source(Pod("a", "")).Discover(t.Context())
	for _, want := range served.Catalog.Types {
		if got := known.Catalog.Kind(want.Group, want.Kind); got == nil || got.Resource != want.Resource || got.Namespaced != want.Namespaced {
			t.Errorf("we have %+v for %+v", got, want)
		}
	}
}

func TestDefaultsAreTheServers(t *testing.T) {
	const pod = `{hostNetwork: true, serviceAccountName: sa, initContainers: [{name: i, image: "i@sha256:0000000000000000000000000000000000000000000000000000000000000000"}],
		containers: [{name: a, image: "example.com:5000/a", ports: [{containerPort: 80}], resources: {limits: {cpu: 0.0001, memory: 1Gi}, requests: {memory: 1Mi}},
			env: [{name: N1, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], livenessProbe: {httpGet: {port: 80}}, readinessProbe: {grpc: {port: 80}},
			lifecycle: {preStop: {httpGet: {port: 80}}}}, {name: b, image: "b:1"}],
		volumes: [{name: a}, {name: b, hostPath: {path: /}}, {name: c, secret: {secretName: s}}, {name: d, configMap: {name: c}},
			{name: e, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name}}]}}]}},
			{name: f, ephemeral: {volumeClaimTemplate: {spec: ` + claim + `}}}]}`
	const template = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: " + pod + "}"
	const once = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"
	const hook = "webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: s, namespace: x}}, " +
		"rules: [{apiGroups: [none], apiVersions: [v1], operations: [CREATE], resources: [x]}]}]"
	plane := shared.Get(t)
	for _, text := range []string{
		Object("v1", "Pod", "a", "spec: "+pod), Object("apps/v1", "Deployment", "a", "spec: {"+template+"}"), Object("apps/v1", "DaemonSet", "a", "spec: {"+template+"}"),
		Object("apps/v1", "ReplicaSet", "a", "spec: {"+template+"}"),
		Object("apps/v1", "StatefulSet", "a", "spec: {"+template+", volumeClaimTemplates: [{metadata: {name: v}, spec: "+claim+"}]}"),
		Object("v1", "ReplicationController", "a", "spec: {template: {metadata: {labels: {a: b}}, spec: "+pod+"}}"),
		Object("batch/v1", "Job", "a", "spec: {manualSelector: true, selector: {matchLabels: {a: b}}, "+strings.Replace(once, "{spec", "{metadata: {labels: {a: b}}, spec", 1)+"}"),
		Object("batch/v1", "CronJob", "a", "spec: {schedule: '@daily', jobTemplate: {spec: {"+once+"}}}"),
		Object("v1", "Service", "a", "spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, nodePort: 30080}]}"),
		Object("v1", "Service", "b", "spec: {type: ExternalName, externalName: example.com}"),
		Object("v1", "Secret", "a", "stringData: {k: v}"), Object("v1", "PersistentVolumeClaim", "a", "spec: "+claim),
		Object("v1", "LimitRange", "a", "spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}"),
		Object("networking.k8s.io/v1", "NetworkPolicy", "a", "spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}"),
		Object("autoscaling/v2", "HorizontalPodAutoscaler", "a", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}"),
		Object("rbac.authorization.k8s.io/v1", "RoleBinding", "a", "roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s}]"),
		Object("storage.k8s.io/v1", "StorageClass", "a", "provisioner: example.com/p"),
		Object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "a", hook),
	} {
		object := Source(text).Objects()[0]
		given, _ := controlplane.Decode(text)
		stored, err := plane.Dynamic.Resource(object.Type.WithVersion(object.Version)).Namespace(object.Namespace).
			Create(t.Context(), given[0], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		got, contentErr := object.Content()
		if err != nil || contentErr != nil {
			t.Fatal(text, err, contentErr)
		}
		for _, content := range []map[string]any{stored.Object, got} {
			content["metadata"] = fields.At[any](content, "metadata", "labels")
			delete(content, "status")
			for _, allocated := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"} {
				delete(fields.At[map[string]any](content, "spec"), allocated)
			}
		}
		if diff := cmp.Diff(stored.Object, got); diff != "" {
			t.Errorf("%s (-server +assay):\n%s", object.Resource(), diff)
		}
	}
}

const claim = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func TestOddObjectsAreReportedAndTheRestJudged(t *testing.T) {
	result := ScanWith(t, loader.Options{PodSecurity: "baseline"}, Pod("unknown", Privileged+", imagePulPolicy: Always"), Pod("typed", "ports: many"),
		Pod("twice", ""), Pod("twice", Privileged), "{apiVersion: v1, kind: Pod, metadata: {}}", "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}")
	got := strings.Join(append(Lines(result), result.Warnings...), "\n")
	for _, gap := range result.Gaps {
		got += "\n" + gap.Subject + " " + gap.Reason
	}
	for _, want := range []string{"Pod default/unknown", "Pod default/twice", "objects.yaml:1: Pod unknown: unknown field", "objects.yaml:7: Pod default/twice is also at objects.yaml:5",
		"objects.yaml:3 Pod typed", "objects.yaml:9 the Pod has no metadata.name"} {
		if !strings.Contains(got, want) || result.Skipped != 1 {
			t.Errorf("%d skipped, and no %q in:\n%s", result.Skipped, want, got)
		}
	}
	if _, err := manifest.New(document.Batch{}, manifest.Options{}).Discover(t.Context()); err == nil {
		t.Error("no objects at all is no error")
	}
}

func TestLibraryMinorIsThatOfOurTypes(t *testing.T) {
	if text, _ := os.ReadFile("../../../go.mod"); !strings.Contains(string(text), "k8s.io/api v0."+strconv.Itoa(snapshot.LibraryMinor)+".") {
		t.Error("go.mod has another release of k8s.io/api than snapshot.LibraryMinor")
	}
}
