package p2p

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"testing"
)

func TestGreetingIsFrozen(t *testing.T) {
	var b bytes.Buffer
	check(t, (&Network{version: 258}).greet(&b, verdictWelcome, []byte("hi")))
	if want := "\x00\x00\x00\x07\x00\x00\x01\x02\x00hi"; b.String() != want {
		t.Errorf("got %q, want %q", b.String(), want)
	}
}

// widestRead notes the largest buffer that it is given.
type widestRead struct {
	bytes.Reader
	size int
}

func (w *widestRead) Read(p []byte) (int, error) {
	w.size = max(w.size, cap(p))
	return w.Reader.Read(p)
}

func TestFrameLengthAloneAllocatesLittle(t *testing.T) {
	var r widestRead
	r.Reset(binary.BigEndian.AppendUint32(nil, MaxFrame))
	if _, err := readFrame(&r, MaxFrame); err == nil || r.size > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, r.size)
	}
}

func FuzzGreeting(f *testing.F) {
	var seed bytes.Buffer
	if err := (&Network{version: Version}).greet(&seed, verdictWelcome, hello{1, []byte("m"), []string{anyPort}}.encode()); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		body, err := readGreeting(bytes.NewReader(data), Version)
		if err != nil {
			return
		}
		if h, err := parseHello(body); err == nil && !reflect.DeepEqual(must(parseHello(h.encode())), h) {
			t.Errorf("%+v does not survive encoding", h)
		}
	})
}

func FuzzKnock(f *testing.F) {
	f.Add([]byte("\x00" + newPassword()))
	f.Add([]byte("\x13/multistream/1.0.0\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		password, other, err := hearKnock(r)
		if other == nil {
			other = []byte("\x00" + password)
		}
		if read := data[:len(data)-r.Len()]; err == nil && !bytes.Equal(read, other) {
			t.Errorf("read %q, and gave %q", read, other)
		}
	})
}
