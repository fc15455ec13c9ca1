// Package stored turns a snapshot into what the database may keep of it, and makes a source of that again.
package stored

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Record is one version of an object, or of several replicas.
type Record struct {
	// Kind has its group, as in "Deployment.apps". Version is that of the list that it was in.
	Kind, Version   string
	Namespace, Name string
	Replicas        int32
	// Digest is of all but Replicas.
	Digest [16]byte
	// Body is a header and the withheld places, each a line of JSON, and then the object as protobuf
	// or JSON. All of it is compressed with Zstandard, against a dictionary.
	Body []byte
}

// header has what a scan knows of an object besides its content.
type header struct {
	Version     string             `json:"version"`
	IsJSON      bool               `json:"json,omitempty"`
	Idle        bool               `json:"idle,omitempty"`
	Terminating bool               `json:"terminating,omitempty"`
	Scheduled   bool               `json:"scheduled,omitempty"`
	Departed    bool               `json:"departed,omitempty"`
	Created     int64              `json:"created,omitempty"`
	Revision    uint64             `json:"revision,omitempty"`
	Managers    []snapshot.Manager `json:"managers,omitempty"`
}

// subject is an object to store, and all else that its record depends on.
type subject struct {
	object  *snapshot.Object
	version string
	// whole is set where more than its metadata may be stored.
	whole, departed bool
	// keepsAge is set where the record says when the object was made.
	keepsAge bool
	// keepsRevision is set only where it decides which finished object is judged, as it moves with the status.
	keepsRevision bool
	isReplica     bool
	replica       replica
}

// encode gives the record of one object, and the images of its containers.
func (s subject) encode(compressor *zstd.Encoder, containerReads *fields.Set) (Record, []container, error) {
	o := s.object
	decoded, err := o.Decode()
	if err != nil {
		return Record{}, nil, err
	}
	containers := containersOf(o.Type, decoded, containerReads)
	w := withholder{t: o.Type, object: decoded}
	if generic, ok := decoded.(*unstructured.Unstructured); ok {
		w.object = generic.Object
	}
	r := Record{Kind: o.Type.GroupKind().String(), Version: s.version, Namespace: o.Namespace, Name: o.Name}
	if s.isReplica {
		w.replica = &s.replica
		r.Name = s.replica.series + snapshot.AnyReplica
	}
	w.withhold(s.whole)
	content, isJSON, err := snapshot.Marshal(decoded)
	if err != nil {
		return Record{}, nil, err
	}
	h := header{
		Version: o.Version, IsJSON: isJSON, Idle: o.Idle, Terminating: o.Terminating, Scheduled: o.Scheduled, Departed: s.departed, Managers: o.Managers,
	}
	if s.keepsAge {
		h.Created = o.Created
	}
	if s.keepsRevision {
		h.Revision = o.Revision
	}
	var body bytes.Buffer
	body.Grow(len(content) + 1<<10)
	lines := json.NewEncoder(&body)
	if err := errors.Join(lines.Encode(h), lines.Encode(w.places)); err != nil {
		return Record{}, nil, err
	}
	body.Write(content)
	digest := sha256.New()
	fmt.Fprintln(digest, r.Kind, r.Version, r.Namespace, r.Name)
	digest.Write(body.Bytes())
	r.Digest = [16]byte(digest.Sum(nil))
	r.Body = bytes.Clone(compressor.EncodeAll(body.Bytes(), nil))
	return r, containers, nil
}

// Decoder makes objects of records, and gives the same pointer for the same record. It is safe for
// several goroutines.
type Decoder struct {
	decompressor *zstd.Decoder
	objects      sync.Map // a digest to its decoded
	places       sync.Map // a line of JSON to its []fields.Place, of which there are few
}

// NewDecoder has decoded nothing yet.
func NewDecoder() *Decoder { return &Decoder{decompressor: NewDecompressor()} }

// decoded is an object, and whether it had gone by the time of the scan.
type decoded struct {
	object   *snapshot.Object
	departed bool
	err      error
}

func (d *Decoder) decode(t *snapshot.Type, r Record) decoded {
	if known, found := d.objects.Load(r.Digest); found {
		return known.(decoded)
	}
	var made decoded
	made.object, made.departed, made.err = d.parse(t, r)
	d.objects.Store(r.Digest, made)
	return made
}

func (d *Decoder) parse(t *snapshot.Type, r Record) (*snapshot.Object, bool, error) {
	body, err := d.decompressor.DecodeAll(r.Body, nil)
	if err != nil {
		return nil, false, err
	}
	parts := bytes.SplitN(body, []byte("\n"), 3)
	if len(parts) < 3 {
		return nil, false, errors.New("it is cut short")
	}
	var h header
	if err := json.Unmarshal(parts[0], &h); err != nil {
		return nil, false, err
	}
	o, err := snapshot.Unmarshal(t, h.Version, parts[2], h.IsJSON)
	if err != nil {
		return nil, false, err
	}
	o.Namespace = r.Namespace
	o.Idle = h.Idle
	o.Terminating = h.Terminating
	o.Scheduled = h.Scheduled
	o.Created = h.Created
	o.Revision = h.Revision
	o.Managers = h.Managers
	o.Withheld, err = d.parsePlaces(parts[1])
	return o, h.Departed, err
}

func (d *Decoder) parsePlaces(line []byte) ([]fields.Place, error) {
	if places, found := d.places.Load(string(line)); found {
		return places.([]fields.Place), nil
	}
	var places []fields.Place
	if err := json.Unmarshal(line, &places); err != nil {
		return nil, err
	}
	d.places.Store(string(line), places)
	return places, nil
}
