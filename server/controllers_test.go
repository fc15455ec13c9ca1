package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

// busyCluster is a namespace under the real controllers, with a scanner that records it.
type busyCluster struct {
	*testing.T
	*controlplane.ControlPlane
	recorder *recorder.Recorder
	db       *pgx.Conn
}

// On a hostNetwork pod, and not on its template, the server makes a host port of each container port.
const (
	hostNetworkPod = "hostNetwork: true, containers: [{name: app, image: 'app:%d', ports: [{containerPort: 80}]}]"
	podLabels      = "{matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}"
)

func deployment(name string, replicas int, podSpec string) string {
	return Object("apps/v1", "Deployment", "busy/"+name, fmt.Sprintf("spec: {replicas: %d, strategy: {type: Recreate}, selector: ", replicas)+fmt.Sprintf(podLabels, name, podSpec)+"}")
}

func cronJob(name string, history int) string {
	return Object("batch/v1", "CronJob", "busy/"+name, fmt.Sprintf(
		"spec: {schedule: '0 0 29 2 *', successfulJobsHistoryLimit: %d, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, "+hostNetworkPod+"}}}}}", history, 1))
}

func newBusyCluster(t *testing.T) *busyCluster {
	plane, url := controlplane.New(t), testdb.URL(t)
	plane.StartControllers(t, "deployment", "replicaset", "job", "cronjob", "garbagecollector")
	plane.MustApply(t, Namespace("busy", ""))
	source, err := cluster.New(plane.Config, cluster.Options{Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(source.Close)
	podsOnly := Validating("pods-only", Rules("", "pods"), "has(object.spec.priorityClassName)")
	policies := Loader(t, loader.Options{PodSecurity: "baseline", Paths: []string{File(t, podsOnly)}})
	return &busyCluster{t, plane, &recorder.Recorder{
		Scanner: scanner.New(source, policies, scanner.Options{}), Identity: &recorder.Identity{ReadUID: source.UID},
		Store: testdb.Open(t, url), Sinks: []store.Sink{{Name: "all"}},
	}, testdb.Connect(t, url)}
}

func (c *busyCluster) check(_ any, err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *busyCluster) scan() {
	_, _, err := c.recorder.Record(c.Context(), time.Time{})
	c.check(nil, err)
}

// awaitPods waits until there are so many pods with a prefix and an image, and no others with the prefix.
func (c *busyCluster) awaitPods(prefix string, count, image int, whileWaiting func()) (pods []corev1.Pod) {
	Eventually(c, func() error {
		whileWaiting()
		list, err := c.Client.CoreV1().Pods("busy").List(c.Context(), metav1.ListOptions{})
		pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, prefix) })
		if err != nil || len(pods) != count || count > 0 && pods[0].Spec.Containers[0].Image != fmt.Sprint("app:", image) {
			return fmt.Errorf("%d pods of %s, want %d: %w", len(pods), prefix, count, err)
		}
		return nil
	})
	return pods
}

// runJob starts a CronJob's Job as 'kubectl create job --from' does, and plays the kubelet for its pod.
func (c *busyCluster) runJob(name string, round int, whileRunning func()) {
	owner, err := c.Client.BatchV1().CronJobs("busy").Get(c.Context(), name, metav1.GetOptions{})
	c.check(nil, err)
	job := &batchv1.Job{Spec: owner.Spec.JobTemplate.Spec, ObjectMeta: metav1.ObjectMeta{
		Name:            fmt.Sprint(name, "-", 30000000+round),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}}
	c.check(c.Client.BatchV1().Jobs("busy").Create(c.Context(), job, metav1.CreateOptions{}))
	pod := c.awaitPods(job.Name, 1, 1, whileRunning)[0]
	c.check(c.Client.CoreV1().Pods("busy").Patch(c.Context(), pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status"))
}

func (c *busyCluster) await(sql string, want ...string) {
	c.Helper()
	Eventually(c, func() error {
		c.scan()
		rows, _ := c.db.Query(c.Context(), sql)
		if got, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || !slices.Equal(got, want) {
			return fmt.Errorf("%s\ngives %q, want %q: %w", sql, got, want, err)
		}
		return nil
	})
}

func TestStandingStillIsNoFix(t *testing.T) {
	c := newBusyCluster(t)
	c.MustApply(t, Join(cronJob("kept", 1), cronJob("swept", 0)))
	c.scan()
	// Nothing is scanned while this Job runs, and nothing of it is left.
	c.runJob("swept", 0, func() {})
	c.awaitPods("swept-", 0, 0, func() {})
	time.Sleep(200 * time.Millisecond) // A scan before the watch has delivered would see the pod, and prove less.
	c.await(`SELECT rule FROM assay_v1.open_findings WHERE name = 'swept' AND policy = 'pod-security' ORDER BY 1`, "hostNamespaces", "hostPorts")

	runner := "{apiVersion: v1, kind: Pod, metadata: {namespace: busy, name: runner-%d, generateName: runner-}, spec: {" + hostNetworkPod + "}}"
	for round := 1; round <= 8; round++ {
		c.runJob("kept", round, c.scan)
		c.runJob("swept", round, c.scan)
		c.MustApply(t, Join(deployment("web", 2, fmt.Sprintf(hostNetworkPod, round)), fmt.Sprintf(runner, round, 1)))
		c.awaitPods("web-", 2, round, c.scan)
		c.MustApply(t, deployment("web", 2, fmt.Sprintf(hostNetworkPod, 100+round)))
		for _, pod := range c.awaitPods("web-", 2, 100+round, c.scan) {
			c.check(nil, c.Client.CoreV1().Pods("busy").Delete(c.Context(), pod.Name, metav1.DeleteOptions{}))
			c.scan()
		}
		c.MustApply(t, deployment("web", 0, fmt.Sprintf(hostNetworkPod, 100+round)))
		c.MustDelete(t, fmt.Sprintf(runner, round, 1))
		c.awaitPods("web-", 0, 0, c.scan)
		c.awaitPods("swept-", 0, 0, c.scan)
		c.scan()
		if round == 1 {
			c.check(c.db.Exec(c.Context(), `DELETE FROM assay.outbox`))
		}
	}
	c.await(`SELECT concat_ws(' ', kind, name, count(*), count(closed_at)) FROM assay_v1.findings GROUP BY kind, name ORDER BY 1`,
		"CronJob kept 3 0", "CronJob swept 3 0", "Deployment web 3 0", "Pod runner- 3 0")
	c.await(`SELECT payload::text FROM assay.outbox`)

	const ofWeb = `SELECT rule || ' ' || coalesce(close_reason, 'open') FROM assay_v1.findings WHERE name = 'web' AND policy = 'pod-security' ORDER BY 1`
	const mended = "containers: [{name: app, image: 'app:1'}]"
	c.MustApply(t, deployment("web", 0, mended))
	c.await(ofWeb, "hostNamespaces fixed", "hostPorts open")
	c.MustApply(t, deployment("web", 1, mended))
	c.await(ofWeb, "hostNamespaces fixed", "hostPorts fixed")

	// A paused Deployment keeps its old pods.
	const ofOld = `SELECT concat_ws(' ', close_reason, message LIKE '%template is fixed%') FROM assay_v1.findings WHERE name = 'old' AND rule = 'hostNamespaces'`
	c.MustApply(t, deployment("old", 1, "hostPID: true, "+mended))
	c.awaitPods("old-", 1, 1, c.scan)
	c.MustApply(t, strings.Replace(deployment("old", 1, mended), "replicas:", "paused: true, replicas:", 1))
	c.await(ofOld, "t")
	c.MustApply(t, deployment("old", 0, mended))
	c.await(ofOld, "fixed t")
}
