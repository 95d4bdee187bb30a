package transfer

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

type duplex struct {
	io.Reader
	io.Writer
}

// answer returns the frames for some content. The sender takes its link to be slow.
func answer(wants []Want, contents [][]byte, refusal Refusal) []byte {
	var frames bytes.Buffer
	s := NewSender(&frames)
	s.pace.sent(1, time.Hour)
	for k, data := range contents {
		_ = s.Send(wants[k], int64(len(data)), bytes.NewReader(data[wants[k].From:]))
		_ = s.Wait()
	}
	_ = s.Close(refusal)
	return frames.Bytes()
}

func TestContentArrivesAsItWasSent(t *testing.T) {
	pool := make([]byte, 2*frameBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pool[frameBytes:])
	sizes := rapid.OneOf(rapid.IntRange(0, 20), rapid.IntRange(frameBytes-15, frameBytes+5), rapid.IntRange(0, len(pool)))
	property.Check(t, func(t *rapid.T) {
		request := Request{Job: "job", Pass: "pass"}
		var contents [][]byte
		for _, size := range rapid.SliceOfN(sizes, 1, 4).Draw(t, "sizes") {
			request.Wants = append(request.Wants, Want{From: int64(rapid.IntRange(0, size).Draw(t, "from"))})
			contents = append(contents, pool[len(pool)-size:])
		}
		var asked bytes.Buffer
		taken := 0
		err := Download(duplex{bytes.NewReader(answer(request.Wants, contents, "")), &asked}, request, func(k int, size int64, rest io.Reader) error {
			got, err := io.ReadAll(rest)
			if taken++; size != int64(len(contents[k])) || !bytes.Equal(got, contents[k][request.Wants[k].From:]) {
				t.Fatalf("content %d differs", k)
			}
			return err
		})
		if read, cause := ReadRequest(&asked); err != nil || cause != nil || taken != len(contents) || !reflect.DeepEqual(read, request) {
			t.Fatalf("took %d: %v, %v", taken, err, cause)
		}
	})
}

func discard(_ int, _ int64, rest io.Reader) error {
	_, err := io.Copy(io.Discard, rest)
	return err
}

func TestAnAnswerThatStopsSaysWhy(t *testing.T) {
	request := Request{Wants: make([]Want, 2)}
	for refusal, want := range map[Refusal]error{"no": Refusal("no"), "": io.ErrUnexpectedEOF} {
		frames := answer(request.Wants, [][]byte{[]byte("one")}, refusal)
		if err := Download(duplex{bytes.NewReader(frames), io.Discard}, request, discard); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAFrameCannotUnpackToMoreThanItsLimit(t *testing.T) {
	frame := putHead(encoder().EncodeAll(make([]byte, 100*frameBytes), make([]byte, headBytes)), frameZstd)
	if err := Download(duplex{bytes.NewReader(frame), io.Discard}, Request{Wants: make([]Want, 1)}, discard); err == nil {
		t.Error("it was accepted")
	}
}

func TestOnlyWhatPaysIsCompressed(t *testing.T) {
	const frames, zstdRate = 1000, 300e6
	for _, c := range []struct {
		link, ratio float64
		least, most int
	}{{12e6, 0.3, frames - 1, frames}, {12e6, 1, 1, 25}, {100e6, 0.9, 1, 25}, {800e6, 0.1, 0, 0}} {
		var p pace
		tries := 0
		for range frames {
			size := frameBytes
			if p.worthCompressing() {
				tries, size = tries+1, int(c.ratio*frameBytes)
				p.compressed(frameBytes, size, time.Second*frameBytes/zstdRate)
			}
			p.sent(size, time.Duration(float64(size)/c.link*1e9))
		}
		if tries < c.least || tries > c.most {
			t.Errorf("%+v: compressed %d frames", c, tries)
		}
	}
}

func FuzzStreams(f *testing.F) {
	request := Request{Job: "job", Wants: []Want{{From: 1}, {}}}
	f.Add(request.encode())
	f.Add(answer(request.Wants, [][]byte{make([]byte, 1000), []byte("two")}, "no"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if read, err := ReadRequest(bytes.NewReader(data)); err == nil {
			if again, err := ReadRequest(bytes.NewReader(read.encode())); err != nil || !reflect.DeepEqual(again, read) {
				t.Fatalf("%+v came back as %+v: %v", read, again, err)
			}
		}
		_ = Download(duplex{bytes.NewReader(data), io.Discard}, request, func(k int, size int64, rest io.Reader) error {
			n, err := io.Copy(io.Discard, rest)
			if err == nil && n != size-request.Wants[k].From {
				t.Fatalf("%d bytes of %d came without an error", n, size)
			}
			return err
		})
	})
}
