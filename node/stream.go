package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
)

// purpose is the first byte of a bulk stream.
type purpose byte

const (
	forOutputs purpose = iota + 1
	forInputs
	forGang
	forCheckpoints
	forJobs
)

// A stream is given up if its peer does nothing for stallTimeout, or for serveTimeout
// if that peer asked for it: it may be reading as fast as its disk or its link allows.
const stallTimeout, serveTimeout = 30 * time.Second, 5 * time.Minute

var errStalled = fmt.Errorf("nothing arrived for %v", stallTimeout)

type taker = func(k int, size int64, rest io.Reader) error

func (n *node) openStream(ctx context.Context, to overlay.Contact, p purpose) (io.ReadWriteCloser, error) {
	if n.network == nil {
		return nil, errors.New("this node is in no grid")
	}
	stream, err := n.network.OpenBulk(ctx, to)
	if err != nil {
		return nil, err
	}
	if _, err := stream.Write([]byte{byte(p)}); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

// download makes one request on a stream of its own.
func (n *node) download(ctx context.Context, from overlay.Contact, p purpose, request transfer.Request, take taker) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	stream, err := n.openStream(ctx, from, p)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	err = transfer.Download(watchedStream{stream, watchdog, stallTimeout}, request, take)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchedStream runs its watchdog only while it waits for the peer.
type watchedStream struct {
	stream   io.ReadWriter
	watchdog *time.Timer
	patience time.Duration
}

func (s watchedStream) Read(p []byte) (int, error) {
	s.watchdog.Reset(s.patience)
	defer s.watchdog.Stop()
	return s.stream.Read(p)
}

func (s watchedStream) Write(p []byte) (n int, err error) {
	// This fills one of yamux's frames, less its header. The least more would make two.
	const step = 64<<10 - 12
	for n < len(p) && err == nil {
		s.watchdog.Reset(s.patience)
		var wrote int
		wrote, err = s.stream.Write(p[n:min(n+step, len(p))])
		n += wrote
	}
	return n, err
}
