package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// pageSize bounds what the server and we hold decoded at once.
const pageSize = 1000

// trimmedPageSize is for ConfigMaps, each of which can hold a megabyte that is dropped at once.
const trimmedPageSize = 50

// client lists and watches one need: as protobuf for a built-in kind, else as JSON.
type client struct {
	typ     *snapshot.Type
	need    snapshot.Need
	minor   int
	options Options
	rest    *rest.RESTClient
}

func (s *Source) newClient(t *snapshot.Type, need snapshot.Need) (*client, error) {
	c := &client{typ: t, need: need, minor: s.catalog.Minor, options: s.options}
	config := dynamic.ConfigFor(s.config)
	if s.catalog.HasStruct(t, need.Version) && !c.asksForMetadata() {
		config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
		config.ContentType = runtime.ContentTypeProtobuf
		config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	}
	config.GroupVersion, config.APIPath = new(need.GroupVersion()), "/apis"
	if need.Group == "" {
		config.APIPath = "/api"
	}
	var err error
	c.rest, err = rest.RESTClientForConfigAndClient(config, s.http)
	return c, err
}

// trims reports whether objects are fetched whole, and cut down as they arrive.
func (c *client) trims() bool { return c.need.MetadataOnly && c.typ.IsConfigMap() }

func (c *client) asksForMetadata() bool { return c.need.MetadataOnly && !c.trims() }

// single reports whether the need is for one Namespace, by name.
func (c *client) single() bool { return c.typ.IsNamespace() && c.need.Namespace != "" }

func (c *client) request(options metav1.ListOptions) *rest.Request {
	request := c.rest.Get().Resource(c.need.Resource)
	if c.single() {
		return request.Name(c.need.Namespace)
	}
	if c.asksForMetadata() {
		request.SetHeader("Accept", acceptMetadata(options.Watch))
	}
	return request.NamespaceIfScoped(c.need.Namespace, c.need.Namespace != "").
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// acceptMetadata asks for metadata alone, and takes whole objects from a server that cannot give that.
func acceptMetadata(watch bool) string {
	kind := "PartialObjectMetadataList"
	if watch {
		kind = "PartialObjectMetadata"
	}
	return "application/json;as=" + kind + ";g=meta.k8s.io;v=v1,application/json"
}

// list reads a consistent list, page by page, and returns its resource version. Each page is
// encoded while the next is on its way.
func (c *client) list(ctx context.Context, encode func(runtime.Object) (*snapshot.Object, error)) ([]*snapshot.Object, string, error) {
	if c.need.Summarizer != nil {
		return c.stream(ctx, encode)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var objects []*snapshot.Object
	add := func(decoded runtime.Object) error {
		object, err := encode(decoded)
		objects = append(objects, object)
		return err
	}
	for next := c.fetch(ctx, ""); ; {
		got := <-next
		switch {
		case c.single() && apierrors.IsNotFound(got.err):
			return nil, "", nil
		case got.err != nil:
			return nil, "", got.err
		case c.single():
			err := add(got.page)
			return objects, "", err
		}
		list, err := meta.ListAccessor(got.page)
		if err != nil {
			return nil, "", err
		}
		if list.GetContinue() != "" {
			next = c.fetch(ctx, list.GetContinue())
		}
		if err := meta.EachListItem(got.page, add); err != nil || list.GetContinue() == "" {
			return objects, list.GetResourceVersion(), err
		}
	}
}

type fetched struct {
	page runtime.Object
	err  error
}

func (c *client) fetch(ctx context.Context, token string) <-chan fetched {
	result := make(chan fetched, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, c.options.RequestTimeout)
		defer cancel()
		options := metav1.ListOptions{Limit: pageSize, Continue: token}
		if c.trims() {
			options.Limit = trimmedPageSize
		}
		page, err := c.request(options).Do(ctx).Get()
		if generic, ok := page.(*unstructured.Unstructured); ok && !c.single() {
			page, err = generic.ToList()
		}
		result <- fetched{page, err}
	}()
	return result
}

func (c *client) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch, options.AllowWatchBookmarks = true, true
	options.TimeoutSeconds = new(int64(c.options.WatchTimeout / time.Second))
	return c.request(options).Watch(ctx)
}
