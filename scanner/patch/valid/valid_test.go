package valid_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/patch/valid"
)

var shared controlplane.Shared

func decode(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	objects, err := controlplane.Decode(text)
	if err != nil {
		t.Fatal(text, err)
	}
	return objects[0]
}

// change applies "path=YAML" or "path", which removes. P is short for the pod's spec, and C for its first container.
func change(t *testing.T, object map[string]any, text string) (map[string]any, error) {
	t.Helper()
	path, value, sets := strings.Cut(text, "=")
	path = strings.NewReplacer("P/", "/spec/template/spec/", "C/", "/spec/template/spec/containers/0/").Replace(path[:2]) + path[2:]
	operation := patch.Remove(path)
	if sets {
		encoded, err := yaml.YAMLToJSON([]byte(value))
		if err != nil {
			t.Fatal(text, err)
		}
		operation = patch.Set(path, string(encoded))
	}
	_, patched, err := patch.Fit(object, []finding.Operation{operation})
	return patched, err
}

const changes = `C/securityContext/privileged=true
C/securityContext/privileged=false
C/securityContext/privileged=sure
C/securityContext/privilegd=false
C/securityContext/allowPrivilegeEscalation=false
C/securityContext/readOnlyRootFilesystem=true
C/securityContext/capabilities/drop=[ALL]
C/securityContext/procMount=Unmasked
C/securityContext/runAsUser=1000
C/securityContext/runAsUser=-1
C/securityContext/seccompProfile={type: Localhost}
C/securityContext/seccompProfile={type: RuntimeDefault}
C/securityContext/appArmorProfile={type: RuntimeDefault}
C/securityContext/windowsOptions/hostProcess=false
C/securityContext/windowsOptions/hostProcess=true
C/imagePullPolicy=Always
C/imagePullPolicy=always
C/image
C/name=Upper
C/ports/-={containerPort: 81, hostPort: 82}
C/ports/-={containerPort: 70000}
C/ports/-={containerPort: 83, protocol: tcp}
C/env/-={name: A, value: b}
C/env/-={name: A, value: 1}
C/env/-={name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
C/resources/limits={memory: 64Mi}
C/resources/limits={memory: lots}
C/resources/limits={ram: 1Gi}
C/resources/requests={example.com/gpu: 1}
C/livenessProbe={periodSeconds: 5}
C/livenessProbe={tcpSocket: {port: 80}}
C/livenessProbe={tcpSocket: {port: 80}, successThreshold: 2}
C/volumeMounts/-={name: tmp, mountPath: /tmp}
C/volumeMounts/-={name: v, mountPath: /v}
P/containers/-={name: a, image: a}
P/containers/-={name: sidecar, image: a}
P/initContainers=[{name: i, image: a, readinessProbe: {tcpSocket: {port: 1}}}]
P/volumes
P/volumes/-={name: w, emptyDir: {}, hostPath: {path: /}}
P/hostNetwork
P/hostNetwork=true
P/hostPID=true
P/hostUsers
P/hostUsers=false
P/shareProcessNamespace=true
P/dnsPolicy=None
P/dnsPolicy=ClusterFirstWithHostNet
P/dnsConfig
P/os={name: windows}
P/os={name: linux}
P/restartPolicy=Never
P/activeDeadlineSeconds=60
P/serviceAccountName=No_Name
P/automountServiceAccountToken=false
P/tolerations=[{operator: Exists, value: a}]
P/tolerations=[{key: a, operator: Exists}]
P/securityContext/seccompProfile={type: RuntimeDefault}
P/securityContext/fsGroup=1
P/securityContext/sysctls=[{name: net.ipv4.tcp_syncookies, value: '1'}]
/spec/replicas=-1
/spec/replicas=2
/spec/strategy={type: Recreate, rollingUpdate: {maxSurge: 1}}
/spec/template/metadata/labels/app=other
/spec/template/metadata/labels/owner=someone
/metadata/labels/owner=some one
/metadata/labels/no key=a
/metadata/annotations/Owner=some one`

func TestAChangeIsValidExactlyWhereTheAPIServerAcceptsIt(t *testing.T) {
	config := shared.Get(t).Client.AppsV1().RESTClient()
	accepts := func(object map[string]any) error {
		body, _ := (&unstructured.Unstructured{Object: object}).MarshalJSON()
		return config.Post().Namespace(metav1.NamespaceDefault).Resource("deployments").SetHeader("Content-Type", "application/json").
			Param("dryRun", "All").Param("fieldValidation", "Strict").Body(body).Do(t.Context()).Error()
	}
	for _, pod := range []struct{ annotations, spec, container string }{
		{},
		{"", "hostPID: true, volumes: [{name: v, hostPath: {path: /}}]", Privileged + ", volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]"},
		{"", "hostNetwork: true, dnsPolicy: None, dnsConfig: {nameservers: [10.0.0.1]}", "securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}"},
		{"", "hostUsers: false, volumes: [{name: v, emptyDir: {}}]", "securityContext: {procMount: Unmasked}, resources: {requests: {memory: 1Gi}}"},
		{"", "os: {name: windows}", "ports: [{containerPort: 80, hostPort: 82}]"},
		{"", "os: {name: windows}, hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}", ""},
		{"", "os: {name: linux}, shareProcessNamespace: true", ""},
		{"seccomp.security.alpha.kubernetes.io/pod: localhost/a, container.apparmor.security.beta.kubernetes.io/a: unconfined", "", ""},
	} {
		before := decode(t, Object("apps/v1", "Deployment", "web", fmt.Sprintf(`spec: {selector: {matchLabels: {app: a}},
			template: {metadata: {labels: {app: a}, annotations: {%s}}, spec: {containers: [{name: a, image: a, %s}], %s}}}`, pod.annotations, pod.container, pod.spec)))
		if err := accepts(before.Object); err != nil {
			t.Fatal(pod, err)
		}
		for text := range strings.SplitSeq(changes, "\n") {
			after, err := change(t, before.Object, text)
			if err != nil {
				t.Fatal(text, err)
			}
			ours := valid.Change(valid.Target{GroupVersionKind: before.GroupVersionKind(), AllFieldsKnown: true}, before.Object, after)
			// A HostProcess container shows that a pod is for Windows, though the server goes by spec.os alone.
			if theirs := accepts(after); (ours == nil) != (theirs == nil) && (ours == nil || !strings.Contains(ours.Error(), "for Windows nodes")) {
				t.Errorf("%s on %v:\nassay says %v\nthe server says %v", text, pod, ours, theirs)
			}
		}
	}
}

func TestChangesThatTheAPIServerAcceptsInVain(t *testing.T) {
	const affinity = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, %s}]}]}}}"
	const readOnly = "C/securityContext/readOnlyRootFilesystem=true"
	for _, test := range []struct{ spec, change, want string }{
		{"nodeSelector: {kubernetes.io/os: windows}", readOnly, "is for Linux"},
		{"nodeSelector: {beta.kubernetes.io/os: windows}", "P/securityContext/seccompProfile={type: RuntimeDefault}", "is for Linux"},
		{"nodeSelector: {kubernetes.io/os: windows}", "P/securityContext/runAsNonRoot=true", ""},
		{"nodeSelector: {kubernetes.io/os: linux}", readOnly, ""},
		{fmt.Sprintf(affinity, "operator: In, values: [windows]"), readOnly, "is for Linux"},
		{fmt.Sprintf(affinity, "operator: NotIn, values: [linux]"), readOnly, "is for Linux"},
		{fmt.Sprintf(affinity, "operator: NotIn, values: [windows]"), readOnly, ""},
		{fmt.Sprintf(affinity, "operator: In, values: [linux, windows]"), readOnly, ""},
		{"securityContext: {runAsUser: 0}", "P/securityContext/runAsNonRoot=true", "never start"},
		{"hostNetwork: true", "C/ports/0/hostPort", "a host port again"},
		{"", "C/ports/0/hostPort", ""},
		{"", "/metadata/name=other", "another object"},
		{"", "/spec/selector/matchLabels", "cannot be changed in place"},
		{"dnsPolicy: None", readOnly, ""}, // It was invalid before.
	} {
		before := decode(t, Object("apps/v1", "Deployment", "web", `spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},
			spec: {containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}], `+test.spec+"}}}"))
		after, err := change(t, before.Object, test.change)
		if err != nil {
			t.Fatal(err)
		}
		err = valid.Change(valid.Target{GroupVersionKind: before.GroupVersionKind(), InCluster: true}, before.Object, after)
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s with %s: %v, want %q", test.change, test.spec, err, test.want)
		}
	}
}
