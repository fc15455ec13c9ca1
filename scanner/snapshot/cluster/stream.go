package cluster

import (
	"bytes"
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// streamedPageSize is smaller than pageSize, since the server holds a page of large objects too.
const streamedPageSize = 200

// stream is list for objects that are summarized. It holds only one of them at a time.
func (c *client) stream(ctx context.Context, encode func(runtime.Object) (*snapshot.Object, error)) ([]*snapshot.Object, string, error) {
	var objects []*snapshot.Object
	add := func(item []byte) error {
		object, err := encode(&runtime.Unknown{Raw: item})
		objects = append(objects, object)
		return err
	}
	var page metav1.ListMeta
	for {
		var err error
		page, err = c.streamPage(ctx, page.Continue, add)
		if err != nil || page.Continue == "" {
			return objects, page.ResourceVersion, err
		}
	}
}

func (c *client) streamPage(ctx context.Context, token string, add func([]byte) error) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.RequestTimeout)
	defer cancel()
	body, err := c.request(metav1.ListOptions{Limit: streamedPageSize, Continue: token}).SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = body.Close() }() // All that counts has been read by then.
	return decodePage(body, add)
}

func decodePage(body io.Reader, add func([]byte) error) (metav1.ListMeta, error) {
	page := struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []streamedItem  `json:"items"`
	}{}
	each := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *streamedItem) error {
		item, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		return add(item)
	})
	err := json.UnmarshalRead(body, &page, json.WithUnmarshalers(each), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return page.Metadata, err
}

// streamedItem takes the place of an item that has been handed on.
type streamedItem struct{}

// summarize takes an item of a streamed list, or an object that a watch has decoded.
func (c *client) summarize(decoded runtime.Object) (*snapshot.Object, error) {
	if item, ok := decoded.(*runtime.Unknown); ok {
		return snapshot.Summarized(c.typ, c.need.Version, c.need.Summarizer, item.Raw), nil
	}
	encoded, err := runtime.Encode(unstructured.UnstructuredJSONScheme, decoded)
	if err != nil {
		return nil, err
	}
	return snapshot.Summarized(c.typ, c.need.Version, c.need.Summarizer, bytes.TrimSpace(encoded)), nil
}
