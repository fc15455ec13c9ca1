package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// schemaCache keeps each group version's schemas while the hash in their OpenAPI URL stays.
type schemaCache struct {
	mutex  sync.Mutex
	index  *handler3.OpenAPIV3Discovery // of this scan
	groups map[schema.GroupVersion]*groupSchemas
}

type groupSchemas struct {
	url       string
	published map[string]*spec.Schema
	converter managedfields.TypeConverter
	kinds     map[string]*snapshot.Schema
}

func (c *schemaCache) expire() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.index == nil { // The last scan needed none.
		c.groups = map[schema.GroupVersion]*groupSchemas{}
	}
	c.index = nil
}

// Schema describes a kind as the server publishes it.
func (s *Source) Schema(ctx context.Context, kind schema.GroupVersionKind) (*snapshot.Schema, error) {
	s.schemas.mutex.Lock()
	defer s.schemas.mutex.Unlock()
	group, err := s.groupSchemas(ctx, kind.GroupVersion())
	if err != nil {
		return nil, err
	}
	if group.kinds[kind.Kind] == nil {
		group.kinds[kind.Kind] = &snapshot.Schema{Converter: group.converter}
		if !scheme.Scheme.Recognizes(kind) {
			group.addDefaults(kind)
		}
	}
	return group.kinds[kind.Kind], nil
}

func (s *Source) groupSchemas(ctx context.Context, groupVersion schema.GroupVersion) (*groupSchemas, error) {
	c := &s.schemas
	if c.index == nil {
		index := &handler3.OpenAPIV3Discovery{}
		if err := s.getJSON(ctx, "/openapi/v3", index); err != nil {
			return nil, fmt.Errorf("cannot read /openapi/v3: %w", cause(err))
		}
		c.index = index
	}
	name := path.Join("apis", groupVersion.String())
	if groupVersion.Group == "" {
		name = path.Join("api", groupVersion.Version)
	}
	published := c.index.Paths[name].ServerRelativeURL
	address, err := url.Parse(published)
	if err != nil || published == "" {
		return nil, errors.New("the server publishes no schema for it yet; the next scan will try again")
	}
	if cached := c.groups[groupVersion]; cached != nil && cached.url == published {
		return cached, nil
	}
	openAPI := spec3.OpenAPI{Components: &spec3.Components{}}
	if err := s.getJSON(ctx, address.Path, &openAPI); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", address.Path, cause(err))
	}
	group := &groupSchemas{url: published, published: openAPI.Components.Schemas, kinds: map[string]*snapshot.Schema{}}
	group.converter, err = managedfields.NewTypeConverter(group.published, false)
	if err != nil {
		return nil, err
	}
	c.groups[groupVersion] = group
	return group, nil
}

// addDefaults finds a custom kind's schema. One that refers to others is no CRD's, and has none.
func (g *groupSchemas) addDefaults(kind schema.GroupVersionKind) {
	for _, published := range g.published {
		var kinds []schema.GroupVersionKind
		if published.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds) != nil || !slices.Contains(kinds, kind) {
			continue
		}
		var props apiextensionsv1.JSONSchemaProps
		if encoded, err := json.Marshal(published); err == nil && json.Unmarshal(encoded, &props) == nil {
			delete(props.Properties, "metadata")
			g.kinds[kind.Kind].Custom, _ = defaults.Structural(&props)
		}
	}
}
