package p2p

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
)

const (
	bufferSize = 16 << 10
	maxQueued  = 256 << 20 // bytes waiting for one peer
	frameCost  = 256       // charged on top of each frame's bytes, which bounds their number too
)

// A frame is its length, in four bytes, and then its bytes.
func frameHeader(frame []byte) []byte { return binary.BigEndian.AppendUint32(nil, uint32(len(frame))) }

// readFrame allocates as bytes arrive, so a length alone costs next to nothing.
func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > limit {
		return nil, errFrameSize(int64(size), limit)
	}
	frame := []byte{}
	for have := 0; have < int(size); have = len(frame) {
		more := min(int(size)-have, max(have, 4*bufferSize))
		frame = slices.Grow(frame, more)[:have+more]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

func errFrameSize(size int64, limit uint32) error {
	return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
}

// outbox holds the frames that wait for a link.
type outbox struct {
	wake chan struct{}

	mu     sync.Mutex
	frames [][]byte
	cost   int // of frames, and of those being written
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) push(frame []byte) error {
	if len(frame) > MaxFrame {
		return errFrameSize(int64(len(frame)), MaxFrame)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cost += len(frame) + frameCost; o.cost > maxQueued {
		return fmt.Errorf("the peer is too slow: over %d MiB wait for it", maxQueued>>20)
	}
	o.frames = append(o.frames, frame)
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return nil
}

func (o *outbox) take() [][]byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	frames := o.frames
	o.frames = nil
	return frames
}

func (o *outbox) discard() { o.take() }

// drain writes frames as they come. Once finish is closed, it writes the rest
// and ends the stream; the peer then hangs up when it has read them all.
func (o *outbox) drain(ctx context.Context, s network.MuxedStream, finish <-chan struct{}) error {
	w := bufio.NewWriterSize(s, bufferSize)
	for {
		select {
		case <-o.wake:
			if err := o.flush(w); err != nil {
				return err
			}
		case <-finish:
			if err := o.flush(w); err != nil {
				return err
			}
			return s.CloseWrite()
		case <-ctx.Done():
			return nil
		}
	}
}

// flush writes all that waits as one batch.
func (o *outbox) flush(w *bufio.Writer) error {
	for _, frame := range o.take() {
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.Write(frameHeader(frame))
		_, _ = w.Write(frame)
		o.mu.Lock()
		o.cost -= len(frame) + frameCost
		o.mu.Unlock()
	}
	return w.Flush()
}
