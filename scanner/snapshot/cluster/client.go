package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// client lists and watches one need: as protobuf for a built-in kind, else as JSON.
type client struct {
	typ     *snapshot.Type
	need    snapshot.Need
	minor   int
	options Options
	rest    *rest.RESTClient
	// isTyped is set where objects are decoded into Kubernetes' structs.
	isTyped bool
}

func (s *Source) newClient(t *snapshot.Type, need snapshot.Need) (*client, error) {
	c := &client{typ: t, need: need, minor: s.catalog.Minor, options: s.options}
	config := dynamic.ConfigFor(s.config)
	c.isTyped = s.catalog.HasStruct(t, need.Version) && !c.asksForMetadata()
	if c.isTyped {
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

// decode gives an item as a watch would.
func (c *client) decode(listed item) (runtime.Object, error) {
	if !c.isTyped {
		generic := &unstructured.Unstructured{}
		return generic, utiljson.Unmarshal(listed.encoded, &generic.Object)
	}
	typed, err := scheme.Scheme.New(c.typ.GroupKind().WithVersion(c.need.Version))
	if err != nil {
		return nil, err
	}
	if listed.isProtobuf {
		return typed, typed.(interface{ Unmarshal([]byte) error }).Unmarshal(listed.encoded)
	}
	return typed, utiljson.Unmarshal(listed.encoded, typed)
}

func (c *client) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch, options.AllowWatchBookmarks = true, true
	options.TimeoutSeconds = new(int64(c.options.WatchTimeout / time.Second))
	return c.request(options).Watch(ctx)
}
