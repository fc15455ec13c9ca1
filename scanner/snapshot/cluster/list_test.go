package cluster

import (
	"bytes"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

func encodedAs(t testing.TB, mediaType string, object runtime.Object) []byte {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	encoded, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), object)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func threePods() *corev1.PodList {
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "more"}}
	for i := range 3 {
		list.Items = append(list.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", i)}})
	}
	return list
}

func TestAPageThatIsCutShortOrNoListIsNeverTakenForWhole(t *testing.T) {
	for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		whole := encodedAs(t, mediaType, threePods())
		for length := range len(whole) + 1 {
			items := 0
			page, err := readPage(bytes.NewReader(whole[:length]), func(next item) error {
				if bytes.Contains(next.encoded, fmt.Append(nil, "pod-", items)) {
					items++
				}
				return nil
			})
			isWhole := items == 3 && page.Continue == "more" && page.ResourceVersion == "7"
			if err == nil && !isWhole || err != nil && length == len(whole) {
				t.Errorf("%d of %d bytes of %s give %d items, %+v and %v", length, len(whole), mediaType, items, page, err)
			}
		}
		status := encodedAs(t, mediaType, &metav1.Status{Status: metav1.StatusFailure})
		for _, other := range [][]byte{status, []byte("{}"), []byte("<html>Sign in</html>")} {
			if _, err := readPage(bytes.NewReader(other), func(item) error { return nil }); err == nil {
				t.Errorf("%q reads as a list", other)
			}
		}
	}
}

func FuzzReadPage(f *testing.F) {
	f.Add(encodedAs(f, runtime.ContentTypeProtobuf, threePods()))
	f.Add(encodedAs(f, runtime.ContentTypeJSON, threePods()))
	f.Fuzz(func(t *testing.T, page []byte) {
		_, _ = readPage(bytes.NewReader(page), func(next item) error {
			if !bytes.Contains(page, next.encoded) {
				t.Errorf("it made up the item %q", next.encoded)
			}
			return nil
		})
	})
}
