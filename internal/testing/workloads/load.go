package workloads

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const requestsInFlight = 32

// Load creates generated objects in an API server that runs no controllers, and writes the pods'
// status. The server gives new UIDs, and owner references follow them. objects is not changed.
func Load(ctx context.Context, config *rest.Config, objects []Object) error {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	l := &loader{config: config, httpClient: httpClient}
	for _, wave := range waves(objects) {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(requestsInFlight)
		for _, object := range wave {
			group.Go(func() error {
				if err := l.create(ctx, object); err != nil {
					return fmt.Errorf("%s %s: %w", reflect.TypeOf(object).Elem().Name(), object.GetName(), err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// waves groups objects so that each needs only those of earlier waves: its namespace and its owner.
func waves(objects []Object) [][]Object {
	var waves [][]Object
	depths := make(map[types.UID]int, len(objects))
	for _, object := range objects {
		depth := 0
		if object.GetNamespace() != "" {
			depth = 1
		}
		for _, owner := range object.GetOwnerReferences() {
			depth = max(depth, depths[owner.UID]+1)
		}
		depths[object.GetUID()] = depth
		for len(waves) <= depth {
			waves = append(waves, nil)
		}
		waves[depth] = append(waves[depth], object)
	}
	return waves
}

type loader struct {
	config     *rest.Config
	httpClient *http.Client
	// uids maps generated UIDs to the server's.
	uids sync.Map
}

func (l *loader) create(ctx context.Context, generated Object) error {
	kind := generated.GetObjectKind().GroupVersionKind()
	client, err := l.client(kind.GroupVersion())
	if err != nil {
		return err
	}
	object := withoutManagedFields(generated)
	object.SetUID("")
	object.SetResourceVersion("")
	owners := object.GetOwnerReferences()
	for i := range owners {
		if uid, ok := l.uids.Load(owners[i].UID); ok {
			owners[i].UID = uid.(types.UID)
		}
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	request := func(verb, manager string) *rest.Request {
		return client.Verb(verb).NamespaceIfScoped(object.GetNamespace(), object.GetNamespace() != "").
			Resource(resource.Resource).Param("fieldManager", manager)
	}
	author, reporter := managers(generated)
	stored, err := request(http.MethodPost, author).Body(object).Do(ctx).Get()
	if err != nil {
		return err
	}
	l.uids.Store(generated.GetUID(), stored.(Object).GetUID())
	pod, isPod := stored.(*corev1.Pod)
	if !isPod {
		return nil
	}
	pod.Status = object.(*corev1.Pod).Status
	pod.ManagedFields = nil // The server keeps its own, and the request is smaller.
	return request(http.MethodPut, reporter).Name(pod.Name).SubResource("status").Body(pod).Do(ctx).Error()
}

func (l *loader) client(version schema.GroupVersion) (*rest.RESTClient, error) {
	config := *l.config
	config.GroupVersion, config.APIPath, config.QPS = &version, "/apis", -1
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.ContentType, config.NegotiatedSerializer = runtime.ContentTypeProtobuf, scheme.Codecs.WithoutConversion()
	return rest.RESTClientForConfigAndClient(&config, l.httpClient)
}
