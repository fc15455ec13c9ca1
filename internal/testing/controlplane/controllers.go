package controlplane

import (
	"strings"
	"testing"
)

// StartControllers runs kube-controller-manager with the named controllers, until the control plane
// stops. There is still no kubelet, so pods stay pending until a test gives them a status.
func (c *ControlPlane) StartControllers(tb testing.TB, controllers ...string) {
	tb.Helper()
	manager, err := c.group.start("kube-controller-manager",
		"--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(controllers, ","),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := manager.failure(); err != nil {
			tb.Error(err)
		}
		manager.kill()
	})
}
