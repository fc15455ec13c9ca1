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

// change is something that a team does to the example cluster.
type change struct {
	story string
	make  action
}

type action func(context.Context, *controlplane.ControlPlane) error

const storefrontAsAdmin = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: storefront-debug}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: storefront, namespace: shop}]
`

// changes ends where it began, so that it can repeat.
func changes() []change {
	return append([]change{
		{"storefront, which an Ingress exposes, starts to mount its account's token", editPods("storefront", `{automountServiceAccountToken: true}`)},
		{"that account is made cluster-admin, to debug something", func(ctx context.Context, plane *controlplane.ControlPlane) error {
			return plane.Apply(ctx, storefrontAsAdmin)
		}},
		{"cart gives up privileged mode", editPods("cart", `{containers: [{name: app, securityContext: {privileged: false}}]}`)},
		{"the ClusterRoleBinding storefront-debug is deleted", func(ctx context.Context, plane *controlplane.ControlPlane) error {
			return plane.Delete(ctx, storefrontAsAdmin)
		}},
		{"storefront drops its token, and gets a sidecar with an unpinned image", editPods("storefront",
			`{automountServiceAccountToken: false, containers: [{name: debug, image: "registry.example.com/debug:latest"}]}`)},
		{"cart pins its image and sets its resources", editPods("cart",
			`{containers: [{name: app, image: "registry.example.com/shop/cart:1.4.0", resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}}]}`)},
		{"storefront loses the sidecar", editPods("storefront", `{containers: [{name: debug, $patch: delete}]}`)},
		{"cart is rolled back, and its findings come back", editPods("cart",
			`{containers: [{name: app, image: "registry.example.com/shop/cart:latest", resources: null, securityContext: {privileged: true}}]}`)},
	}, sampleChanges()...)
}

// editPods applies a strategic merge patch to the pod spec of one of the shop's Deployments.
func editPods(deployment, podSpec string) action {
	return func(ctx context.Context, plane *controlplane.ControlPlane) error {
		patch, err := yaml.ToJSON([]byte("spec: {template: {spec: " + podSpec + "}}"))
		if err != nil {
			return err
		}
		_, err = plane.Client.AppsV1().Deployments("shop").Patch(ctx, deployment, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		return err
	}
}

// keepChanging makes one change between each two scans, and tells what the scans recorded.
func keepChanging(ctx context.Context, plane *controlplane.ControlPlane, history store.Reader, out io.Writer) error {
	script := changes()
	paths := pathWatcher{history: history, out: out}
	var scan store.Scan
	for step := 0; ; step++ {
		var err error
		scan, err = awaitScan(ctx, history, scan)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s  scan: %d opened, %d closed, %d open (%s)\n", scan.StartedAt.Local().Format(time.TimeOnly), scan.Opened, scan.Closed, scan.Open, scan.Status)
		if err := paths.tellChanges(ctx); err != nil {
			return err
		}
		next := script[step%len(script)]
		if err := next.make(ctx, plane); err != nil {
			return err
		}
		fmt.Fprintf(out, "          change: %s\n", next.story)
	}
}
