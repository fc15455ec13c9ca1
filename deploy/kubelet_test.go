//go:build linux

package deploy_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const tokenFolder = "/var/run/secrets/kubernetes.io/serviceaccount"

// process is assay's running container.
type process struct {
	address string
	log     bytes.Buffer
	exited  chan struct{}
	cmd     *exec.Cmd
}

// startPod stands in for a kubelet. It runs the image in a chroot that it cannot write to, with the pod's user, arguments,
// environment, volumes and token. Only two addresses change: the pod's own, and that of the bundled Postgres.
// When the test ends, the pod must stop cleanly.
func startPod(t *testing.T, image *image, namespace string, spec corev1.PodSpec, postgresAddress string) *process {
	t.Helper()
	container := spec.Containers[0]
	if container.Image != image.name {
		t.Fatalf("the pod asks for %s, and the registry has %s", container.Image, image.name)
	}
	p := &process{address: "127.0.0.1:" + freePort(), exited: make(chan struct{})}
	root := t.TempDir()
	files := podFiles(t, namespace, spec)
	env := append(podEnv(t, namespace, spec, postgresAddress), image.config.Env...)
	args := slices.Concat(image.config.Entrypoint, container.Args)
	replaceAll(args, "=:8080", "="+p.address)

	isolation, err := chroot(root, spec.SecurityContext)
	if err != nil {
		t.Logf("This user may not chroot (%v), so the pod's paths are moved, and a kubeconfig carries its token.", err)
		env = append(env, "TMPDIR="+root+"/tmp")
		if token, mounted := files[tokenFolder+"/token"]; mounted {
			env = append(env, "KUBECONFIG="+must(shared.Get(t).WriteKubeconfig(&clientcmdapi.AuthInfo{Token: token})))
		}
		args[0] = root + args[0]
		replaceAll(args, "/etc/", root+"/etc/")
		replaceAll(env, "/etc/", root+"/etc/")
		for path, text := range files {
			files[path] = strings.ReplaceAll(text, "/etc/", root+"/etc/")
		}
	}
	fillRoot(t, root, image, files)

	ctx, stop := context.WithCancel(context.Background())
	p.cmd = exec.CommandContext(ctx, args[0], args[1:]...)
	p.cmd.SysProcAttr = isolation
	p.cmd.Dir = image.config.WorkingDir
	p.cmd.Env = env
	p.cmd.Stderr = &p.log
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	p.cmd.WaitDelay = time.Duration(*cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(30)))) * time.Second
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		stop()
		<-p.exited
		if t.Failed() || !p.cmd.ProcessState.Success() {
			t.Errorf("%v: %s\n%s", p.cmd.Args, p.cmd.ProcessState, &p.log)
		}
	})
	return p
}

func replaceAll(texts []string, old, replacement string) {
	for i, text := range texts {
		texts[i] = strings.ReplaceAll(text, old, replacement)
	}
}

// chroot gives the settings that confine a process to a folder as the pod's user, or the reason why this machine forbids that.
// An ordinary user needs a user namespace for it.
func chroot(root string, pod *corev1.PodSecurityContext) (*syscall.SysProcAttr, error) {
	uid, gid := *pod.RunAsUser, *pod.RunAsGroup
	settings := &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	if os.Geteuid() != 0 {
		settings.Cloneflags = syscall.CLONE_NEWUSER
		settings.UidMappings = []syscall.SysProcIDMap{{ContainerID: int(uid), HostID: os.Geteuid(), Size: 1}}
		settings.GidMappings = []syscall.SysProcIDMap{{ContainerID: int(gid), HostID: os.Getegid(), Size: 1}}
		settings.Credential.NoSetGroups = true
	}
	must(0, os.Chmod(root, 0o755))
	// A start that gets as far as missing its program has passed every other step.
	probe := &exec.Cmd{Path: "/absent", SysProcAttr: settings}
	if err := probe.Run(); !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return settings, nil
}

// fillRoot lays the pod's files over the image's. Only /tmp, which is the pod's emptyDir, stays writable.
func fillRoot(t *testing.T, root string, image *image, files map[string]string) {
	t.Helper()
	for path, text := range files {
		must(0, os.MkdirAll(filepath.Dir(root+path), 0o755))
		must(0, os.WriteFile(root+path, []byte(text), 0o644))
	}
	run(t, "", "chmod", "-R", "a+rX", root)
	run(t, "", "cp", "-al", image.root+"/.", root)
	run(t, "", "chmod", "-R", "a-w", root)
	must(0, os.Chmod(root+"/tmp", 0o777))
	t.Cleanup(func() { run(t, "", "chmod", "-R", "u+w", root) })
}

// podFiles gives the content of every mounted file by its path.
func podFiles(t *testing.T, namespace string, spec corev1.PodSpec) map[string]string {
	t.Helper()
	plane, files := shared.Get(t), map[string]string{}
	core := plane.Client.CoreV1()
	for _, mount := range spec.Containers[0].VolumeMounts {
		volume := spec.Volumes[slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		switch {
		case volume.ConfigMap != nil:
			for key, text := range must(core.ConfigMaps(namespace).Get(t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})).Data {
				files[mount.MountPath+"/"+key] = text
			}
		case volume.Secret != nil:
			for key, value := range must(core.Secrets(namespace).Get(t.Context(), volume.Secret.SecretName, metav1.GetOptions{})).Data {
				files[mount.MountPath+"/"+key] = string(value)
			}
		}
	}
	if *spec.AutomountServiceAccountToken {
		files[tokenFolder+"/token"] = must(plane.ServiceAccountToken(t.Context(), namespace, spec.ServiceAccountName))
		files[tokenFolder+"/ca.crt"] = string(plane.Config.CAData)
		files[tokenFolder+"/namespace"] = namespace
	}
	return files
}

func podEnv(t *testing.T, namespace string, spec corev1.PodSpec, postgresAddress string) []string {
	t.Helper()
	plane := shared.Get(t)
	apiServer := must(url.Parse(plane.Config.Host))
	env := []string{"HOME=/", "KUBERNETES_SERVICE_HOST=" + apiServer.Hostname(), "KUBERNETES_SERVICE_PORT=" + apiServer.Port()}
	for _, variable := range spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = secretValue(t, namespace, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		} else if variable.Name == "ASSAY_DATABASE_URL" {
			bundled := must(url.Parse(variable.Value))
			must(plane.Client.CoreV1().Services(namespace).Get(t.Context(), bundled.Hostname(), metav1.GetOptions{}))
			bundled.Host = postgresAddress
			variable.Value = bundled.String()
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env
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
