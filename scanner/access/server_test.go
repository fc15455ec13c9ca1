package access_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

// caller makes requests as one user of the test's own API server. Writes are dry runs.
type caller struct {
	ctx    context.Context
	user   string
	config *rest.Config
}

func (c caller) client() kubernetes.Interface { return must(kubernetes.NewForConfig(c.config)) }

func (c caller) do(verb, path, body string) error {
	request := c.client().CoreV1().RESTClient().Verb(verb).AbsPath(path).SetHeader("Content-Type", "application/json")
	if verb == "PATCH" {
		request.SetHeader("Content-Type", "application/strategic-merge-patch+json")
	}
	if body != "" {
		request.Param("dryRun", "All").Body(must(yaml.YAMLToJSON([]byte(body))))
	}
	return request.Do(c.ctx).Error()
}

// connect counts as allowed a request that fails only because the pod is on no node.
func (c caller) connect(path string) error {
	err := c.client().CoreV1().RESTClient().Post().AbsPath(path).Param("stdout", "true").Param("command", "true").Do(c.ctx).Error()
	if apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "host assigned") {
		return nil
	}
	return err
}

// review only asks, where the request itself would go on to a kubelet.
func (c caller) review(request authorizationv1.ResourceAttributes) error {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request}}
	if must(c.client().AuthorizationV1().SelfSubjectAccessReviews().Create(c.ctx, review, metav1.CreateOptions{})).Status.Allowed {
		return nil
	}
	return apierrors.NewForbidden(authorizationv1.Resource(request.Resource), request.Name, errors.New("the review says no"))
}

func (c caller) as(user string, groups ...string) caller {
	c.config = rest.CopyConfig(c.config)
	c.config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return c
}

const (
	inOps     = "/api/v1/namespaces/ops"
	inShop    = "/api/v1/namespaces/shop"
	rbacAPI   = "/apis/" + ofRBAC
	rbacGroup = ".rbac.authorization.k8s.io"
	csrs      = "certificatesigningrequests.certificates.k8s.io"
	csrAPI    = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
)

// serverCase is a step. The server must allow it to a user with all its rights, and refuse it to
// one who lacks any of them, or who has one of the near misses in place of the first.
type serverCase struct {
	// rights are "[NAMESPACE:]RULE". SELF stands for the name of the last one's role.
	rights, nearMisses []string
	path               string
	try                func(caller) error
}

func serverCases() []serverCase {
	get := func(path string) func(caller) error { return func(c caller) error { return c.do("GET", path, "") } }
	send := func(verb, path, body string) func(caller) error {
		return func(c caller) error { return c.do(verb, path, body) }
	}
	both := func(first, second func(caller) error) func(caller) error {
		return func(c caller) error { return errors.Join(first(c), second(c)) }
	}
	newPod := func(spec, container string) string {
		return "{metadata: {name: new}, " + podSpec(spec, container) + "}"
	}
	asDeployer := newPod("serviceAccountName: deployer", "")
	selfBinding := func(path string) func(caller) error {
		return func(c caller) error {
			return c.do("POST", path, "{metadata: {name: new}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: "+c.user+"}]}")
		}
	}
	return []serverCase{
		{[]string{"* *.*"}, []string{"shop:get *.*", "* *.apps.example"}, "cluster-admin: grant", get("/api/v1/secrets")},
		{[]string{"ops:create pods"}, []string{"shop:create pods", "ops:create pods new"}, "cluster-admin: workload, grant", send("POST", inOps+"/pods", asDeployer)},
		{[]string{"open:create pods"}, []string{"shop:create pods"}, "node: workload", func(c caller) error {
			privileged := newPod("", scantest.Privileged)
			if c.do("POST", inShop+"/pods", privileged) == nil {
				return errors.New("baseline admits a privileged pod")
			}
			return c.do("POST", "/api/v1/namespaces/open/pods", privileged)
		}},
		{[]string{"ops:patch deployments.apps web"}, []string{"ops:patch deployments.apps/scale", "ops:patch deployments.apps other"}, "cluster-admin: workload, grant",
			send("PATCH", "/apis/apps/v1/namespaces/ops/deployments/web", "{spec: {template: {spec: {serviceAccountName: deployer}}}}")},
		{[]string{"ops:create pods/exec"}, []string{"ops:create pods/exec other", "ops:get pods/log"}, "cluster-admin: enter, token, grant",
			func(c caller) error { return c.connect(inOps + "/pods/console/exec") }},
		{[]string{"ops:create pods/attach console"}, []string{"shop:create pods/attach"}, "cluster-admin: enter, token, grant",
			func(c caller) error { return c.connect(inOps + "/pods/console/attach") }},
		{[]string{"ops:patch pods console"}, []string{"ops:patch pods/status"}, "cluster-admin: enter, token, grant",
			send("PATCH", inOps+"/pods/console", "{spec: {containers: [{name: app, image: 'other:1'}]}}")},
		{[]string{"ops:patch pods/ephemeralcontainers"}, []string{"shop:patch pods/ephemeralcontainers"}, "cluster-admin: ephemeral, token, grant",
			send("PATCH", inOps+"/pods/console/ephemeralcontainers", "{spec: {ephemeralContainers: [{name: debug, image: 'other:1'}]}}")},
		{[]string{"ops:create serviceaccounts/token deployer"}, []string{"ops:create serviceaccounts/token default", "ops:create serviceaccounts"},
			"cluster-admin: token-request, grant", send("POST", inOps+"/serviceaccounts/deployer/token", "{spec: {}}")},
		{[]string{"legacy:get secrets old-token"}, []string{"legacy:delete secrets", "legacy:get secrets other"}, "cluster-admin: token-secret, grant",
			get("/api/v1/namespaces/legacy/secrets/old-token")},
		{[]string{"ops:create secrets", "ops:list secrets"}, []string{"shop:create secrets"}, "cluster-admin: token-secret, grant", both(get(inOps+"/secrets"),
			send("POST", inOps+"/secrets", "{metadata: {name: new, annotations: {kubernetes.io/service-account.name: deployer}}, type: kubernetes.io/service-account-token}"))},
		{[]string{"ops:impersonate serviceaccounts"}, []string{"impersonate users system:serviceaccount:ops:deployer"}, "cluster-admin: impersonate, grant",
			func(c caller) error {
				return c.as("system:serviceaccount:ops:deployer").do("GET", "/api/v1/secrets", "")
			}},
		{[]string{"impersonate users root"}, []string{"ops:impersonate users"}, "cluster-admin: impersonate, grant",
			func(c caller) error { return c.as("root").do("GET", "/api/v1/secrets", "") }},
		{[]string{"impersonate groups system:masters", "impersonate users guest"}, []string{"impersonate groups guests"}, "cluster-admin: impersonate, grant",
			func(c caller) error { return c.as("guest", "system:masters").do("GET", "/api/v1/secrets", "") }},
		{[]string{"bind clusterroles" + rbacGroup, "create clusterrolebindings" + rbacGroup}, []string{"bind clusterroles" + rbacGroup + " view", "ops:bind clusterroles" + rbacGroup},
			"cluster-admin: bind, grant", selfBinding(rbacAPI + "/clusterrolebindings")},
		{[]string{"ops:bind clusterroles" + rbacGroup + " cluster-admin", "ops:create rolebindings" + rbacGroup}, []string{"shop:bind clusterroles" + rbacGroup},
			"cluster-admin: bind, workload, grant", selfBinding(rbacAPI + "/namespaces/ops/rolebindings")},
		{[]string{"patch clusterrolebindings" + rbacGroup + " root", "bind clusterroles" + rbacGroup}, []string{"patch clusterrolebindings" + rbacGroup + " other"},
			"cluster-admin: bind, grant", func(c caller) error {
				return c.do("PATCH", rbacAPI+"/clusterrolebindings/root", "{subjects: [{kind: User, name: "+c.user+"}]}")
			}},
		{[]string{"escalate clusterroles" + rbacGroup, "patch clusterroles" + rbacGroup + " SELF"}, []string{"escalate clusterroles" + rbacGroup + " other"},
			"cluster-admin: escalate, grant", func(c caller) error {
				return c.do("PATCH", rbacAPI+"/clusterroles/"+c.user+"-1", "{rules: ["+rule("* *.*")+"]}")
			}},
		{[]string{"approve signers.certificates.k8s.io kubernetes.io/*", "create " + csrs, "patch " + csrs + "/approval"},
			[]string{"approve signers.certificates.k8s.io mesh.example/pods"}, "cluster-admin: certificate, grant",
			both(send("POST", csrAPI, certificateRequest("new")), send("PATCH", csrAPI+"/pending/approval", "{status: {conditions: [{type: Approved, status: 'True'}]}}"))},
		{[]string{"get nodes/proxy"}, []string{"get nodes/metrics", "ops:get nodes/proxy"}, "cluster-admin: kubelet, token, grant",
			func(c caller) error {
				return c.review(authorizationv1.ResourceAttributes{Verb: "get", Resource: "nodes", Subresource: "proxy", Name: "any"})
			}},
		{[]string{"create validatingwebhookconfigurations.admissionregistration.k8s.io"}, []string{"ops:create validatingwebhookconfigurations.admissionregistration.k8s.io"},
			"secrets: webhook", send("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", "{metadata: {name: new}}")},
		{[]string{"create mutatingwebhookconfigurations.admissionregistration.k8s.io"}, []string{"list mutatingwebhookconfigurations.admissionregistration.k8s.io"},
			"cluster-admin: webhook, grant", send("POST", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", "{metadata: {name: new}}")},
		{[]string{"create persistentvolumes", "shop:create pods"}, []string{"shop:create persistentvolumes"}, "node: volume", both(
			send("POST", "/api/v1/persistentvolumes", "{metadata: {name: new}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}"),
			send("POST", inShop+"/pods", newPod("volumes: [{name: data, persistentVolumeClaim: {claimName: new}}]", "")))},
		{[]string{"shop:patch namespaces", "shop:create pods"}, []string{"open:patch namespaces"}, "node: lift", both(
			send("PATCH", inShop, "{metadata: {labels: {pod-security.kubernetes.io/enforce: null}}}"), send("POST", inShop+"/pods", newPod("", "")))},
	}
}

func certificateRequest(name string) string {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	request := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "root"}}, key))
	encoded := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}))
	return scantest.Object("certificates.k8s.io/v1", "CertificateSigningRequest", name,
		"spec: {signerName: kubernetes.io/kube-apiserver-client, usages: [client auth], request: "+encoded+"}")
}

// variants gives the case's own rights first, and then each set that must not be enough.
func (c serverCase) variants() [][]string {
	variants := [][]string{c.rights}
	for i := range c.rights {
		lacking := slices.Clone(c.rights)
		lacking[i] = "get configmaps"
		variants = append(variants, lacking)
	}
	for _, miss := range c.nearMisses {
		variants = append(variants, append([]string{miss}, c.rights[1:]...))
	}
	return variants
}

func rightsOf(user string, rights []string) []string {
	var objects []string
	for i, right := range rights {
		name := fmt.Sprint(user, "-", i)
		right = strings.ReplaceAll(right, "SELF", name)
		if namespace, rest, found := strings.Cut(right, ":"); found && !strings.Contains(namespace, " ") {
			name = namespace + "/" + name
			right = rest
		}
		objects = append(objects, allow(name, "User "+user, right))
	}
	return objects
}

func TestTheServerAllowsEachStepAndRefusesItsTwins(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	objects := []string{
		scantest.Namespace("ops", baseline), scantest.Namespace("shop", baseline), scantest.Namespace("legacy", baseline), scantest.Namespace("open", ""),
		administrator("ops/deployer"), administrator("legacy/old"), binding("root", "cluster-admin", "User root"), deployment("ops/web", "", ""),
		scantest.Object("v1", "Pod", "ops/console", podSpec("serviceAccountName: deployer", "stdin: true")), certificateRequest("pending"),
		scantest.Object("v1", "Secret", "legacy/old-token, annotations: {kubernetes.io/service-account.name: old}", "type: kubernetes.io/service-account-token"),
	}
	userOf := func(i, k int) string { return fmt.Sprintf("user%d-%d", i, k) }
	for i, c := range serverCases() {
		for k, rights := range c.variants() {
			objects = append(objects, rightsOf(userOf(i, k), rights)...)
		}
	}
	plane.MustApply(t, scantest.Join(append(objects, rightsOf("last", []string{"get marks", "ops:list marks"})...)...))
	for _, verb := range []string{"get", "list"} {
		if err := plane.AwaitAccess(t.Context(), "last", authorizationv1.ResourceAttributes{Verb: verb, Resource: "marks", Namespace: "ops"}, true); err != nil {
			t.Fatal(err)
		}
	}
	source := must(cluster.New(plane.Config, cluster.Options{Exclusions: snapshot.Exclusions{Include: []string{"secrets"}}}))
	defer source.Close()
	report := reportOf(t, source)
	for i, c := range serverCases() {
		// Root on a node leads on to the token of the administrator's pod.
		want := c.path
		if step, found := strings.CutPrefix(want, "node: "); found {
			want = "cluster-admin: " + step + ", node-token, grant"
		}
		for k, rights := range c.variants() {
			user := userOf(i, k)
			err := c.try(caller{t.Context(), user, must(clientcmd.BuildConfigFromFlags("", must(plane.UserKubeconfig(user))))})
			got := pathsFrom(report, "User "+user)
			if k == 0 && (err != nil || got != want) {
				t.Errorf("with %q the server says %v, and assay finds %q; want %q", rights, err, got, want)
			}
			if k > 0 && (!apierrors.IsForbidden(err) || got != "") {
				t.Errorf("with only %q the server says %v, and assay finds %q", rights, err, got)
			}
		}
	}
}
