// Package saved is the stored form of a learner's state: a version, the fields, and
// a checksum that also covers the kind of learner. A learner lists its fields once,
// with their bounds, and that list serves for both writing and reading.
//
// It is pure, and imports no other part of Grove.
package saved

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// The reasons why state cannot be read.
var (
	ErrDamaged = errors.New("it is damaged")
	ErrNewer   = errors.New("a newer version of Grove wrote it")
)

// A Format names a kind of learner and the version of its list of fields.
type Format struct {
	Kind    string
	Version byte
}

// Fields carries a learner's fields to their stored form, or back from it.
type Fields struct {
	data    []byte
	reading bool
	damaged bool
}

// Marshal returns the stored form of the fields that list visits.
func (f Format) Marshal(list func(*Fields)) []byte {
	fields := Fields{data: []byte{f.Version}}
	list(&fields)
	return binary.LittleEndian.AppendUint32(fields.data, f.checksum(fields.data))
}

// Unmarshal fills the fields that list visits. They stay within their bounds even
// if it fails, but are then of no use.
func (f Format) Unmarshal(data []byte, list func(*Fields)) error {
	if err := f.read(data, list); err != nil {
		return fmt.Errorf("cannot read what was learned about %s: %w", f.Kind, err)
	}
	return nil
}

func (f Format) read(data []byte, list func(*Fields)) error {
	end := len(data) - crc32.Size
	switch {
	case end < 1 || binary.LittleEndian.Uint32(data[end:]) != f.checksum(data[:end]) || data[0] < f.Version:
		return ErrDamaged
	case data[0] > f.Version:
		return ErrNewer
	}
	fields := Fields{data: data[1:end], reading: true}
	if list(&fields); fields.damaged || len(fields.data) > 0 {
		return ErrDamaged
	}
	return nil
}

func (f Format) checksum(data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(f.Kind)), crc32.IEEETable, data)
}

// Bits visits a field that may have any value.
func Bits[N ~uint32 | ~uint64](f *Fields, field *N) {
	if !f.reading {
		f.data = binary.AppendUvarint(f.data, uint64(*field))
		return
	}
	value, size := binary.Uvarint(f.data)
	if size <= 0 {
		f.damaged = true
		return
	}
	*field, f.data = N(value), f.data[size:]
}

// Int visits a whole number from least to most.
func Int[N ~int | ~int64](f *Fields, field *N, least, most N) {
	bits := uint64(*field)
	Bits(f, &bits)
	bound(f, field, N(bits), least, most)
}

// Float visits a number from least to most.
func Float(f *Fields, field *float64, least, most float64) {
	bits := math.Float64bits(*field)
	Bits(f, &bits)
	bound(f, field, math.Float64frombits(bits), least, most)
}

// Floats visits numbers from least to most.
func Floats(f *Fields, fields []float64, least, most float64) {
	for i := range fields {
		Float(f, &fields[i], least, most)
	}
}

// Slice visits the length of a slice, and then each element.
func Slice[T any](f *Fields, field *[]T, least, most int, element func(*T, *Fields)) {
	length := len(*field)
	if Int(f, &length, least, most); f.reading {
		*field = make([]T, length)
	}
	for i := range *field {
		element(&(*field)[i], f)
	}
}

func bound[N ~int | ~int64 | ~float64](f *Fields, field *N, value, least, most N) {
	switch {
	case !f.reading:
	case value >= least && value <= most:
		*field = value
	default:
		*field, f.damaged = least, true
	}
}
