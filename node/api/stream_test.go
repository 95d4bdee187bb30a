package api

import (
	"bytes"
	"reflect"
	"testing"
)

func TestAFrameArrivesWholeOrNotAtAll(t *testing.T) {
	want := Frame{Job: "j", Cursor: Cursor{Arrival: 1 << 60, Index: 2}, Last: true, Body: []byte("\xff\x00\n")}
	var stream bytes.Buffer
	if err := WriteFrame(&stream, want); err != nil {
		t.Fatal(err)
	}
	for size := range stream.Len() {
		if _, err := ReadFrame(bytes.NewReader(stream.Bytes()[:size])); err == nil {
			t.Errorf("read a frame from %d of its %d bytes", size, stream.Len())
		}
	}
	if got, err := ReadFrame(&stream); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02{}\x00\x00\x00\x01x"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame, _ := ReadFrame(bytes.NewReader(data)); len(frame.Body) > len(data) {
			t.Fatalf("a body of %d bytes from %d", len(frame.Body), len(data))
		}
	})
}
