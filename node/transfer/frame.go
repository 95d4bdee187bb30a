package transfer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// An answer is one run of bytes, cut into frames without regard to where a file
// ends, so that small files share their frames and their compression. A frame is a
// kind in one byte, a length in three, and that many bytes.
const (
	framePlain = iota
	frameZstd
	frameWait    // empty: the sender is still getting the content itself
	frameRefusal // why it sends no more, for people

	headBytes    = 4
	frameBytes   = 256 << 10
	refusalBytes = 1024
	// maxWaits is how many frames in a row may bring nothing.
	maxWaits = 120
)

type buffer [headBytes + frameBytes]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Neither constructor can fail with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(frameBytes),
			zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(4))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(frameBytes))
		return d
	})
)

func putHead(frame []byte, kind byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(kind)<<24|uint32(len(frame)-headBytes))
	return frame
}

// Refusal is the sender's word on why it will not send something.
type Refusal string

func (r Refusal) Error() string { return fmt.Sprintf("the node answered %q", string(r)) }

// receiver reads the bytes that frames carry.
type receiver struct {
	stream         io.Reader
	plain, scratch *buffer
	unread         []byte
}

func newReceiver(stream io.Reader) *receiver {
	return &receiver{stream: stream, plain: buffers.Get().(*buffer), scratch: buffers.Get().(*buffer)}
}

func (r *receiver) release() {
	buffers.Put(r.plain)
	buffers.Put(r.scratch)
}

func (r *receiver) Read(p []byte) (int, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *receiver) ReadByte() (b byte, err error) {
	if err = r.fill(); err == nil {
		b, r.unread = r.unread[0], r.unread[1:]
	}
	return b, err
}

// fill is only called for bytes that are owed, so it never returns io.EOF.
func (r *receiver) fill() error {
	for waits := 0; len(r.unread) == 0; waits++ {
		if waits > maxWaits {
			return errors.New("the node has kept us waiting too long")
		}
		if err := r.next(); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) next() error {
	head := r.scratch[:headBytes]
	if _, err := io.ReadFull(r.stream, head); err != nil {
		return err
	}
	kind, length := head[0], binary.BigEndian.Uint32(head)&0xffffff
	if kind > frameRefusal || length > frameBytes {
		return errors.New("the node sent a malformed frame")
	}
	body := r.scratch[:length]
	if _, err := io.ReadFull(r.stream, body); err != nil {
		return err
	}
	switch kind {
	case framePlain:
		r.unread = body
	case frameZstd:
		plain, err := decoder().DecodeAll(body, r.plain[:0])
		if err != nil {
			return fmt.Errorf("the node sent a malformed frame: %w", err)
		}
		r.unread = plain
	case frameRefusal:
		return Refusal(body[:min(length, refusalBytes)])
	}
	return nil
}
