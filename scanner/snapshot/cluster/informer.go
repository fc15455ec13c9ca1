package cluster

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// informer keeps one need's objects, and knows whether they are current. client-go's reflector
// feeds it. A shared informer would not do: it goes on reporting itself synced over a dead watch.
type informer struct {
	client  *client
	watch   bool
	silence time.Duration
	running *sync.WaitGroup
	cancel  context.CancelFunc

	mutex      sync.Mutex
	objects    map[types.NamespacedName]*snapshot.Object
	encoder    snapshot.Encoder
	last       *snapshot.Table // nil once an object has changed
	feed       *feed           // nil while nothing keeps the objects current
	heard      time.Time
	departures departures
}

// table returns the objects, after listing them anew unless a live watch vouches for them.
func (i *informer) table(ctx context.Context) *snapshot.Table {
	var err error
	if !i.current() {
		err = i.relist(ctx)
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.last == nil {
		i.last = snapshot.NewTable(slices.Collect(maps.Values(i.objects)), nil)
	}
	if err != nil {
		return &snapshot.Table{Objects: i.last.Objects, Err: explain(i.client, err)}
	}
	if departed := i.departures.take(i.last); len(departed) > 0 {
		return &snapshot.Table{Objects: i.last.Objects, Departed: departed}
	}
	return i.last
}

func (i *informer) current() bool {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	// The wall clock also runs while a machine sleeps, and the monotonic one cannot be set back.
	return i.feed != nil && max(time.Since(i.heard), time.Since(i.heard.Round(0))) < i.silence
}

func (i *informer) relist(ctx context.Context) error {
	i.stop()
	objects, version, err := i.list(ctx)
	// The pages may outlast a compaction, and a load balancer may drop a connection.
	if apierrors.IsResourceExpired(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) {
		objects, version, err = i.list(ctx)
	}
	if err != nil {
		return err
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.objects == nil || !maps.Equal(objects, i.objects) {
		i.objects, i.last = objects, nil
	}
	if i.watch {
		i.start(context.WithoutCancel(ctx), version)
	}
	return nil
}

func (i *informer) list(ctx context.Context) (map[types.NamespacedName]*snapshot.Object, string, error) {
	objects := make(map[types.NamespacedName]*snapshot.Object, len(i.objects))
	version, err := i.client.list(ctx, func(listed item) error {
		object, err := i.encodeListed(listed)
		if err == nil {
			i.put(objects, object)
		}
		return err
	})
	return objects, version, err
}

// put keeps the object that is already held where it has not changed, and so its verdicts. Its
// resource version would not tell: a CRD's new default changes objects without a write.
func (i *informer) put(objects map[types.NamespacedName]*snapshot.Object, object *snapshot.Object) {
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	if old := i.objects[name]; object.Equal(old) {
		object = old
	}
	objects[name] = object
}

func (i *informer) encodeListed(listed item) (*snapshot.Object, error) {
	if i.client.need.Summarizer != nil {
		return i.summarize(listed.encoded), nil
	}
	if listed.isProtobuf && !i.client.trims() {
		return i.encoder.EncodeProtobuf(listed.encoded)
	}
	decoded, err := i.client.decode(listed)
	if err != nil {
		return nil, err
	}
	return i.encode(decoded)
}

func (i *informer) encode(decoded runtime.Object) (*snapshot.Object, error) {
	if generic, ok := decoded.(*unstructured.Unstructured); ok {
		generic.SetGroupVersionKind(i.client.typ.GroupKind().WithVersion(i.client.need.Version))
	}
	if i.client.need.Summarizer != nil {
		encoded, err := runtime.Encode(unstructured.UnstructuredJSONScheme, decoded)
		return i.summarize(bytes.TrimSpace(encoded)), err
	}
	if i.client.trims() {
		trimmed, err := snapshot.TrimConfigMap(decoded)
		if err != nil {
			return nil, err
		}
		decoded = trimmed
	}
	return i.encoder.Encode(decoded)
}

// summarize takes JSON, since only custom kinds are summarized.
func (i *informer) summarize(encoded []byte) *snapshot.Object {
	return snapshot.Summarized(i.client.typ, i.client.need.Version, i.client.need.Summarizer, encoded)
}

// start watches from a list's version until anything goes wrong. The next scan then lists again
// at once, with no back-off to wait out, and has the list's error to report.
func (i *informer) start(ctx context.Context, version string) {
	f := &feed{informer: i, version: version}
	i.feed, i.heard = f, time.Now()
	ctx, i.cancel = context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	reflector := cache.NewReflectorWithOptions(f, nil, f, cache.ReflectorOptions{Name: i.client.need.String()})
	i.running.Go(func() {
		_ = reflector.ListAndWatchWithContext(ctx) // Whatever ended it, the view is no longer current.
		f.end()
	})
}

func (i *informer) stop() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.halt()
}

func (i *informer) halt() {
	if i.feed != nil {
		i.cancel()
		i.feed = nil
	}
}

// feed is one run of a reflector: both what it watches and the store that it writes to.
type feed struct {
	*informer
	version string
	opened  time.Time
}

var errBrokenWatch = errors.New("the watch broke off")

// hear applies news from the watch, unless this feed has been replaced.
func (f *feed) hear(change func() error) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.feed != f {
		return nil
	}
	f.heard = time.Now()
	err := change()
	if err != nil {
		f.halt()
	}
	return err
}

func (f *feed) end() { _ = f.hear(func() error { return errBrokenWatch }) }

// List hands over only the version to watch from: the informer has just listed.
func (f *feed) List(metav1.ListOptions) (runtime.Object, error) {
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: f.version}}, nil
}

func (f *feed) ListWithContext(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return f.List(options)
}

func (f *feed) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return f.WatchWithContext(context.Background(), options)
}

// WatchWithContext renews a watch only where the last one ran its time. One that broke off early
// may have lost its server, or its CRD may have changed.
func (f *feed) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	var events watch.Interface
	err := errBrokenWatch
	if f.opened.IsZero() || time.Since(f.opened) > f.client.options.WatchTimeout*9/10 {
		f.opened = time.Now()
		events, err = f.client.watch(ctx, options)
	}
	// For a connection that was dropped or timed out, client-go gives an empty watch and no error.
	if reflect.TypeOf(events) == reflect.TypeOf(watch.NewEmptyWatch()) {
		err = errBrokenWatch
	}
	_ = f.hear(func() error { return err })
	return events, err
}

func (f *feed) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) Add(object any) error { return f.Update(object) }

func (f *feed) Update(decoded any) error {
	return f.hear(func() error {
		object, err := f.encode(decoded.(runtime.Object))
		if err == nil {
			f.put(f.objects, object)
			f.last = nil
		}
		return err
	})
}

func (f *feed) Delete(decoded any) error {
	return f.hear(func() error {
		name, err := cache.ObjectToName(decoded)
		f.departures.add(f.objects[name.AsNamespacedName()])
		delete(f.objects, name.AsNamespacedName())
		f.last = nil
		return err
	})
}

func (f *feed) Bookmark(string) error       { return f.hear(func() error { return nil }) }
func (f *feed) Replace([]any, string) error { return nil }
func (f *feed) Resync() error               { return nil }
