package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

var shared controlplane.Shared

const watchTimeout = 3 * time.Second

// watched is the ConfigMaps of a namespace of its own, read through a proxy.
type watched struct {
	*proxy
	t      *testing.T
	plane  *controlplane.ControlPlane
	source *cluster.Source
	need   snapshot.Need
}

func watch(t *testing.T, namespace string, adjust ...func(*rest.Config)) *watched {
	t.Parallel()
	w := &watched{t: t, plane: shared.Get(t), need: snapshot.Need{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Namespace: namespace}}
	w.plane.MustApply(t, Join(Namespace(namespace, ""), ConfigMap(namespace+"/first", "")))
	w.proxy = newProxy(t, w.plane.Config)
	config := w.config()
	for _, change := range adjust {
		change(config)
	}
	var err error
	w.source, err = cluster.New(config, cluster.Options{Watch: true, WatchTimeout: watchTimeout, RequestTimeout: 15 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.source.Close)
	return w
}

func (w *watched) discover() *snapshot.Snapshot {
	snap, err := w.source.Discover(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	return snap
}

func (w *watched) read() *snapshot.Table {
	snap := w.discover()
	w.source.Read(w.t.Context(), snap, []snapshot.Need{w.need})
	return snap.Table(w.need)
}

func (w *watched) awaitObjects(count int) {
	w.t.Helper()
	Eventually(w.t, func() error {
		if table := w.read(); table == nil || table.Err != nil || len(table.Objects) != count {
			return fmt.Errorf("the table is %+v, want %d objects", table, count)
		}
		return nil
	})
}

func (w *watched) isFor(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, w.need.Resource) }

func TestAWarmInformerListsOnceAndOnlyReads(t *testing.T) {
	w := watch(t, "steady")
	first := w.read()
	if time.Sleep(2*watchTimeout + time.Second); w.read() != first {
		t.Error("the table is another, though nothing changed")
	}
	w.plane.MustApply(t, ConfigMap("steady/second", ""))
	w.awaitObjects(2)
	if w.read().Objects[0] != first.Objects[0] {
		t.Error("an object that did not change is another")
	}
	w.plane.MustDelete(t, ConfigMap("steady/first", ""))
	w.awaitObjects(1)
	lists := 0
	for _, r := range w.taken() {
		if w.isFor(r) && !isWatch(r) {
			lists++
		}
		if r.Method != http.MethodGet || w.isFor(r) && !strings.HasPrefix(r.Header.Get("Accept"), "application/vnd.kubernetes.protobuf") {
			t.Errorf("%s %s accepts %s", r.Method, r.URL, r.Header.Get("Accept"))
		}
	}
	if lists != 1 {
		t.Errorf("%d lists", lists)
	}
}

// Whatever ends a watch, the view is listed anew; and while that fails too, it is a gap.
func TestABrokenWatchIsNeverTakenForCurrent(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"silent": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
		"unanswered": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"dropped":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"empty":      func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "application/json") },
		"throttled":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"gone": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintln(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := watch(t, name)
			var refuseLists atomic.Bool
			w.fail(func(response http.ResponseWriter, r *http.Request) bool {
				if isWatch(r) {
					fault(response, r)
					return true
				}
				refused := w.isFor(r) && refuseLists.Load()
				if refused {
					response.WriteHeader(http.StatusTooManyRequests)
				}
				return refused
			})
			w.awaitObjects(1)
			w.plane.MustApply(t, ConfigMap(name+"/second", ""))
			w.awaitObjects(2)
			refuseLists.Store(true)
			Eventually(t, func() error {
				if table := w.read(); table.Err == nil || !strings.Contains(table.Err.Error(), "429") || len(table.Objects) != 2 {
					return fmt.Errorf("the table is %+v, want a gap over what was last seen", table)
				}
				return nil
			})
			w.fail(nil)
			w.awaitObjects(2)
		})
	}
}

func TestALongListIsReadInPages(t *testing.T) {
	w := watch(t, "pages")
	var many []string
	for i := range 1100 {
		many = append(many, ConfigMap(fmt.Sprint("pages/c", i), ""))
	}
	w.plane.MustApply(t, Join(many...))
	var expired atomic.Bool
	w.fail(func(response http.ResponseWriter, r *http.Request) bool {
		expires := r.URL.Query().Has("continue") && !expired.Swap(true)
		if expires {
			response.Header().Set("Content-Type", "application/json")
			response.WriteHeader(http.StatusGone)
			fmt.Fprint(response, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`)
		}
		return expires
	})
	if table := w.read(); table.Err != nil || len(table.Objects) != 1101 || !expired.Load() {
		t.Errorf("%d objects, error %v, paged %v", len(table.Objects), table.Err, expired.Load())
	}
}

func TestACRDDeletedInMidScanIsAGapAndThenGone(t *testing.T) {
	w := watch(t, "mice")
	crd := CRD("gone.example.com", "v1", "Mouse", "mice", "Namespaced")
	w.plane.MustApply(t, Join(crd, Object("gone.example.com/v1", "Mouse", "mice/m", "")))
	w.need.GroupVersionResource = schema.GroupVersionResource{Group: "gone.example.com", Version: "v1", Resource: "mice"}
	var snap *snapshot.Snapshot
	Eventually(t, func() error {
		snap = w.discover()
		if snap.Catalog.Resource(w.need.GroupResource()) == nil {
			return errors.New("it is not discovered")
		}
		return nil
	})
	w.plane.MustDelete(t, crd)
	Eventually(t, func() error {
		if _, err := w.plane.Client.Discovery().RESTClient().Get().AbsPath("/apis/gone.example.com/v1/mice").DoRaw(t.Context()); err == nil {
			return errors.New("it is still served")
		}
		return nil
	})
	if w.source.Read(t.Context(), snap, []snapshot.Need{w.need}); snap.Table(w.need).Err == nil {
		t.Error("it reads as empty")
	}
	Eventually(t, func() error {
		if catalog := w.discover().Catalog; catalog.Resource(w.need.GroupResource()) != nil || catalog.FailedGroups[w.need.Group] != "" {
			return errors.New("it is still in the catalog")
		}
		return nil
	})
}

func TestAnAggregatedAPIThatIsDownSparesTheRest(t *testing.T) {
	w := watch(t, "aggregated")
	w.plane.MustApply(t, Object("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com",
		"spec: {group: down.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: aggregated, name: absent}}"))
	Eventually(t, func() error {
		if w.discover().Catalog.FailedGroups["down.example.com"] == "" {
			return errors.New("the group is not noted as failed")
		}
		return nil
	})
	w.awaitObjects(1)
}

func TestDiscoveryWaitsForAServerThatIsStarting(t *testing.T) {
	w := watch(t, "starting")
	var asked atomic.Int64
	w.fail(func(response http.ResponseWriter, r *http.Request) bool {
		starting := r.URL.Path == "/readyz" && asked.Add(1) < 4
		if starting {
			http.Error(response, "[-]poststarthook/crd-informer-synced failed: reason withheld", http.StatusInternalServerError)
		} else if r.URL.Path == "/apis" && asked.Load() < 4 {
			t.Error("discovery ran too early")
		}
		return starting
	})
	w.discover()
}

func TestANewerServersFieldsDoNotVanish(t *testing.T) {
	w := watch(t, "newer")
	w.fail(func(response http.ResponseWriter, r *http.Request) bool {
		response.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/version":
			fmt.Fprint(response, `{"gitVersion":"v1.99.0"}`)
		case w.isFor(r) && !isWatch(r):
			fmt.Fprint(response, `{"apiVersion":"v1","kind":"ConfigMapList","metadata":{},"items":[{"metadata":{"name":"a","namespace":"newer"},"future":"kept"}]}`)
		default:
			response.Header().Del("Content-Type")
			return false
		}
		return true
	})
	if content, err := w.read().Objects[0].Content(); fields.At[string](content, "future") != "kept" || content["kind"] != "ConfigMap" {
		t.Errorf("content %v, error %v", content, err)
	}
}

// client-go reads a token file again within a minute, long before a projected token ends.
func TestARotatedTokenIsPickedUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	Write(t, file, "old")
	w := watch(t, "token", func(config *rest.Config) { config.BearerTokenFile = file })
	w.awaitObjects(1)
	if err := os.WriteFile(file, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	Eventually(t, func() error {
		time.Sleep(time.Second)
		if w.awaitObjects(1); !slices.ContainsFunc(w.taken(), func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer new" }) {
			return errors.New("the old token is still in use")
		}
		return nil
	})
}
