package snapshot

import (
	"bytes"

	"github.com/klauspost/compress/s2"
)

// dictionary is an object that others are compressed against: the first of a resource, or of some replicas.
type dictionary struct {
	// shared is the resource's own.
	shared *s2.Dict
	// packed is the first replica, itself compressed against shared. It is nil in the resource's own.
	packed []byte
}

func newDict(content []byte) *s2.Dict {
	return s2.MakeDict(append(make([]byte, s2.MinDictSize), content...), nil)
}

// packer compresses the objects of one resource, in the order of a list.
type packer struct {
	resource *dictionary
	// first is the last object that was no replica of the one before. Its replicas are compressed with ofFirst.
	first        *Object
	firstContent []byte
	replicas     *dictionary
	ofFirst      *s2.Dict
	buffer       []byte
}

func (p *packer) pack(o *Object, encoded []byte) {
	if p.resource == nil {
		p.resource = &dictionary{shared: newDict(encoded)}
	}
	dict := p.resource.shared
	o.dictionary = p.resource
	if p.first != nil && o.specDigest != 0 && o.Controller != nil && p.first.Controller != nil && o.Controller.UID == p.first.Controller.UID {
		if p.replicas == nil {
			p.replicas = &dictionary{shared: dict, packed: p.first.packed}
			p.ofFirst = newDict(p.firstContent)
		}
		dict = p.ofFirst
		o.dictionary = p.replicas
	} else if o.specDigest != 0 {
		p.first = o
		p.firstContent = append(p.firstContent[:0], encoded...)
		p.replicas = nil
	}
	p.buffer = dict.Encode(p.buffer[:cap(p.buffer)], encoded)
	o.packed = bytes.Clone(p.buffer)
}

func (o *Object) unpack() ([]byte, error) {
	if o.isUncompressed {
		return o.packed, nil
	}
	if o.dictionary == nil {
		return s2.Decode(nil, o.packed)
	}
	dict := o.dictionary.shared
	if o.dictionary.packed != nil {
		first, err := dict.Decode(nil, o.dictionary.packed)
		if err != nil {
			return nil, err
		}
		dict = newDict(first)
	}
	return dict.Decode(nil, o.packed)
}
