// Package nodepath knows which of a node's files matter to whoever can mount them. The checks on
// pods and on PersistentVolumes, and attack paths, all ask here.
package nodepath

import (
	"path"
	"slices"
	"strings"
)

// sockets are those of the container runtimes, where they and the common distributions put them. It is never changed.
var sockets = []string{
	"/run/containerd/containerd.sock",
	"/run/crio/crio.sock",
	"/run/podman/podman.sock",
	"/run/docker.sock",
	"/run/docker/containerd/containerd.sock",
	"/run/cri-docker.sock",
	"/run/cri-dockerd.sock",
	"/run/dockershim.sock",
	"/run/k3s/containerd/containerd.sock",           // K3s and RKE2
	"/run/k0s/containerd.sock",                      // k0s
	"/run/host-containerd/containerd.sock",          // Bottlerocket
	"/system/run/containerd/containerd.sock",        // Talos
	"/var/snap/microk8s/common/run/containerd.sock", // MicroK8s
}

// folder is a part of the node's own files.
type folder struct {
	path string
	// holdsData is set where people also keep an application's data below it.
	holdsData bool
	// givesRoot is set where whoever can write there can run anything on the node.
	givesRoot bool
}

// PodVolumes holds the volumes of all pods on a node, and so their tokens.
const PodVolumes = "/var/lib/kubelet/pods"

// folders is never changed.
var folders = []folder{
	{path: "/etc", givesRoot: true},
	{path: "/root", givesRoot: true},
	{path: "/proc/sys", givesRoot: true},
	{path: "/usr", givesRoot: true, holdsData: true},
	{path: "/var/lib/kubelet", givesRoot: true, holdsData: true},
	{path: "/var/lib/rancher/k3s/agent", givesRoot: true},
	{path: "/var/lib/rancher/k3s/server", givesRoot: true},
	{path: "/var/lib/rancher/rke2/agent", givesRoot: true},
	{path: "/var/lib/rancher/rke2/server", givesRoot: true},
	{path: "/var/lib/k0s", givesRoot: true},
	{path: "/var/snap/microk8s/current", givesRoot: true},
	{path: PodVolumes},
	{path: "/var/lib/kubelet/pki"},
	{path: "/var/lib/etcd"},
	{path: "/var/lib/docker"},
	{path: "/var/lib/containerd"},
	{path: "/var/lib/containers"},
	{path: "/usr/bin"},
	{path: "/usr/sbin"},
	{path: "/usr/lib"},
	{path: "/usr/local/bin"},
	{path: "/bin"},
	{path: "/sbin"},
	{path: "/lib"},
	{path: "/boot"},
	{path: "/proc"},
	{path: "/sys"},
	{path: "/run"},
	{path: "/home", holdsData: true},
	{path: "/dev", holdsData: true},
}

// HoldsRuntimeSocket reports whether a path is a container runtime's socket, or a folder above one.
func HoldsRuntimeSocket(mounted string) bool {
	mounted = clean(mounted)
	return slices.ContainsFunc(sockets, func(socket string) bool {
		return Holds(mounted, socket) || path.Base(mounted) == path.Base(socket)
	})
}

// GivesRoot reports whether writing at a path gives root on the node.
func GivesRoot(mounted string) bool {
	mounted = clean(mounted)
	return slices.ContainsFunc(folders, func(f folder) bool { return f.givesRoot && (Holds(mounted, f.path) || Holds(f.path, mounted)) })
}

// IsSensitive reports whether a path is, holds or lies within the node's own files.
func IsSensitive(mounted string) bool {
	mounted = clean(mounted)
	return HoldsRuntimeSocket(mounted) ||
		slices.ContainsFunc(folders, func(f folder) bool { return Holds(mounted, f.path) || !f.holdsData && Holds(f.path, mounted) })
}

// Holds reports whether a clean path is another, or a folder above it.
func Holds(upper, lower string) bool {
	rest, found := strings.CutPrefix(lower, upper)
	return upper == "/" || found && (rest == "" || rest[0] == '/')
}

// clean also follows the link from /var/run to /run, which every node has.
func clean(mounted string) string {
	mounted = path.Join("/", mounted)
	if Holds("/var/run", mounted) {
		return strings.TrimPrefix(mounted, "/var")
	}
	return mounted
}
