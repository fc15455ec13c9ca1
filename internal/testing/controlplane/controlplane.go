// Package controlplane runs a throw-away etcd and kube-apiserver on loopback, for tests,
// benchmarks and the demo. There is no scheduler or kubelet, and no controller manager unless a
// test asks for one: objects stay exactly as they were written.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Options adjust a control plane. The zero value is fine.
type Options struct {
	// Name names the cluster and the context in kubeconfig files. The default is "test".
	Name string
	// APIServerFlags follow the standard flags, and so override them.
	APIServerFlags []string
}

// ControlPlane is a running etcd and kube-apiserver.
type ControlPlane struct {
	// Config holds an administrator's bearer token and has no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file with the same credential.
	Kubeconfig string
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface

	options   Options
	dir       string
	authority *authority
	group     *processGroup
	etcd      *process
	apiServer *process
	etcdURL   string
	port      int
}

// Start returns once the API server is ready and has created its own roles and namespaces.
// The context bounds only the start. The servers and their files go away on Stop, or when this
// process ends, however it ends.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	if options.Name == "" {
		options.Name = "test"
	}
	// Another process can take a free port before the server binds it.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		plane := &ControlPlane{options: options}
		err := plane.start(ctx)
		if err == nil {
			return plane, nil
		}
		plane.Stop()
		if !errors.Is(err, errPortTaken) || attempt == attempts {
			return nil, err
		}
	}
}

func (c *ControlPlane) start(ctx context.Context) (err error) {
	c.dir, err = os.MkdirTemp("", "assay-controlplane-")
	if err != nil {
		return err
	}
	c.group, err = newProcessGroup(c.dir)
	if err != nil {
		return err
	}
	c.authority, err = newAuthority(c.dir)
	if err != nil {
		return err
	}
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	c.port, c.etcdURL = ports[0], loopbackURL("http", ports[1])
	if err := c.connect(); err != nil {
		return err
	}
	peerURL := loopbackURL("http", ports[2])
	c.etcd, err = c.group.start("etcd",
		"--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

func (c *ControlPlane) connect() (err error) {
	c.Config = &rest.Config{
		Host:            loopbackURL("https", c.port),
		BearerToken:     c.authority.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.authority.certificatePEM},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	c.Kubeconfig, err = c.WriteKubeconfig(&clientcmdapi.AuthInfo{Token: c.authority.adminToken})
	if err != nil {
		return err
	}
	c.Client, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}

// StartAPIServer starts the API server again after StopAPIServer, on the same port and data.
func (c *ControlPlane) StartAPIServer(ctx context.Context) (err error) {
	if c.apiServer != nil {
		return errors.New("kube-apiserver is already running")
	}
	c.apiServer, err = c.group.start("kube-apiserver", append([]string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(c.port),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + certificateFile, "--tls-private-key-file=" + keyFile,
		"--client-ca-file=" + certificateFile, "--token-auth-file=" + tokenFile, "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-cluster-ip-range=10.96.0.0/12", "--allow-privileged",
		// No controller creates the default service accounts that this plug-in demands.
		"--disable-admission-plugins=ServiceAccount",
	}, c.options.APIServerFlags...)...)
	if err != nil {
		return err
	}
	return poll(ctx, "kube-apiserver to be ready", func(ctx context.Context) (bool, error) {
		if err := errors.Join(c.etcd.failure(), c.apiServer.failure()); err != nil {
			return false, err
		}
		return c.ready(ctx), nil
	})
}

func (c *ControlPlane) ready(ctx context.Context) bool {
	if c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() != nil {
		return false
	}
	// These come from controllers inside the API server that readiness does not wait for.
	for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
		if _, err := c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err != nil {
			return false
		}
	}
	_, err := c.Client.CoreV1().Services("default").Get(ctx, "kubernetes", metav1.GetOptions{})
	return err == nil
}

// StopAPIServer kills the API server, as a crash would. etcd keeps the objects.
func (c *ControlPlane) StopAPIServer() {
	c.apiServer.kill()
	c.apiServer = nil
}

// Stop ends both servers and removes their files. It may be called more than once.
func (c *ControlPlane) Stop() {
	c.StopAPIServer()
	c.etcd.kill()
	c.group.close()
	c.etcd, c.group = nil, nil
}

// Path gives the path of a file in the control plane's folder, which is the servers' working
// directory: a relative name in Options.APIServerFlags, such as an audit log's, lands there.
func (c *ControlPlane) Path(name string) string { return filepath.Join(c.dir, name) }

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port)
}

func freePorts(count int) ([]int, error) {
	ports := make([]int, count)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		// Holding all until the end keeps them distinct.
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
