//go:build linux

package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// release is an installed chart whose pod runs.
type release struct {
	*process
	spec    corev1.PodSpec
	history store.Reader
	// clusters limits what is read of the history, if it is set.
	clusters []string
	client   *http.Client
}

// startRelease runs the pod of an installed release, once the API server has learnt of its rights.
func startRelease(t *testing.T, image *image, namespace string, server *postgres) *release {
	t.Helper()
	r := &release{spec: podSpecs(t, namespace)["assay"], client: &http.Client{}}
	r.history = testdb.Open(t, server.socketURL("assay", "assay")).Everything()
	if *r.spec.AutomountServiceAccountToken {
		read := authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"}
		if err := shared.Get(t).AwaitAccess(t.Context(), "system:serviceaccount:"+namespace+":assay", read, true); err != nil {
			t.Fatal(err)
		}
	}
	r.process = startPod(t, image, namespace, r.spec, server.address())
	return r
}

func testModes(t *testing.T, image *image) {
	server := startBundled(t, usualPostgres(t))
	// startWith gives a release an empty database, with this password.
	startWith := func(t *testing.T, namespace, password string) *release {
		t.Helper()
		server.newDatabase(t)
		server.exec(t, "ALTER ROLE assay PASSWORD '"+password+"'")
		return startRelease(t, image, namespace, server)
	}
	// start installs into a namespace named after the subtest. Its Secret "db" has the database's URL and password.
	start := func(t *testing.T, values string, secrets map[string]map[string]string) *release {
		t.Helper()
		namespace, password := filepath.Base(t.Name()), testdb.Name()
		restrictedNamespace(t, namespace)
		createSecret(t, namespace, "db", map[string]string{"uri": server.url("assay", password), "password": password})
		for name, data := range secrets {
			createSecret(t, namespace, name, data)
		}
		helm(t, namespace, values, "install", "assay", chart, "--values", "-", "--set", "postgres.existingSecret=db,image.repository="+image.repository)
		return startWith(t, namespace, password)
	}

	t.Run("defaults", func(t *testing.T) {
		restrictedNamespace(t, "defaults")
		token := clusterShell(t, "defaults").Run(recipe(t, "install.md", "helm install", "REGISTRY/assay", image.repository+" >/dev/null"))
		r := startWith(t, "defaults", secretValue(t, "defaults", "assay-postgres", "password"))
		admitPods(t, "defaults", 2)
		r.awaitCompleteScan(t)
		r.awaitProbes(t)
		if closed, open := r.status("http", "/api/v1/findings", ""), r.status("http", "/api/v1/findings", token); closed != 401 || open != 200 {
			t.Errorf("the API answers %d without the token and %d with it", closed, open)
		}
		r.wantNoFindingsOnItself(t, "defaults")
	})

	t.Run("without Helm", func(t *testing.T) {
		shell := clusterShell(t, "assay")
		shell.Run("kubectl delete --ignore-not-found -f deploy/helm/assay/crds") // Helm installed them for the tests before.
		shell.Run(recipe(t, "install.md", "kubectl create namespace"))
		shell.Run("kubectl label namespace assay pod-security.kubernetes.io/enforce=restricted")
		shell.Run(recipe(t, "install.md", "deploy/assay.yaml", "REGISTRY/assay", image.repository))
		admitPods(t, "assay", 2)
		startWith(t, "assay", secretValue(t, "assay", "assay", "password")).awaitCompleteScan(t)
	})

	t.Run("outage", func(t *testing.T) {
		absent := "postgres://assay@/assay?host=" + url.QueryEscape(t.TempDir())
		r := start(t, `{database: {existingSecret: absent}}`, map[string]map[string]string{"absent": {"uri": absent}})
		container := r.spec.Containers[0]
		r.await(t, "liveness", func() bool { return r.status("http", container.LivenessProbe.HTTPGet.Path, "") == 200 })
		// The pages stay in service, to say that the database is down.
		if probe, database := r.status("http", container.ReadinessProbe.HTTPGet.Path, ""), r.status("http", "/readyz", ""); probe != 200 || database != 503 {
			t.Errorf("without a database, the readiness probe gets %d and /readyz gives %d", probe, database)
		}
	})

	t.Run("scanner", func(t *testing.T) {
		r := start(t, `{mode: scanner, database: {existingSecret: db}, timeZone: Asia/Tokyo, replicas: 2}`, nil)
		admitPods(t, "scanner", 1)
		r.awaitCompleteScan(t)
		r.awaitProbes(t)
		if metrics, api := r.status("http", "/metrics", ""), r.status("http", "/api/v1/findings", ""); metrics != 200 || api != 404 {
			t.Errorf("metrics answer %d and the API %d", metrics, api)
		}
		r.wantNoFindingsOnItself(t, "scanner")
	})

	t.Run("pages", func(t *testing.T) {
		r := start(t, `{mode: pages, database: {existingSecret: db}}`, nil)
		admitPods(t, "pages", 1)
		r.awaitProbes(t)
		if status := r.status("http", "/", secretValue(t, "pages", "assay-token", "token")); status != 200 || *r.spec.AutomountServiceAccountToken {
			t.Errorf("the overview answers %d, or the pod has a token", status)
		}
	})

	t.Run("cronjob", func(t *testing.T) {
		r := start(t, `{mode: cronjob}`, nil)
		admitPods(t, "cronjob", 2)
		if <-r.exited; !r.cmd.ProcessState.Success() {
			t.Fatal("the scan failed")
		}
		r.awaitCompleteScan(t)
		r.wantNoFindingsOnItself(t, "cronjob")
	})

	// The manual's example, with TLS in the pod and a policy of the user's.
	t.Run("manual", func(t *testing.T) {
		var notified atomic.Bool
		slack := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { notified.Store(true) }))
		t.Cleanup(slack.Close)
		certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		shared.Get(t).MustApply(t, `
{apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}
---
{apiVersion: v1, kind: Pod, metadata: {name: agent, namespace: monitoring}, spec: {hostPID: true, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: news}, spec: {hostPID: true, containers: [{name: a, image: a}]}}`)
		example := manual.Block(t, "install.md", "clusterName:")
		values := strings.NewReplacer(
			"https://login.example.com", slack.URL, // Never asked: nobody signs in.
			"web:\n", "web:\n  tlsSecret: tls\n",
			"security: [", `"cn=security,ou=groups": [`,
			"policies:\n  podSecurity", `policies:
  extra: [{apiVersion: kubeassay.io/v1alpha1, kind: AuditPolicy, metadata: {name: owned}, spec: {severity: low,
    match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}, rules: [{name: owner, path: metadata.labels.owner, condition: MustExist}]}}]
  podSecurity`).Replace(example)
		r := start(t, values, map[string]map[string]string{
			"tls":            {"tls.crt": string(certificate), "tls.key": string(key)},
			"assay-oidc":     {"client-secret": "for-tests"},
			"assay-webhooks": {"slack-url": slack.URL},
		})
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certificate)
		r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
		r.awaitCompleteScan(t)
		r.awaitProbes(t)
		r.await(t, "a notification", notified.Load)
		excepted := map[string]bool{}
		for _, f := range r.findings(t, store.Filter{Clusters: []string{"prod-eu"}, Namespaces: []string{"monitoring"}}) {
			excepted[f.Policy] = f.Exception != nil
		}
		if isExcepted, found := excepted["owned"]; !found || isExcepted || !excepted["pod-security"] {
			t.Errorf("findings by policy, true where excepted: %v", excepted)
		}
		r.wantNoFindingsOnItself(t, "manual")
		r.wantDocumentedMetrics(t)
	})
}

func createSecret(t *testing.T, namespace, name string, data map[string]string) {
	t.Helper()
	text := fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\ndata:\n", name, namespace)
	for key, value := range data {
		text += fmt.Sprintf("  %s: %s\n", key, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	shared.Get(t).MustApply(t, text)
}

func (r *release) awaitCompleteScan(t *testing.T) {
	t.Helper()
	var scans []store.Scan
	r.await(t, "a scan", func() bool {
		page, err := r.history.Scans(t.Context(), store.Filter{Clusters: r.clusters}, store.Page{})
		if err != nil { // A cluster is unknown until its first scan.
			return false
		}
		scans = page.Scans
		return len(scans) > 0
	})
	if scan := scans[0]; scan.Status != finding.Complete || scan.Objects == 0 {
		t.Fatalf("scan = %+v", scan)
	}
}

func (r *release) awaitProbes(t *testing.T) {
	t.Helper()
	container := r.spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		r.await(t, probe.HTTPGet.Path, func() bool { return r.status(string(probe.HTTPGet.Scheme), probe.HTTPGet.Path, "") == 200 })
	}
	// A pod with pages is ready before it has reached its database.
	r.await(t, "the database", func() bool { return r.status(string(container.ReadinessProbe.HTTPGet.Scheme), "/readyz", "") == 200 })
}

func (r *release) wantDocumentedMetrics(t *testing.T) {
	t.Helper()
	names := func(text string) []string {
		found := regexp.MustCompile(`\bassay_[a-z_]+`).FindAllString(text, -1)
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	_, page := r.get("https", "/metrics", "")
	served := names(strings.Join(regexp.MustCompile(`# TYPE .*`).FindAllString(page, -1), " "))
	if documented := names(string(must(os.ReadFile("../docs/serve.md")))); !slices.Equal(served, documented) {
		t.Errorf("served: %v\ndocumented: %v", served, documented)
	}
	for _, name := range names(string(must(os.ReadFile(chart + "/files/alerts.yaml")))) {
		if !slices.Contains(served, name) {
			t.Errorf("an alert reads %s, which is not served", name)
		}
	}
}

// status is 0 where nothing answers.
func (r *release) status(scheme, path, token string) int {
	status, _ := r.get(scheme, path, token)
	return status
}

func (r *release) get(scheme, path, token string) (status int, body string) {
	request := must(http.NewRequest(http.MethodGet, (&url.URL{Scheme: scheme, Host: r.address, Path: path}).String(), nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (r *release) findings(t *testing.T, filter store.Filter) []*store.Record {
	t.Helper()
	var records []*store.Record
	for record, err := range r.history.AllFindings(t.Context(), filter, store.Worst) {
		records = append(records, must(record, err))
	}
	if len(records) == 0 {
		t.Fatal("the scan found nothing at all")
	}
	return records
}

func (r *release) wantNoFindingsOnItself(t *testing.T, namespace string) {
	t.Helper()
	for _, f := range r.findings(t, store.Filter{}) {
		if own := f.Resource.Namespace == namespace || f.Resource.Name == "assay:"+namespace; own && f.Exception == nil {
			t.Errorf("%s breaks %s/%s: %s", f.Resource, f.Policy, f.Rule, f.Message)
		}
	}
}
