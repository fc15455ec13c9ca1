package draft

import (
	"encoding/binary"
	"slices"
)

// set is some numbers, sorted and packed into a string, so that it can be part of a map's key.
type set string

func newSet(numbers ...int) set {
	slices.Sort(numbers)
	var packed []byte
	for _, number := range numbers {
		packed = binary.BigEndian.AppendUint32(packed, uint32(number))
	}
	return set(packed)
}

func (s set) numbers() (numbers []int) {
	for packed := range slices.Chunk([]byte(s), 4) {
		numbers = append(numbers, int(binary.BigEndian.Uint32(packed)))
	}
	return numbers
}

// numbering gives each value on an axis a number.
type numbering[Value comparable] struct {
	values  []Value
	numbers map[Value]int
}

func (n *numbering[Value]) setOf(value Value) set {
	if n.numbers == nil {
		n.numbers = map[Value]int{}
	}
	if _, known := n.numbers[value]; !known {
		n.numbers[value] = len(n.values)
		n.values = append(n.values, value)
	}
	return newSet(n.numbers[value])
}

func (n *numbering[Value]) valuesOf(s set) (values []Value) {
	for _, number := range s.numbers() {
		values = append(values, n.values[number])
	}
	return values
}
