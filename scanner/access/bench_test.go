package access_test

import (
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/manifest"
)

// team writes a namespace with 50 pods of 10 Deployments, 15 Services and 100 bindings, and a node.
// One team in two enforces no Pod Security level, and one in ten has a privileged workload and an
// account that is cluster-admin. A fifth of the bindings give people edit.
func team(n int, nodes []string) []string {
	name := fmt.Sprint("team", n)
	level := baseline
	if n%2 == 0 {
		level = ""
	}
	objects := []string{scantest.Namespace(name, level), scantest.Object("v1", "Node", fmt.Sprintf("n%d, labels: {pool: p%d}", n, n%8), "")}
	for i := range 10 {
		app := fmt.Sprint("app", i)
		container := ""
		if i == 0 && n%10 == 0 {
			container = scantest.Privileged
			objects = append(objects, binding(name+"-admin", "cluster-admin", "ServiceAccount "+name+"/app1"))
		}
		spec := fmt.Sprintf("serviceAccountName: %s, nodeSelector: {pool: p%d}", app, (n+i)%8)
		objects = append(objects, running(name, app, "one", spec, container, nodes...), scantest.Object("v1", "ServiceAccount", name+"/"+app, ""),
			scantest.Object(ofRBAC, "Role", name+"/"+app, "rules: ["+rule("get,list configmaps")+", "+rule("get secrets "+app)+"]"))
	}
	for i := range 15 {
		objects = append(objects, service(fmt.Sprint(name, "/s", i), fmt.Sprint("app", i%10), []string{"type: LoadBalancer", "", "", "", ""}[i%5]))
	}
	for i := range 100 {
		bound, app := fmt.Sprint(name, "/b", i), fmt.Sprint("app", i%10)
		switch {
		case i < 20:
			objects = append(objects, binding(bound, "edit", fmt.Sprintf("User u%d-%d", n, i)))
		case i < 60:
			objects = append(objects, binding(bound, "view", fmt.Sprintf("User u%d-%d", n, i)))
		default:
			objects = append(objects, scantest.Object(ofRBAC, "RoleBinding", bound, "roleRef: {kind: Role, name: "+app+"}, subjects: [{kind: ServiceAccount, name: "+app+"}]"))
		}
	}
	return objects
}

func worldOf(b *testing.B, source *manifest.Source) *policy.World {
	return must(scanner.Read(b.Context(), source, scanner.Options{}, inventory.Lookups))
}

// BenchmarkAnalysis times all that attack-paths does with objects that have been read.
func BenchmarkAnalysis(b *testing.B) {
	for _, teams := range []int{20, 200, 2000} {
		b.Run(fmt.Sprintf("pods=%d,services=%d,bindings=%d", teams*50, teams*15, teams*100), func(b *testing.B) {
			var objects, movedPods []string
			// As in a real cluster, some controllers reach into every namespace.
			for i, right := range []string{"create pods", "create serviceaccounts/token", "patch *.*", "impersonate users", "get nodes/proxy"} {
				objects = append(objects, allow(fmt.Sprint("controller", i), fmt.Sprint("ServiceAccount kube-system/controller", i), right))
			}
			for n := range teams {
				objects = append(objects, team(n, []string{"a", "b", "c", "d", "e"})...)
				if n%10 == 0 {
					movedPods = append(movedPods, team(n, []string{"a", "b", "c", "d", "f"})...)
				}
			}
			world := worldOf(b, scantest.Source(objects...))
			moved := withPodsOf(world, worldOf(b, scantest.Source(movedPods...)))
			b.Run("first", func(b *testing.B) {
				before := processorTime(b)
				for b.Loop() {
					new(access.Analysis).Analyse(world)
				}
				b.ReportMetric((processorTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
				reportMemory(b, world)
			})
			b.Run("moved", func(b *testing.B) {
				analysis := &access.Analysis{}
				analysis.Analyse(world)
				worlds := []*policy.World{moved, world}
				for b.Loop() {
					analysis.Analyse(worlds[0])
					slices.Reverse(worlds)
				}
			})
		})
	}
}

// processorTime counts all cores and the collector, and says more than the clock on a busy machine.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// withPodsOf gives a world in which some namespaces have another's pods.
func withPodsOf(world, other *policy.World) *policy.World {
	pods := world.Snapshot.Catalog.Kind("", "Pod").Need("v1", "")
	snap := *world.Snapshot
	snap.Tables = maps.Clone(snap.Tables)
	replacements := other.Snapshot.Tables[pods]
	kept := slices.DeleteFunc(slices.Clone(snap.Tables[pods].Objects), func(pod *snapshot.Object) bool { return len(replacements.In(pod.Namespace)) > 0 })
	snap.Tables[pods] = snapshot.NewTable(append(kept, replacements.Objects...), nil)
	return &policy.World{Snapshot: &snap, TopOwner: world.TopOwner}
}

// reportMemory gives the most live memory that one analysis adds, and what it keeps for the next.
func reportMemory(b *testing.B, world *policy.World) {
	defer debug.SetGCPercent(debug.SetGCPercent(2)) // The live heap is known only after each collection.
	live := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64()) / 1e6
	}
	runtime.GC()
	before, peak := live(), 0.0
	analysis := &access.Analysis{}
	done := make(chan *policy.Conclusion)
	go func() { done <- analysis.Analyse(world) }()
	var conclusion *policy.Conclusion
	for conclusion == nil {
		select {
		case conclusion = <-done:
		case <-time.After(time.Millisecond):
		}
		peak = max(peak, live())
	}
	runtime.GC()
	findings := 0
	for _, verdict := range conclusion.Verdicts {
		findings += len(verdict.Violations)
	}
	b.ReportMetric(max(peak, live())-before, "peak-MB")
	b.ReportMetric(live()-before, "kept-MB")
	b.ReportMetric(float64(findings), "findings")
	runtime.KeepAlive(analysis)
}

// BenchmarkOneSubjectWithManyRoles is the worst that the owner of one namespace can write.
func BenchmarkOneSubjectWithManyRoles(b *testing.B) {
	objects := []string{scantest.Namespace("mine", baseline)}
	for i := range 3000 {
		name := fmt.Sprint("r", i)
		rules := []string{rule("create secrets"), rule("get,delete secrets " + name), rule("create pods"), rule("patch namespaces"),
			rule("create,patch,bind,escalate roles.rbac.authorization.k8s.io"), rule([]string{"create", "patch"}[i%2] + " rolebindings.rbac.authorization.k8s.io")}
		objects = append(objects, scantest.Object(ofRBAC, "Role", "mine/"+name, "rules: ["+strings.Join(rules, ", ")+"]"),
			scantest.Object(ofRBAC, "RoleBinding", "mine/"+name, "roleRef: {kind: Role, name: "+name+"}, subjects: [{kind: User, name: ada}]"))
	}
	world := worldOf(b, scantest.Source(objects...))
	for b.Loop() {
		new(access.Analysis).Analyse(world)
	}
}
