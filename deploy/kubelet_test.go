package deploy_test

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// process is assay's container, run as a local process.
type process struct {
	address string
	log     bytes.Buffer
	exited  chan struct{}
	cmd     *exec.Cmd
}

// startPod stands in for a kubelet. The process gets the container's arguments, environment and files,
// and the service account's token. Only places change: mounts, the port and the bundled Postgres's host.
func startPod(t *testing.T, program, namespace string, spec corev1.PodSpec, databaseURL string) *process {
	t.Helper()
	plane, container, root := shared.Get(t), spec.Containers[0], t.TempDir()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &process{address: listener.Addr().String(), exited: make(chan struct{})}
	_ = listener.Close()
	relocate := strings.NewReplacer("/etc/", root+"/etc/", "=:8080", "="+p.address)

	for _, mount := range container.VolumeMounts {
		dir := filepath.Join(root, mount.MountPath)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for name, text := range volumeFiles(t, namespace, spec, mount.Name) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(relocate.Replace(text)), 0o400); err != nil {
				t.Fatal(err)
			}
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	p.cmd = exec.CommandContext(ctx, program)
	for _, arg := range container.Args {
		p.cmd.Args = append(p.cmd.Args, relocate.Replace(arg))
	}
	p.cmd.Env = []string{"TMPDIR=" + root + "/tmp", "ASSAY_WAIT=true"} // Waiting is the default in a pod.
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = secretValue(t, namespace, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		} else if variable.Name == "ASSAY_DATABASE_URL" {
			must(plane.Client.CoreV1().Services(namespace).Get(ctx, must(url.Parse(variable.Value)).Hostname(), metav1.GetOptions{}))
			variable.Value = databaseURL
		}
		p.cmd.Env = append(p.cmd.Env, variable.Name+"="+variable.Value)
	}
	if *spec.AutomountServiceAccountToken {
		token := must(plane.ServiceAccountToken(ctx, namespace, spec.ServiceAccountName))
		p.cmd.Env = append(p.cmd.Env, "KUBECONFIG="+must(plane.WriteKubeconfig(&clientcmdapi.AuthInfo{Token: token})))
	}
	p.cmd.Stderr, p.cmd.WaitDelay = &p.log, 30*time.Second
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(os.Interrupt) }
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		stop()
		if <-p.exited; t.Failed() {
			t.Logf("%v: %s\n%s", p.cmd.Args, p.cmd.ProcessState, &p.log)
		}
	})
	return p
}

func volumeFiles(t *testing.T, namespace string, spec corev1.PodSpec, name string) map[string]string {
	t.Helper()
	core, files := shared.Get(t).Client.CoreV1(), map[string]string{}
	for _, volume := range spec.Volumes {
		switch {
		case volume.Name != name:
		case volume.ConfigMap != nil:
			files = must(core.ConfigMaps(namespace).Get(t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})).Data
		case volume.Secret != nil:
			for key, value := range must(core.Secrets(namespace).Get(t.Context(), volume.Secret.SecretName, metav1.GetOptions{})).Data {
				files[key] = string(value)
			}
		}
	}
	return files
}

func secretValue(t *testing.T, namespace, name, key string) string {
	t.Helper()
	secret, err := shared.Get(t).Client.CoreV1().Secrets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil || len(secret.Data[key]) == 0 {
		t.Fatalf("the Secret %s has no %s: %v", name, key, err)
	}
	return string(secret.Data[key])
}

// await polls until done, and fails if the process ends first.
func (p *process) await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.After(2 * time.Minute); !done(); {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		case <-p.exited:
			if !done() {
				t.Fatalf("assay ended before %s", what)
			}
		}
	}
}
