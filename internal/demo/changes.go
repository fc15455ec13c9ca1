package main

import (
	"context"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/store"
)

// change is an edit to the pod spec of one of the example Deployments, as a strategic merge patch.
type change struct{ story, namespace, name, podSpec string }

// changes ends where it began, so that it can repeat.
func changes() []change {
	return []change{
		{"cart gives up privileged mode", "shop", "cart", `{containers: [{name: app, securityContext: {privileged: false}}]}`},
		{"storefront gets a debugging sidecar that sees the node's processes", "shop", "storefront",
			`{hostPID: true, containers: [{name: debug, image: "registry.example.com/debug:latest"}]}`},
		{"cart pins its image and sets its resources", "shop", "cart",
			`{containers: [{name: app, image: "registry.example.com/shop/cart:1.4.0", resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}}]}`},
		{"storefront loses the sidecar", "shop", "storefront", `{hostPID: false, containers: [{name: debug, $patch: delete}]}`},
		{"cart is rolled back, and its findings come back", "shop", "cart",
			`{containers: [{name: app, image: "registry.example.com/shop/cart:latest", resources: null, securityContext: {privileged: true}}]}`},
	}
}

// keepChanging makes one change between each two scans, and tells what the scans recorded.
func keepChanging(ctx context.Context, plane *controlplane.ControlPlane, history store.Reader, out io.Writer) error {
	script := changes()
	var scan store.Scan
	for step := 0; ; step++ {
		var err error
		if scan, err = awaitScan(ctx, history, scan); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s  scan: %d opened, %d closed, %d open (%s)\n", scan.StartedAt.Local().Format(time.TimeOnly), scan.Opened, scan.Closed, scan.Open, scan.Status)
		next := script[step%len(script)]
		patch, err := yaml.ToJSON([]byte("spec: {template: {spec: " + next.podSpec + "}}"))
		if err != nil {
			return err
		}
		_, err = plane.Client.AppsV1().Deployments(next.namespace).Patch(ctx, next.name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "          change: %s\n", next.story)
	}
}
