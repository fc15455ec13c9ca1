package cluster

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The first page is short, and tells how many objects of this kind make a page of pageBytes. That
// bounds what the server holds at once, and how long one request takes.
const (
	firstPageSize   = 50
	largestPageSize = 5000
	pageBytes       = 16 << 20
)

// item is one object of a list, as the server sent it. Its bytes last only until the next item.
type item struct {
	encoded    []byte
	isProtobuf bool
}

// list hands over the items of a consistent list one at a time, and returns its resource version.
func (c *client) list(ctx context.Context, add func(item) error) (string, error) {
	if c.single() {
		return "", c.get(ctx, add)
	}
	options := metav1.ListOptions{Limit: firstPageSize}
	for {
		var items, size int64
		page, err := c.page(ctx, options, func(next item) error {
			items++
			size += int64(len(next.encoded))
			return add(next)
		})
		if err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
		options.Continue = page.Continue
		options.Limit = min(max(items*pageBytes/max(size, 1), 1), largestPageSize)
	}
}

// get reads the one Namespace that a need names, if it exists.
func (c *client) get(ctx context.Context, add func(item) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.options.RequestTimeout)
	defer cancel()
	encoded, err := c.request(metav1.ListOptions{}).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Raw()
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	}
	return add(item{encoded: encoded})
}

func (c *client) page(ctx context.Context, options metav1.ListOptions, add func(item) error) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.RequestTimeout)
	defer cancel()
	response, err := c.request(options).Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer func() { _ = response.Close() }() // All that counts has been read by then.
	return readPage(response, add)
}

// protobufPrefix starts every answer in protobuf.
const protobufPrefix = "k8s\x00"

// readPage refuses what is no list, since it would read as an empty one.
func readPage(response io.Reader, add func(item) error) (metav1.ListMeta, error) {
	body := bufio.NewReaderSize(response, 32<<10)
	read := readJSONPage
	if start, _ := body.Peek(len(protobufPrefix)); string(start) == protobufPrefix { // The reader meets any error again.
		read = readProtobufPage
	}
	kind, page, err := read(body, add)
	if err == nil && !strings.HasSuffix(kind, "List") {
		err = errors.New("the answer is not a list")
	}
	return page, err
}

func readJSONPage(body *bufio.Reader, add func(item) error) (string, metav1.ListMeta, error) {
	type handedOver struct{}
	var page struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    *[]handedOver   `json:"items"`
	}
	each := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *handedOver) error {
		encoded, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		return add(item{encoded: encoded})
	})
	err := json.UnmarshalRead(body, &page, json.WithUnmarshalers(each), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if page.Items != nil { // A CRD may give its lists any kind.
		page.Kind = "List"
	}
	return page.Kind, page.Metadata, err
}

// readProtobufPage reads a runtime.Unknown, whose second field is the list.
func readProtobufPage(body *bufio.Reader, add func(item) error) (string, metav1.ListMeta, error) {
	const typeField, listField, metadataField, itemsField = 1, 2, 1, 2
	var kind runtime.TypeMeta
	var page metav1.ListMeta
	_, _ = body.Discard(len(protobufPrefix)) // It has been seen.
	r := &fieldReader{body: body}
	if number, length := r.next(); number != typeField || kind.Unmarshal(r.value(length)) != nil {
		return "", page, r.fault()
	}
	number, length := r.next()
	if number != listField || r.err != nil {
		return "", page, r.fault()
	}
	for end := r.offset + length; r.offset < end; {
		number, length := r.next()
		value := r.value(length)
		var err error
		switch {
		case r.err != nil:
			err = r.fault()
		case number == metadataField:
			err = page.Unmarshal(value)
		case number == itemsField:
			err = add(item{encoded: value, isProtobuf: true})
		}
		if err != nil {
			return "", page, err
		}
	}
	_, _ = io.Copy(io.Discard, body) // Only a connection that was read to the end is used again.
	return kind.Kind, page, nil
}

// fieldReader reads protobuf fields that have a length, which are all that a list has. After an error it gives nothing.
type fieldReader struct {
	body   *bufio.Reader
	offset int
	buffer []byte
	err    error
}

func (r *fieldReader) next() (number protowire.Number, length int) {
	number, kind := protowire.DecodeTag(r.varint())
	if kind != protowire.BytesType && r.err == nil {
		r.err = errMalformed
	}
	return number, int(r.varint())
}

var errMalformed = errors.New("the answer is malformed")

func (r *fieldReader) varint() (value uint64) {
	if r.err == nil {
		value, r.err = binary.ReadUvarint(r.body)
		r.offset += protowire.SizeVarint(value)
	}
	if value > 1<<40 {
		r.err = errMalformed
		return 0
	}
	return value
}

func (r *fieldReader) value(length int) []byte {
	const largestObject = 256 << 20 // etcd holds 1.5 MiB by default.
	if r.err == nil && length > largestObject {
		r.err = fmt.Errorf("an object is larger than %d MiB", largestObject>>20)
	}
	if r.err != nil {
		return nil
	}
	r.buffer = slices.Grow(r.buffer[:0], length)[:length]
	_, r.err = io.ReadFull(r.body, r.buffer)
	r.offset += length
	return r.buffer
}

func (r *fieldReader) fault() error {
	switch {
	case r.err == nil:
		return errMalformed
	case errors.Is(r.err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return r.err
}
