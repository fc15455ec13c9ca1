//go:build linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/workloads"
)

// BenchmarkScale serves generated objects as protobuf, since a real API server with that many would
// not fit beside the scan. Discovery and every other resource come from a real one.
func BenchmarkScale(b *testing.B) {
	plane := controlplane.New(b)
	small, large := serveGenerated(b, plane.Config, pods()), serveGenerated(b, plane.Config, 15*pods())
	for name, args := range map[string][]string{"vap": {"--pod-security", "restricted", "-p", policyFile("vap")}, "default": nil} {
		b.Run(name, func(b *testing.B) {
			var smalls, larges []measured
			for range runs { // In turns, so that a machine that slows down slows both.
				smalls = append(smalls, scanOnce(b, append([]string{"--kubeconfig", small}, args...)...))
				larges = append(larges, scanOnce(b, append([]string{"--kubeconfig", large}, args...)...))
			}
			middle(smalls).report(b, "small")
			middle(larges).report(b, "large")
			b.ReportMetric(middle(larges).seconds/middle(smalls).seconds, "times-as-long")
		})
	}
	b.Run("recorded", func(b *testing.B) {
		url, _ := testdb.Dedicated(b)
		for name, kubeconfig := range map[string]string{"small": small, "large": large} {
			scanOnce(b, "--kubeconfig", kubeconfig, "--database-url", url, "--cluster-uid", name, "--cluster-name", name).report(b, name)
		}
	})
}

// serveGenerated returns the kubeconfig of a server that has a generated cluster, encoded beforehand.
func serveGenerated(b *testing.B, real *rest.Config, size int) string {
	pages := encodePages(b, workloads.Generate(workloads.Options{Seed: 15, Pods: size, Network: true, RBAC: true}))
	debug.FreeOSMemory()
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(real.Host))(b))
	proxy.Transport = must(rest.TransportFor(real))(b)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		generated := pages[path.Base(r.URL.Path)]
		if generated == nil {
			proxy.ServeHTTP(w, r)
			return
		}
		page, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		w.Header().Set("Content-Length", strconv.Itoa(len(generated[page])))
		_, _ = io.WriteString(w, generated[page])
	}))
	b.Cleanup(server.Close)
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	text := fmt.Sprintf(`{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":%q}}]}`, server.URL)
	if err := os.WriteFile(kubeconfig, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return kubeconfig
}

func encodePages(b *testing.B, objects []workloads.Object) map[string][]string {
	const pageSize = 1000
	byResource := map[string][]runtime.Object{}
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GetObjectKind().GroupVersionKind())
		byResource[resource.Resource] = append(byResource[resource.Resource], object)
	}
	pages := map[string][]string{}
	for resource, items := range byResource {
		kind := items[0].GetObjectKind().GroupVersionKind()
		kind.Kind += "List"
		for chunk := range slices.Chunk(items, pageSize) {
			list := must(scheme.Scheme.New(kind))(b)
			list.GetObjectKind().SetGroupVersionKind(kind)
			if err := meta.SetList(list, chunk); err != nil {
				b.Fatal(err)
			}
			if next := len(pages[resource]) + 1; next*pageSize < len(items) {
				must(meta.ListAccessor(list))(b).SetContinue(strconv.Itoa(next))
			}
			pages[resource] = append(pages[resource], string(must(runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), list))(b)))
		}
	}
	return pages
}
