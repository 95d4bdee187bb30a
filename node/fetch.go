package node

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// A bulk stream carries one request: a job's ID after its length in one byte,
// then hashes after their number in one byte. The answer has, for each hash, a
// size in eight bytes and the content. A refusal just ends the stream.
const (
	maxFetches     = 16
	blobsPerStream = 255
	stallTimeout   = 30 * time.Second
)

func (n *node) answerFetch(f core.Fetch) {
	err := n.fetch(f)
	if err != nil && n.life.Err() == nil {
		n.Log.Warn("cannot fetch output", "job", f.Job.ID, "from", f.From.ID, "error", err)
	}
	n.post(core.Fetched{Ticket: f.Ticket, OK: err == nil})
}

func (n *node) fetch(f core.Fetch) error {
	select {
	case n.fetchSlots <- struct{}{}:
		defer func() { <-n.fetchSlots }()
	case <-n.life.Done():
		return errStopping
	}
	var missing []core.Blob
	for _, b := range f.Blobs {
		if !slices.Contains(missing, b) && !n.blobs.Has(f.Job.ID, b.Hash) {
			missing = append(missing, b)
		}
	}
	for some := range slices.Chunk(missing, blobsPerStream) {
		if err := n.fetchSome(f.From, f.Job.ID, some); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) fetchSome(from overlay.Contact, id job.ID, blobs []core.Blob) error {
	if n.network == nil {
		return errors.New("this node is in no grid")
	}
	ctx, cancel := context.WithCancelCause(n.life)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %v", stallTimeout)) })
	defer watchdog.Stop()

	stream, err := n.network.OpenBulk(ctx, from)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	err = download(watchedStream{stream, watchdog}, n.blobs, id, blobs)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchedStream puts off its watchdog whenever it is read.
type watchedStream struct {
	io.ReadWriter
	watchdog *time.Timer
}

func (s watchedStream) Read(p []byte) (int, error) {
	s.watchdog.Reset(stallTimeout)
	return s.ReadWriter.Read(p)
}

// download asks for blobs and stores each, if it is what was asked for.
func download(stream io.ReadWriter, store *blob.Store, id job.ID, blobs []core.Blob) error {
	request := append([]byte{byte(len(id))}, id...)
	request = append(request, byte(len(blobs)))
	for _, b := range blobs {
		request = append(request, b.Hash[:]...)
	}
	if _, err := stream.Write(request); err != nil {
		return err
	}
	for _, b := range blobs {
		var size int64
		if err := binary.Read(stream, binary.BigEndian, &size); err != nil {
			return fmt.Errorf("the node did not send %x: %w", b.Hash[:6], err)
		}
		if size != int64(b.Size) {
			return fmt.Errorf("the node offered %d bytes for an output of %d", size, b.Size)
		}
		if err := store.Put(id, io.LimitReader(stream, size), b); err != nil {
			return err
		}
	}
	return nil
}

// serve answers a download, with only the blobs that are owed to the peer.
func (o *outbox) serve(peer overlay.ID, stream io.ReadWriter) error {
	id, err := readCounted(stream, 1)
	if err != nil {
		return err
	}
	hashes, err := readCounted(stream, len(job.Hash{}))
	if err != nil {
		return err
	}
	for hash := range slices.Chunk(hashes, len(job.Hash{})) {
		key := blobKey{job.ID(id), job.Hash(hash)}
		if !o.owes(peer, key) {
			return fmt.Errorf("no result for that node names %x of job %q", hash[:6], id)
		}
		if err := o.upload(stream, key); err != nil {
			return err
		}
	}
	return nil
}

// readCounted reads a count in one byte, and that many items of the given size.
func readCounted(r io.Reader, size int) ([]byte, error) {
	var count [1]byte
	if _, err := io.ReadFull(r, count[:]); err != nil {
		return nil, err
	}
	items := make([]byte, int(count[0])*size)
	_, err := io.ReadFull(r, items)
	return items, err
}

func (o *outbox) upload(w io.Writer, key blobKey) error {
	file, err := o.blobs.Open(key.job, key.hash)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := binary.Write(w, binary.BigEndian, info.Size()); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}
