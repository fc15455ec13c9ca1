package stored_test

import (
	"strings"
	"testing"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

func TestCredentialsInRoutesAddressesAndAnnotationsAreWithheld(t *testing.T) {
	const secret = "Zq8planted"
	objects := strings.ReplaceAll(Join(
		Object("gateway.networking.k8s.io/v1", "HTTPRoute", "a/r", `spec: {hostnames: ['*.example.com'], rules: [{
			matches: [{headers: [{name: X-Tenant, value: $S}], queryParams: [{name: code, value: $S}]}],
			filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: Kept-Header, value: Basic $S}]}}]}]}`),
		Object("route.openshift.io/v1", "Route", "a/r", `spec: {host: kept.example.com, tls: {termination: edge, key: $S},
			httpHeaders: {actions: {request: [{name: X-Api, action: {type: Set, set: {value: $S}}}]}}}`),
		Object("networking.k8s.io/v1", "Ingress", "a/i, annotations: {nginx.org/server-snippets: 'proxy_set_header X $S;'}", ""),
		Object("v1", "Pod", `a/p, annotations: {kubernetes.io/change-cause: kubectl set env pod/p A=$S, example.com/check: '{"pass": "$S"}'}`,
			`spec: {volumes: [{name: v, gitRepo: {repository: 'https://$S@example.com/r.git'}}], containers: [{name: app, image: i,
			livenessProbe: {httpGet: {port: 80, path: '/live?key=$S'}}, readinessProbe: {httpGet: {port: 80, path: '/ready?exclude=kept-check'}}}]}`),
	), "$S", secret)
	policies := loader.Options{PodSecurity: "restricted", Builtin: []string{"network"}}
	live, seen, err := scanner.New(Source(objects), Loader(t, policies), scanner.Options{}).ScanAndShow(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	contents, err := new(stored.Keeper).Keep(*seen)
	if err != nil {
		t.Fatal(err)
	}
	bodies := bodiesOf(t, contents)
	if i := strings.Index(bodies, secret); i >= 0 {
		t.Errorf("this is stored: %q", bodies[max(0, i-80):i+len(secret)])
	}
	for _, kept := range []string{"Kept-Header", "kept.example.com", "kept-check", "server-snippet"} {
		if !strings.Contains(bodies, kept) {
			t.Errorf("%s is not stored", kept)
		}
	}
	Want(t, ScanContents(t, contents, policies), Lines(live)...)
}

func bodiesOf(t *testing.T, contents *stored.Contents) string {
	decompressor := stored.NewDecompressor()
	defer decompressor.Close()
	var bodies []byte
	for _, record := range contents.Records {
		var err error
		bodies, err = decompressor.DecodeAll(record.Body, bodies)
		if err != nil {
			t.Fatal(err)
		}
	}
	return string(bodies)
}
