package clusterpolicy

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"plain", "{{ a }}{{- b }}", `\{{ a }}`, "{{ a.{{ b }} }}", "{{ {a: b} }}", "{{ a", "{{}}", "{{@}}", "{{ a }}\x000\x00"} {
		f.Add(seed)
	}
	known := functions()
	f.Fuzz(func(t *testing.T, source string) {
		parsed, err := parseText(source, known, "request.object")
		switch {
		case err != nil:
		case len(parsed.literals) != len(parsed.variables)+1:
			t.Errorf("%d literals around %d variables", len(parsed.literals), len(parsed.variables))
		case len(parsed.variables) == 0 && parsed.literals[0] != strings.ReplaceAll(source, `\{{`, "{{"):
			t.Errorf("it has no variables, and became %q", parsed.literals[0])
		}
	})
}

func FuzzWildcard(f *testing.F) {
	for _, seed := range [][2]string{{"a*b", "axxb"}, {"*?", ""}, {"?", "é"}, {"*a*a", "aab"}, {"a**", "a"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		translated := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		want, err := regexp.MatchString("(?s)^"+translated+"$", text)
		if got := wildcard(pattern, text); err == nil && utf8.ValidString(text) && got != want {
			t.Errorf("%q on %q is %v", pattern, text, got)
		}
	})
}

func FuzzKind(f *testing.F) {
	for _, seed := range []string{"Pod", "v1/Pod", "apps/v1/Deployment/scale", "Pod.status", "*/*", "a/b/c/d/e", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		k := parseKind(written)
		spelt := k.group + "/" + k.version + "/" + k.kind + "/" + k.subresource
		if again := parseKind(spelt); k.kind != "" && !strings.Contains(k.subresource, ".") && again != k {
			t.Errorf("%q is %+v, and in full %+v", written, k, again)
		}
	})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"/api/v1/namespaces/a/pods/p/log", "/apis/apps/v1/deployments?labelSelector=a", "/api/v1/namespaces/a/status", "/api/v1/namespaces//pods", "/version"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		a, ok := parseAddress(written)
		if ok && (a.resource.Resource == "" || a.resource.Version == "" || strings.Contains(a.namespace+a.name, "/") || a.subresource != "" && a.name == "") {
			t.Errorf("%q is %+v", written, a)
		}
	})
}

func FuzzImage(f *testing.F) {
	for _, seed := range []string{"app", "localhost/a:1", "example.com:5000/a/b:1@sha256:00ff", "[::1]:80/a", "A/b", "a:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		image, err := parseImage(written)
		if err != nil || len(written) > 900 {
			return
		}
		if again, err := parseImage(image["reference"].(string)); err != nil || again["reference"] != image["reference"] {
			t.Errorf("%q is %v, and that is %v (%v)", written, image["reference"], again["reference"], err)
		}
	})
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"1Gi", "-.5m", "1e3", "+", "1.2.3", "1KiB", "1E", "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if sizes.Quantity(text) == sizes.Endless || !startsLikeNumber(text) || len(text) > 18 {
			return
		}
		if _, err := resource.ParseQuantity(text); isQuantity(text) != (err == nil) {
			t.Errorf("%q is a quantity: %v, but to Kubernetes %v", text, isQuantity(text), err)
		}
	})
}
