package builtin_test

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// crowds are the ways in which one namespace can make checks look many things up. An object with
// # in it is repeated, with its number in that place.
func crowds() map[string][]string {
	const (
		rbac      = "rbac.authorization.k8s.io/v1"
		gateways  = "gateway.networking.k8s.io/v1"
		account   = "{kind: ServiceAccount, namespace: shop, name: a#}"
		secrets   = "rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]"
		oneTarget = "spec: {ports: [{port: 80}], selector: {tier: web}}"
	)
	object := scantest.Object
	deployment := crowdWorkload("Deployment", 2)
	pod := object("v1", "Pod", "shop/p#, labels: {tier: web, app: a#}", "spec: {containers: [{name: app, image: 'app:1'}]}")
	budget := func(selector string) string {
		return object("policy/v1", "PodDisruptionBudget", "shop/b#", "spec: {minAvailable: 1, selector: {"+selector+"}}")
	}
	networkPolicy := func(spec string) string {
		return object("networking.k8s.io/v1", "NetworkPolicy", "shop/n#", "spec: {"+spec+"}")
	}
	return map[string][]string{
		"services-of-nothing":  {deployment, crowdService("tier: web, app: none#")},
		"services-of-all-pods": {pod, object("v1", "Service", "shop/s#", oneTarget)},
		"services-of-replicas": {crowdWorkload("StatefulSet", 0), crowdService("statefulset.kubernetes.io/pod-name: w#-0")},
		"budgets": {
			deployment, pod, budget("matchLabels: {tier: web, app: a#}"),
			object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/h#", "spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: w#}}"),
		},
		"budgets-by-expression": {deployment, pod, budget("matchExpressions: [{key: app, operator: In, values: [a#, b#]}]")},
		"budgets-by-key":        {deployment, pod, budget("matchExpressions: [{key: only#, operator: Exists}]")},
		"network-policies":      {deployment, networkPolicy("podSelector: {matchLabels: {tier: web, app: a#}}")},
		"egress-policies":       {deployment, networkPolicy("podSelector: {}, policyTypes: [Egress]")},
		"cluster-wide-policies": {
			deployment, object("cilium.io/v2", "CiliumClusterwideNetworkPolicy", "c#", "spec: {endpointSelector: {matchLabels: {app: b#}}, ingress: [{}]}"),
		},
		"limit-ranges": {deployment, object("v1", "LimitRange", "shop/l#", "spec: {limits: [{type: Container, default: {memory: 1Gi}}]}")},
		"accounts": {
			deployment, object("v1", "ServiceAccount", "shop/a#", ""), object(rbac, "Role", "shop/r#", secrets),
			object(rbac, "RoleBinding", "shop/b#", "roleRef: {kind: Role, name: r#}, subjects: ["+account+"]"),
		},
		"holders-of-one-role": {
			deployment, object(rbac, "ClusterRole", "reader", secrets),
			object(rbac, "ClusterRoleBinding", "b#", "roleRef: {kind: ClusterRole, name: reader}, subjects: ["+account+"]"),
		},
		"roles-of-all-accounts": {
			deployment, object(rbac, "ClusterRole", "r#", "rules: [{apiGroups: [example.com], resources: [r#], verbs: [get]}]"),
			object(rbac, "ClusterRoleBinding", "b#", "roleRef: {kind: ClusterRole, name: r#}, subjects: [{kind: Group, name: 'system:serviceaccounts:shop'}]"),
		},
		"parts-of-one-role": {
			object(rbac, "ClusterRole", "r#, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}", secrets),
			object(rbac, "RoleBinding", "shop/b", "roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: ops}]"),
		},
		"ingresses-of-one-group": {
			deployment, crowdService("app: a#"),
			object("networking.k8s.io/v1", "Ingress", "shop/i#, annotations: {alb.ingress.kubernetes.io/group.name: all}", `spec: {ingressClassName: alb,
				rules: [{host: shop.example.com, http: {paths: [{path: /#, pathType: Prefix, backend: {service: {name: s#, port: {number: 80}}}}]}}]}`),
		},
		"routes-of-one-gateway": {
			deployment, crowdService("app: a#"),
			object(gateways, "Gateway", "shop/g", "spec: {gatewayClassName: a, listeners: [{name: web, port: 80, protocol: HTTP}]}"),
			object(gateways, "HTTPRoute", "shop/r#", "spec: {parentRefs: [{name: g}], hostnames: [h#.example.com], rules: [{backendRefs: [{name: s#, port: 80}]}]}"),
		},
	}
}

func crowdWorkload(kind string, replicas int) string {
	return scantest.Object("apps/v1", kind, "shop/w#", fmt.Sprintf(`spec: {replicas: %d, selector: {matchLabels: {app: a#}},
		template: {metadata: {labels: {tier: web, app: a#}}, spec: {serviceAccountName: a#, containers: [{name: app, image: 'app:1'}]}}}`, replicas))
}

func crowdService(selector string) string {
	return scantest.Object("v1", "Service", "shop/s#", "spec: {ports: [{port: 80}], selector: {"+selector+"}}")
}

func repeated(count int, objects ...string) (all []string) {
	for _, object := range objects {
		for i := 0; i == 0 || i < count && strings.Contains(object, "#"); i++ {
			all = append(all, strings.ReplaceAll(object, "#", strconv.Itoa(i)))
		}
	}
	return all
}

// changingSource stands for a cluster, in which one object can be written anew.
type changingSource struct {
	snapshot.Source
	tables map[snapshot.Need]*snapshot.Table
}

func (s *changingSource) Discover(ctx context.Context) (*snapshot.Snapshot, error) {
	snap, err := s.Source.Discover(ctx)
	if s.tables == nil {
		s.tables = snap.Tables
	}
	snap.Tables = maps.Clone(s.tables)
	return snap, err
}

func (s *changingSource) rewriteOne(need snapshot.Need) {
	objects := slices.Clone(s.tables[need].Objects)
	objects[0] = new(*objects[0])
	s.tables[need] = snapshot.NewTable(objects, nil)
}

// costs gives the processor time of a first scan, and that of the slowest rescan after one object has changed.
func costs(b *testing.B, policies *loader.Loader, objects []string) (cold, rescan time.Duration) {
	text := scantest.Join(append(objects, scantest.Namespace("shop", ""))...)
	source := &changingSource{Source: manifest.New(document.Parse(document.File{Text: []byte(text)}), manifest.Options{Whole: true})}
	auditor := scanner.New(source, policies, scanner.Options{})
	scan := func() time.Duration {
		runtime.GC()
		before := processorTime(b)
		if gaps := must(auditor.Scan(b.Context(), scanner.Cluster{})).Gaps; len(gaps) > 0 {
			b.Fatal(gaps)
		}
		return processorTime(b) - before
	}
	cold = scan()
	for need := range source.tables {
		source.rewriteOne(need)
		rescan = max(rescan, scan())
	}
	return cold, rescan
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// compiledPacks has done the work that a process does only once.
func compiledPacks(b *testing.B) *loader.Loader {
	policies := must(loader.New(allPacks()))
	costs(b, policies, nil)
	return policies
}

// BenchmarkCrowdedNamespace gives the growth of a scan's cost with ten times the objects. Ten is linear.
func BenchmarkCrowdedNamespace(b *testing.B) {
	policies := compiledPacks(b)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Only the larger scans would be long enough to pay for a collection.
	for _, name := range slices.Sorted(maps.Keys(crowds())) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cold, rescan := costs(b, policies, repeated(300, crowds()[name]...))
				coldOfMany, rescanOfMany := costs(b, policies, repeated(3000, crowds()[name]...))
				b.ReportMetric(coldOfMany.Seconds(), "cold-s")
				b.ReportMetric(coldOfMany.Seconds()/cold.Seconds(), "cold-growth")
				b.ReportMetric(rescanOfMany.Seconds(), "rescan-s")
				b.ReportMetric(rescanOfMany.Seconds()/rescan.Seconds(), "rescan-growth")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkServicesOfNothing compares 1,500 Deployments with and without 150 Services that select nothing.
func BenchmarkServicesOfNothing(b *testing.B) {
	policies := compiledPacks(b)
	deployments := repeated(1500, crowdWorkload("Deployment", 2))
	var without, with time.Duration
	for b.Loop() {
		cold, _ := costs(b, policies, deployments)
		without += cold
		cold, _ = costs(b, policies, slices.Concat(deployments, repeated(150, crowdService("tier: web, app: none#"))))
		with += cold
	}
	b.ReportMetric(with.Seconds()/without.Seconds(), "times")
	b.ReportMetric(0, "ns/op")
}
