package controlplane

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

var shared Shared

const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
# an empty document
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one, namespace: shop}, status: {size: 1}}
---
apiVersion: v1
kind: Pod
metadata: {name: done, namespace: shop}
spec: {nodeName: node-1, containers: [{name: app, image: app}]}
status: {phase: Succeeded}
`

func TestApplyRestartAndDelete(t *testing.T) {
	plane, ctx := shared.Get(t), t.Context()
	plane.MustApply(t, widgets)
	plane.StopAPIServer()
	if _, err := plane.Client.Discovery().ServerVersion(); err == nil {
		t.Fatal("a stopped API server answered")
	}
	if err := plane.StartAPIServer(ctx); err != nil {
		t.Fatal(err)
	}
	pod, err := plane.Client.CoreV1().Pods("shop").Get(ctx, "done", metav1.GetOptions{})
	if err != nil || pod.Status.Phase != "Succeeded" {
		t.Fatalf("after a restart: phase %q, error %v", pod.Status.Phase, err)
	}
	plane.MustDelete(t, widgets)
	if _, err := plane.Client.CoreV1().Namespaces().Get(ctx, "shop", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the deleted namespace gave %v", err)
	}
	if versions := plane.discovered("example.com", "widgets"); len(versions) > 0 {
		t.Errorf("the deleted CRD is served in %v", versions)
	}
}

func TestUserHasOnlyWhatIsGranted(t *testing.T) {
	plane, ctx := shared.Get(t), t.Context()
	path, err := plane.UserKubeconfig("auditor")
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		t.Fatal(err)
	}
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default")
	if _, err := pods.List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Fatalf("before the grant: %v", err)
	}
	plane.MustApply(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: auditor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:aggregate-to-view"}
subjects: [{kind: User, name: auditor}]`)
	request := authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: "default"}
	if err := plane.AwaitAccess(ctx, "auditor", request, true); err != nil {
		t.Fatal(err)
	}
	if _, err := pods.List(ctx, metav1.ListOptions{}); err != nil {
		t.Fatalf("after the grant: %v", err)
	}
}

func TestBadFlagIsNamed(t *testing.T) {
	_, err := Start(t.Context(), Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-flag") {
		t.Fatalf("error = %v", err)
	}
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	const childVariable = "CONTROLPLANE_TEST_CHILD"
	if os.Getenv(childVariable) != "" {
		plane := New(t)
		fmt.Println(plane.dir, plane.etcd.cmd.Process.Pid, plane.apiServer.cmd.Process.Pid)
		time.Sleep(time.Minute)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	output, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	var dir string
	var etcd, apiServer int
	_, err = fmt.Fscan(bufio.NewReader(output), &dir, &etcd, &apiServer)
	_ = child.Process.Kill()
	_ = child.Wait()
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := os.Stat(dir)
		if os.IsNotExist(err) && !running(etcd) && !running(apiServer) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("folder: %v, etcd runs: %v, kube-apiserver runs: %v", err, running(etcd), running(apiServer))
		}
	}
}

// running is false for a zombie too: a container's first process may never reap orphans.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
