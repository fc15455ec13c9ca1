package web

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
)

func deployment(name string, containers ...string) string {
	var specs []string
	for _, container := range containers {
		specs = append(specs, fmt.Sprintf("{name: %s, image: a, securityContext: {privileged: true, capabilities: {add: [NET_ADMIN]}}}", container))
	}
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: default}
spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [%s]}}}`, name, strings.Join(specs, ", "))
}

// One API server is recorded as both staging and prod, like two clusters that get the same manifests.
func TestBrowserActsOnARealCluster(t *testing.T) {
	plane := controlplane.New(t)
	plane.StartControllers(t, "deployment-controller", "replicaset-controller")
	plane.MustApply(t, string(must(os.ReadFile("../../deploy/helm/assay/crds/auditexceptions.yaml"))))
	plane.MustApply(t, scantest.Join(deployment("cart", "app"), deployment("web", "app")))
	run := shellFor(t, plane, "staging")
	f := serve(t, testdb.URL(t))
	source := must(cluster.New(plane.Config, cluster.Options{}))
	scan := func() {
		for _, name := range []string{"staging", "prod"} {
			r := recorder.Recorder{
				Scanner:  scanner.New(source, scantest.Loader(t, loader.Options{PodSecurity: "baseline"}), scanner.Options{}),
				Identity: &recorder.Identity{UID: name, Name: name, ReadUID: source.UID}, Store: f.db,
			}
			if _, _, err := r.Record(t.Context(), time.Time{}); err != nil {
				t.Fatal(err)
			}
		}
	}
	// awaitPods stands in for a kubelet, if the pods are to become ready.
	awaitPods := func(count int, ready bool) {
		scantest.Eventually(t, func() error {
			pods := plane.Client.CoreV1().Pods("default")
			found := must(pods.List(t.Context(), metav1.ListOptions{LabelSelector: "app=cart"})).Items
			for _, pod := range found {
				if ready {
					_, _ = run(`kubectl patch pod/` + pod.Name + ` --subresource=status -p '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'`)
				}
			}
			if len(found) != count {
				return errors.New("the rollout is not there yet")
			}
			return nil
		})
	}
	awaitPods(1, true)
	scan()
	b := newBrowser(t).signedIn(f)
	wantTotal := func(query, total string) {
		t.Helper()
		b.do(chromedp.Navigate(f.url + "/findings?" + query))
		b.want("#total", total)
	}

	// A list's exceptions cover that list: not prod, and not a container or a workload that comes later.
	wantTotal("cluster=staging", "4 findings")
	b.follow(".heading", "Draft exceptions")
	b.want("#total", "1 exception for 4 findings")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=reason]"), "Drivers: <b>#1</b>"), chromedp.SendKeys(chromedp.CSS("[name=owner]"), "platform"))
	b.apply()
	drafted := b.texts("#draft")[0]
	download := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector('a[href*="draft/export"]').getAttribute("href")`)))
	f.withToken().get(download).want(t, http.StatusOK, drafted)
	plane.MustApply(t, drafted)
	scan()
	wantTotal("cluster=staging&state=excepted", "4 findings")
	wantTotal("cluster=prod&state=active", "4 findings")
	b.do(chromedp.Navigate(f.url + "/exceptions"))
	b.want("td.w28 small, td:nth-child(2), [data-label=findings]", "staging", "Drivers: <b>#1</b>", "4")
	b.do(chromedp.Navigate(f.url + "/exceptions/draft?cluster=staging"))
	b.awaitText(".note", "4 findings with an exception already")
	plane.MustApply(t, scantest.Join(deployment("web", "app", "debug"), deployment("new", "app")))
	scan()
	wantTotal("cluster=staging&state=excepted", "2 findings")
	b.want("a.name", "default/cart", "default/cart")

	// One finding's exception, and its commands, are for its own cluster.
	wantTotal("cluster=prod&rule=privileged&object=Deployment/new", "1 finding")
	b.follow("tbody", "default/new")
	if said, err := run(b.texts("#patch")[0]); err == nil || !strings.Contains(said, "prod") {
		t.Errorf("prod's patch ran with staging's kubeconfig: %s", said)
	}
	plane.MustApply(t, strings.Replace(b.texts("#exception")[0], "TODO why", "We know why", 1))
	scan()
	wantTotal("state=excepted&object=Deployment/new", "1 finding")
	b.want("td.w28 small:last-child", "Deployment · prod")

	// Both of cart's patches go in between two scans. Its findings close when the old pod has gone.
	var pages, patches []string
	for _, rule := range []string{"privileged", "capabilities_baseline"} {
		wantTotal("cluster=staging&object=Deployment/cart&rule="+rule, "1 finding")
		b.follow("tbody", "default/cart")
		must(run(b.texts("#inspect")[0]))
		pages = append(pages, must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.href`))))
		patches = append(patches, b.texts("#patch")[0])
	}
	must(run("kubectl rollout pause deployment/cart"))
	for _, patch := range patches {
		if said, err := run(patch); err != nil {
			t.Fatalf("%s\n%s", patch, said)
		}
	}
	must(run("kubectl rollout resume deployment/cart"))
	awaitPods(2, false)
	scan()
	wantTotal("cluster=staging&object=Deployment/cart", "2 findings")
	awaitPods(1, true)
	scan()
	for _, page := range pages {
		b.do(chromedp.Navigate(page))
		b.awaitText(".heading .tag.good", ": fixed")
	}
}
