package follow

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

// maxFruitless bounds the reconnections in a row that bring nothing, or a node
// that crashes on some request would be restarted for ever.
const maxFruitless = 10

var errStopped = errors.New("`grove down` has stopped the node; the job is kept, and goes on when a node next runs: start one with `grove up`")

func lostNode(err error) bool {
	return errors.Is(err, client.ErrDisconnected) || errors.Is(err, client.ErrNoNode)
}

// persist calls the node until a call is answered, across restarts of the node.
func (f *follower) persist(ctx context.Context, call func(*client.Client) error) error {
	for {
		err := call(f.node)
		if refused(err, api.Unreachable) {
			if err := f.awaitCopy(ctx); err != nil {
				return err
			}
			continue
		}
		if !lostNode(err) {
			return err
		}
		if f.fruitless++; f.fruitless > maxFruitless {
			return fmt.Errorf("%w, %d times in a row: see its log", err, maxFruitless)
		}
		if err := f.reconnect(ctx); err != nil {
			return err
		}
	}
}

func (f *follower) reconnect(ctx context.Context) error {
	// An inner call may have found the node again already.
	if node, err := local.Dial(ctx, f.Home); err == nil {
		return f.use(ctx, node)
	}
	connect, note := local.Await, "grove: the node has stopped; the job is kept, and goes on when `grove up` runs again. Waiting for it."
	if f.Home.UsesSystem() {
		note = "grove: the system node has stopped; the job is kept, and goes on when it runs again. Waiting for it."
	}
	if f.background {
		if _, err := os.Stat(f.Home.StopMark()); err == nil {
			return errStopped
		}
		connect, note = local.Connect, "grove: the background node has stopped; starting it again."
	}
	f.console.Notef("%s", note)
	node, err := connect(ctx, f.Home)
	if err != nil {
		return err
	}
	f.console.Notef("grove: the node is back.")
	return f.use(ctx, node)
}

// use switches to a connection, and learns what kind of node is behind it.
func (f *follower) use(ctx context.Context, node *client.Client) error {
	if f.node != nil {
		f.node.Close()
	}
	f.node = node
	info, err := node.Info(ctx)
	switch {
	case err == nil:
		f.background = info.Background
	case !lostNode(err):
		return err
	}
	return nil
}

// copyOutput writes one stream of a result. A blob that is cut off goes on from the byte where it stopped.
func (f *follower) copyOutput(ctx context.Context, w io.Writer, output job.Output, copied *int64) error {
	if output.Hash == nil {
		n, err := w.Write(output.Inline[*copied:])
		*copied += int64(n)
		return err
	}
	return f.persist(ctx, func(node *client.Client) error {
		body, err := node.Blob(ctx, f.Job, *output.Hash)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		blob := f.buffered(ctx, body, output.Size)
		if _, err := io.CopyN(io.Discard, blob, *copied); err != nil {
			return err
		}
		n, err := blob.WriteTo(w)
		if *copied += n; n > 0 {
			f.fruitless = 0
		}
		return err
	})
}

// buffered reads an output of some size in large steps. It is good until the next call.
func (f *follower) buffered(ctx context.Context, body io.Reader, size int64) *bufio.Reader {
	if f.buffer == nil {
		f.buffer = bufio.NewReaderSize(nil, 256<<10)
	}
	f.buffer.Reset(io.LimitReader(blobReader{ctx, body}, size))
	return f.buffer
}

// A blobReader is never read past the blob's size, so any failure to read,
// even an end of file, means that the node went away.
type blobReader struct {
	ctx  context.Context
	body io.Reader
}

func (b blobReader) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	switch {
	case n > 0 || err == nil:
		return n, nil
	case b.ctx.Err() != nil:
		return 0, b.ctx.Err()
	}
	return 0, client.ErrDisconnected
}
