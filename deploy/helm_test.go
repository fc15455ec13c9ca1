// Package deploy_test runs the chart, the plain manifest and the alert rules on the real programs.
package deploy_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/internal/testing/controlplane"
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
