// Package savedtest checks that a learner's state survives being stored. Only tests
// import it, and it imports nothing of Grove's.
package savedtest

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
)

// A Learner is a pointer to state that can be stored.
type Learner[T any] interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// A Failer is a test or a property.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Marshal returns the stored form of l.
func Marshal(t Failer, l encoding.BinaryMarshaler) []byte {
	t.Helper()
	data, err := l.MarshalBinary()
	if err != nil {
		t.Fatalf("cannot store: %v", err)
	}
	return data
}

// Restart returns what l is after being stored and read back.
func Restart[T any, L Learner[T]](t Failer, l L) L {
	t.Helper()
	restored := L(new(T))
	if err := restored.UnmarshalBinary(Marshal(t, l)); err != nil {
		t.Fatalf("cannot restore: %v", err)
	}
	return restored
}

// Fuzz changes the stored form of seed. As damage, a change must be refused and
// leave the learner as it was. With its checksum made good, it must be refused or
// give a learner that passes use, and that can be stored again.
func Fuzz[T any, L Learner[T]](f *testing.F, kind string, seed L, use func(*testing.T, L)) {
	good := Marshal(f, seed)
	body := good[:len(good)-crc32.Size]
	f.Add(body)
	f.Add(body[:len(body)/2])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, changed []byte) {
		l := Restart(t, seed)
		sealed := binary.LittleEndian.AppendUint32(slices.Clone(changed), crc32.ChecksumIEEE(slices.Concat([]byte(kind), changed)))
		damaged := slices.Concat(changed, good[len(body):])
		if !bytes.Equal(damaged, sealed) && (l.UnmarshalBinary(damaged) == nil || !bytes.Equal(Marshal(t, l), good)) {
			t.Fatal("damage was accepted, or changed the learner")
		}
		if err := l.UnmarshalBinary(sealed); err == nil {
			use(t, l)
			Restart(t, l)
		} else if bytes.Equal(changed, body) {
			t.Fatalf("the seed was refused: %v", err)
		}
	})
}
