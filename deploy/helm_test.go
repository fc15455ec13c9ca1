// Package deploy_test runs the chart, the plain manifest and the alert rules on the real programs.
package deploy_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/manual"
)

const chart = "helm/assay"

var shared controlplane.Shared

// try runs a tool. Its error holds all that the tool printed.
func try(t *testing.T, stdin, name string, args ...string) (string, error) {
	t.Helper()
	program, err := controlplane.FindProgram(name)
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", name, args[0], err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func run(t *testing.T, stdin, name string, args ...string) string {
	t.Helper()
	output, err := try(t, stdin, name, args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func templateArgs(namespace string) []string {
	return []string{"template", "assay", chart, "--namespace", namespace, "--values", "-"}
}

func render(t *testing.T, namespace, values string) string {
	t.Helper()
	return run(t, values, "helm", templateArgs(namespace)...)
}

// helm runs a command on the release "assay" in the shared cluster.
func helm(t *testing.T, namespace, values string, args ...string) {
	t.Helper()
	run(t, values, "helm", append(args, "--namespace", namespace, "--kubeconfig", shared.Get(t).Kubeconfig)...)
}

func install(t *testing.T, namespace, values string) {
	t.Helper()
	helm(t, namespace, values, "upgrade", "--install", "assay", chart, "--values", "-")
}

// restrictedNamespace makes a namespace in which the API server enforces the restricted level.
func restrictedNamespace(t *testing.T, name string) {
	t.Helper()
	shared.Get(t).MustApply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
}

func decode(t *testing.T, text string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := controlplane.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// must unwraps a call that only a broken test or server can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func secretValue(t *testing.T, namespace, name, key string) string {
	t.Helper()
	secret, err := shared.Get(t).Client.CoreV1().Secrets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil || len(secret.Data[key]) == 0 {
		t.Fatalf("the Secret %s has no %s: %v", name, key, err)
	}
	return string(secret.Data[key])
}

// standIns replace the kubectl commands that need a kubelet or a controller. exec runs its command on this machine.
const standIns = `kubectl() {
	case " $* " in
	*" exec "*)
		while [ "$1" != -- ]; do shift; done
		shift
		"$@" ;;
	*" rollout status "*) command kubectl "$1" "$2" get "$5" >/dev/null ;;
	*" port-forward "*) command kubectl "$1" "$2" get "$4" >/dev/null ;;
	*) command kubectl "$@" ;;
	esac
}`

// clusterShell runs the manual's recipes on the shared cluster. Each test has a namespace of its own.
func clusterShell(t *testing.T, namespace string) *manual.Shell {
	t.Helper()
	shell := manual.NewShell(t, "helm", "kubectl", "openssl")
	shell.Set("KUBECONFIG", shared.Get(t).Kubeconfig)
	shell.Set("NAMESPACE", namespace)
	shell.Link("deploy", filepath.Join(manual.Root(t), "deploy"))
	shell.Define(standIns)
	return shell
}

// recipe is a block of the manual for a clusterShell.
func recipe(t *testing.T, page, text string, replacements ...string) string {
	t.Helper()
	return strings.ReplaceAll(manual.Block(t, page, text, replacements...), "-n assay ", `-n "$NAMESPACE" `)
}
