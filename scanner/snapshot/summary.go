package snapshot

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Summarizer reduces the objects of a resource that are too large to keep, as they are read. Its
// values are comparable, and equal ones summarize alike.
type Summarizer interface {
	// Summarize takes an object's JSON, and must not keep it.
	Summarize(object []byte) (metadata *metav1.ObjectMeta, summary any)
}

// Summarized makes an object that has a name and a Summary, and no content to decode.
func Summarized(t *Type, version string, summarizer Summarizer, object []byte) *Object {
	metadata, summary := summarizer.Summarize(object)
	return &Object{
		Type: t, Version: version, Namespace: metadata.Namespace, Name: metadata.Name, UID: metadata.UID, Summary: summary,
		// The hash stands in for the content, so that Equal works.
		packed: binary.BigEndian.AppendUint64(nil, xxh3.Hash(object)),
	}
}
